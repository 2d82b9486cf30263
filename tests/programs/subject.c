/* A program whose locks, work and waits are known, for the recorder and the monitor to watch.
 * Usage: subject BEHAVIOUR [THREADS] */
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

#include "capture/smpsim.h"
#include "tests/programs/behaviour.h"

enum { ROUNDS = 500, BUCKETS = 1000, MOST_THREADS = 256 };

static pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER, tried = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_spinlock_t spinning;
static pthread_barrier_t phase;
static pthread_mutex_t *buckets, *named;
static sem_t items;
static mtx_t standard;
static int thread_count = 4, ready;
static const char *program;

static void take_plain(int times) {
    for (int i = 0; i < times; i++) {
        pthread_mutex_lock(&plain);
        pthread_mutex_unlock(&plain);
    }
}

static void run_threads(void *(*routine)(void *), void (*meanwhile)(void)) {
    pthread_t threads[MOST_THREADS];
    static int numbers[MOST_THREADS];
    int count = thread_count;
    for (int i = 0; i < count; i++) {
        numbers[i] = i;
        pthread_create(&threads[i], NULL, routine, &numbers[i]);
    }
    if (meanwhile)
        meanwhile();
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void *take_each_kind(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        struct timespec deadline = in_ms(100000);
        take_plain(1);
        pthread_mutex_timedlock(&plain, &deadline);
        pthread_mutex_unlock(&plain);
        while (pthread_mutex_trylock(&tried) != 0)
            sched_yield();
        pthread_mutex_unlock(&tried);
        pthread_mutex_lock(&recursive);
        pthread_mutex_lock(&recursive);
        pthread_mutex_unlock(&recursive);
        pthread_mutex_unlock(&recursive);
        pthread_spin_lock(&spinning);
        pthread_spin_unlock(&spinning);
        (round % 10 ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&table);
        pthread_rwlock_unlock(&table);
        mtx_lock(&standard);
        mtx_unlock(&standard);
        pthread_mutex_lock(&buckets[2 * round + 1]);
        pthread_mutex_lock(named);
        pthread_mutex_unlock(&buckets[2 * round + 1]);
        pthread_mutex_unlock(named);
        smpsim_commit();
    }
    return unused;
}

__attribute__((noinline)) static void make_buckets(void) {
    buckets = calloc(BUCKETS + 1, sizeof(pthread_mutex_t));
    for (int i = 0; i < BUCKETS; i++)
        pthread_mutex_init(&buckets[i], NULL);
    named = &buckets[BUCKETS];
    smpsim_name_lock(named, "my \"own\" name");
}

static void counts(void) {
    make_buckets();
    pthread_spin_init(&spinning, PTHREAD_PROCESS_PRIVATE);
    mtx_init(&standard, mtx_plain);
    run_threads(take_each_kind, NULL);
}

static void *work_and_hold(void *unused) {
    for (int i = 0; i < 10; i++) {
        work_ms(3);
        pthread_mutex_lock(&plain);
        work_ms(1);
        pthread_mutex_unlock(&plain);
    }
    return unused;
}

/* 160 ms of work, a quarter of it under the lock. */
static void holds(void) {
    run_threads(work_and_hold, NULL);
}

static void sleeps(void) {
    work_ms(20);
    usleep(200000);
    take_plain(1);
}

static void *wait_for_lock(void *unused) {
    sem_post(&items);
    take_plain(1);
    return unused;
}

static void release_later(void) {
    sem_wait(&items);
    usleep(200000);
    pthread_mutex_unlock(&plain);
}

static void contends(void) {
    thread_count = 1;
    pthread_mutex_lock(&plain);
    run_threads(wait_for_lock, release_later);
}

/* It polls with a time limit, which a replay must not take for sleeping. */
static void *await_start(void *unused) {
    pthread_mutex_lock(&plain);
    sem_post(&items);
    while (!ready) {
        struct timespec deadline = in_ms(7);
        pthread_cond_timedwait(&changed, &plain, &deadline);
    }
    pthread_mutex_unlock(&plain);
    work_ms(20);
    return unused;
}

static void start_after_work(void) {
    for (int i = 0; i < thread_count; i++)
        sem_wait(&items);
    work_ms(40);
    pthread_mutex_lock(&plain);
    ready = 1;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&plain);
}

/* In each of the next four, 120 ms of work has a critical path of 60. */
static void condition(void) {
    run_threads(await_start, start_after_work);
}

static void *await_item(void *unused) {
    sem_wait(&items);
    work_ms(20);
    return unused;
}

static void post_after_work(void) {
    work_ms(40);
    for (int i = 0; i < thread_count; i++)
        sem_post(&items);
}

static void semaphore(void) {
    run_threads(await_item, post_after_work);
}

static void *work_in_phases(void *number) {
    work_ms(*(int *)number == 0 ? 40 : 0);
    pthread_barrier_wait(&phase);
    work_ms(20);
    return NULL;
}

static void barrier(void) {
    pthread_barrier_init(&phase, NULL, (unsigned)thread_count);
    run_threads(work_in_phases, NULL);
}

static void child(void) {
    work_ms(20);
    take_plain(7);
}

static void processes(void) {
    work_ms(20);
    for (int i = 0; i < thread_count; i++) {
        if (fork() != 0)
            continue;
        if (i % 2)
            execl(program, program, "child", NULL);
        child();
        _exit(0);
    }
    while (wait(NULL) > 0)
        continue;
    work_ms(20);
}

/* Half of the threads take the locks backwards, and back off if they cannot. */
static void *take_both(void *number) {
    for (int done = 0; done < 50;) {
        pthread_mutex_t *first = *(int *)number % 2 ? &tried : &plain;
        pthread_mutex_t *second = first == &plain ? &tried : &plain;
        pthread_mutex_lock(first);
        work_ms(0.05);
        if ((first == &plain ? pthread_mutex_lock : pthread_mutex_trylock)(second) == 0) {
            pthread_mutex_unlock(second);
            done++;
        }
        pthread_mutex_unlock(first);
    }
    return NULL;
}

static void inverts(void) {
    run_threads(take_both, NULL);
}

static void *hold_for_ever(void *unused) {
    take_plain(99);
    pthread_mutex_lock(&plain);
    sem_post(&items);
    pthread_barrier_wait(&phase);
    return unused;
}

/* The signal's number is given in place of the threads. */
static void dies(void) {
    pthread_t thread;
    pthread_barrier_init(&phase, NULL, 2);
    pthread_create(&thread, NULL, hold_for_ever, NULL);
    sem_wait(&items);
    signal(thread_count, SIG_DFL);
    kill(thread_count == SIGTERM ? getppid() : getpid(), thread_count);
    pause();
}

/* "plain" is taken only at the start, "tried" from 600 ms on, and "recursive" after 2 s. */
static void phases(void) {
    take_plain(5);
    usleep(600000);
    for (int i = 0; i < 140; i++) {
        pthread_mutex_lock(&tried);
        usleep(10000);
        pthread_mutex_unlock(&tried);
    }
    pthread_mutex_lock(&recursive);
}

static void shells_out(void) {
    char command[4096];
    work_ms(40);
    snprintf(command, sizeof command, "for i in 1 2 3 4; do '%s' child & done; wait", program);
    if (system(command) != 0)
        exit(1);
}

static void *die_holding(void *mutex) {
    pthread_mutex_lock(mutex);
    return NULL;
}

/* Prints how often the mutex was refused as unrecoverable. */
static void abandons(void) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&plain, &attributes);
    pthread_t thread;
    pthread_create(&thread, NULL, die_holding, &plain);
    pthread_join(thread, NULL);
    take_plain(1);
    alarm(60);
    int refusals = 0;
    for (int i = 0; i < 2; i++)
        refusals += pthread_mutex_lock(&plain) == ENOTRECOVERABLE;
    printf("%d\n", refusals);
}

static void hot(void) {
    take_plain(3000000);
}

static void cpus(void) {
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    printf("%ld %d %d\n", sysconf(_SC_NPROCESSORS_ONLN), get_nprocs(), CPU_COUNT(&set));
}

static int latch_word, big_lock_word;

/* Given a constant, the compiler might call a clone of a routine, under another name. */
static int *volatile latch_address = &latch_word;

__attribute__((noinline)) void latch(int *word) {
    while (__atomic_exchange_n(word, 1, __ATOMIC_ACQUIRE))
        continue;
}

__attribute__((noinline)) void unlatch(int *word) {
    __atomic_store_n(word, 0, __ATOMIC_RELEASE);
}

__attribute__((noinline)) void take_big_lock(void) {
    latch(&big_lock_word);
}

__attribute__((noinline)) void drop_big_lock(void) {
    unlatch(&big_lock_word);
}

#ifdef __x86_64__
#define EXECUTE(instructions)                                                                      \
    __asm__ volatile("mov $" #instructions " / 2, %%ecx; 1: dec %%ecx; jnz 1b" ::                  \
                         : "ecx", "cc", "memory")
#else
#define EXECUTE(instructions) work_ms((instructions) / 1e6)
#endif

static void *execute_under_locks(void *unused) {
    for (int i = 0; i < 100; i++) {
        EXECUTE(20000);
        pthread_mutex_lock(&plain);
        EXECUTE(1000);
        pthread_mutex_unlock(&plain);
        latch(latch_address);
        EXECUTE(3000);
        unlatch(latch_address);
        take_big_lock();
        EXECUTE(500);
        drop_big_lock();
        smpsim_commit();
    }
    return unused;
}

static void steps(void) {
    run_threads(execute_under_locks, NULL);
}

static jmp_buf escape;

__attribute__((noinline)) void latch_or_escape(int *word) {
    if (*(volatile int *)word == 0)
        longjmp(escape, 1);
}

static void escapes(void) {
    if (!setjmp(escape))
        latch_or_escape(latch_address);
    execute_under_locks(NULL);
}

static void *release_plain(void *unused) {
    pthread_mutex_unlock(&plain);
    return unused;
}

static void blind_spots(void) {
    pthread_t other;
    pthread_mutex_lock(&plain);
    pthread_create(&other, NULL, release_plain, NULL);
    pthread_join(other, NULL);
    timerfd_settime(timerfd_create(CLOCK_MONOTONIC, 0), 0, &(struct itimerspec){.it_value = {9}},
                    NULL);
}

static _Atomic int is_busy = 1, tick_count;

/* The way of waiting is given in place of the threads. */
static void *tick(void *unused) {
    struct timespec next;
    clock_gettime(CLOCK_MONOTONIC, &next);
    for (; is_busy; tick_count++) {
        next.tv_sec += (next.tv_nsec += 1000000) / 1000000000;
        next.tv_nsec %= 1000000000;
        struct timespec deadline = in_ms(1);
        if (thread_count == 0)
            usleep(1000);
        else if (thread_count == 1)
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
        else if (thread_count == 2)
            poll(NULL, 0, 1);
        else
            sem_timedwait(&items, &deadline);
    }
    return unused;
}

/* Prints how often a 1 ms ticker ticked during a fixed amount of work. */
static void ticks(void) {
    pthread_t ticker;
    pthread_create(&ticker, NULL, tick, NULL);
    uint64_t state = 1;
    for (int i = 0; i < 20000000; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        __asm__ volatile("" : "+r"(state));
    }
    is_busy = 0;
    pthread_join(ticker, NULL);
    printf("%d\n", tick_count);
}

static void *meet_once(void *unused) {
    pthread_barrier_wait(&phase);
    return unused;
}

/* One barrier has more lives than a byte can count, and not always the same size. */
static void rebuilds(void) {
    for (int life = 0; life < 300; life++) {
        thread_count = 1 + life % 3;
        pthread_barrier_init(&phase, NULL, (unsigned)thread_count);
        run_threads(meet_once, NULL);
        pthread_barrier_destroy(&phase);
    }
}

int main(int argc, char **argv) {
    static const Behaviour behaviours[] = {BEHAVIOUR(counts),    BEHAVIOUR(holds),
                                           BEHAVIOUR(sleeps),    BEHAVIOUR(contends),
                                           BEHAVIOUR(condition), BEHAVIOUR(semaphore),
                                           BEHAVIOUR(barrier),   BEHAVIOUR(child),
                                           BEHAVIOUR(processes), BEHAVIOUR(inverts),
                                           BEHAVIOUR(dies),      BEHAVIOUR(phases),
                                           BEHAVIOUR(hot),       BEHAVIOUR(shells_out),
                                           BEHAVIOUR(abandons),  BEHAVIOUR(cpus),
                                           BEHAVIOUR(steps),     BEHAVIOUR(ticks),
                                           BEHAVIOUR(escapes),   BEHAVIOUR(blind_spots),
                                           BEHAVIOUR(rebuilds),  {0}};
    program = argv[0];
    thread_count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : thread_count;
    sem_init(&items, 0, 0);
    return behave(behaviours, argv[1]);
}
