/* Programs whose threads wait for each other in the ways that real ones do, and some that hide
 * their locks. Unless it says otherwise, each has four workers and 200 ms of work. Usage: waits
 * BEHAVIOUR */
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/programs/behaviour.h"

#define APART __attribute__((noinline))

enum { ITEMS = 100, ITEM_MS = 2 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static sem_t units;
static int queued, taken, ends[2];

static void join_all(const pthread_t *threads, int count) {
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

/* The last four items tell the workers to stop. */
static void feed_pool(void *(*worker)(void *), void (*push)(void), double ms_to_make_one) {
    pthread_t workers[4];
    for (int i = 0; i < 4; i++)
        workers[i] = start(worker, NULL);
    usleep(1000);
    for (int i = 0; i < ITEMS + 4; i++) {
        work_ms(i < ITEMS ? ms_to_make_one : 0);
        push();
    }
    join_all(workers, 4);
}

static bool claim_item(void) {
    pthread_mutex_lock(&mutex);
    bool is_item = taken++ < ITEMS;
    pthread_mutex_unlock(&mutex);
    return is_item;
}

static void push_by_condition(void) {
    pthread_mutex_lock(&mutex);
    queued++;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&mutex);
}

static void *take_by_condition(void *unused) {
    for (;; work_ms(ITEM_MS)) {
        pthread_mutex_lock(&mutex);
        while (taken == queued)
            pthread_cond_wait(&changed, &mutex);
        bool is_item = taken++ < ITEMS;
        pthread_mutex_unlock(&mutex);
        if (!is_item)
            return unused;
    }
}

static void queues_by_condition(void) {
    feed_pool(take_by_condition, push_by_condition, 0);
}

/* It takes another 100 ms to make the items. */
static void has_slow_producer(void) {
    feed_pool(take_by_condition, push_by_condition, 1);
}

static void *take_and_queue_next(void *unused) {
    for (;; push_by_condition()) {
        pthread_mutex_lock(&mutex);
        while (taken == queued)
            pthread_cond_wait(&changed, &mutex);
        bool is_item = taken++ < ITEMS;
        pthread_mutex_unlock(&mutex);
        if (!is_item)
            break;
        work_ms(ITEM_MS);
    }
    push_by_condition();
    return unused;
}

/* So only one item exists at a time. */
static void chains_its_tasks(void) {
    pthread_t workers[4];
    for (int i = 0; i < 4; i++)
        workers[i] = start(take_and_queue_next, NULL);
    usleep(1000);
    push_by_condition();
    join_all(workers, 4);
}

static void push_by_semaphore(void) {
    sem_post(&units);
}

static void *take_by_semaphore(void *unused) {
    while (sem_wait(&units) == 0 && claim_item())
        work_ms(ITEM_MS);
    return unused;
}

static void queues_by_semaphore(void) {
    feed_pool(take_by_semaphore, push_by_semaphore, 0);
}

static void push_by_pipe(void) {
    char is_item = (char)(queued++ < ITEMS);
    if (write(ends[1], &is_item, 1) != 1)
        abort();
}

static void *take_by_pipe(void *unused) {
    for (char is_item; read(ends[0], &is_item, 1) == 1 && is_item;)
        work_ms(ITEM_MS);
    return unused;
}

static void queues_by_pipe(void) {
    if (pipe(ends) == 0)
        feed_pool(take_by_pipe, push_by_pipe, 0);
}

static void *take_by_counter(void *unused) {
    while (claim_item())
        work_ms(ITEM_MS);
    return unused;
}

/* The first worker has a head start, and so does the most on one CPU. */
static void shares_a_counter(void) {
    pthread_t workers[4];
    for (int i = 0; i < 4; i++) {
        workers[i] = start(take_by_counter, NULL);
        sched_yield();
    }
    join_all(workers, 4);
}

static atomic_int unfinished = 4;

static void *work_and_wake(void *unused) {
    work_ms(50);
    if (--unfinished == 0)
        syscall(SYS_futex, &unfinished, FUTEX_WAKE_PRIVATE, 1);
    return unused;
}

/* As a C++ latch does. */
static void waits_on_own_futex(void) {
    for (int i = 0; i < 4; i++)
        start(work_and_wake, NULL);
    for (int left; (left = unfinished) > 0;)
        syscall(SYS_futex, &unfinished, FUTEX_WAIT_PRIVATE, left, NULL);
}

static void *work_and_signal(void *unused) {
    work_ms(100);
    kill(getpid(), SIGUSR1);
    return unused;
}

/* The two halves of the work come one after the other. */
static void waits_for_signal(void) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &wanted, NULL);
    start(work_and_signal, NULL);
    sigwaitinfo(&wanted, NULL);
    work_ms(100);
}

/* The same, as PostgreSQL's latches do it. */
static void polls_a_signal_file(void) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &wanted, NULL);
    struct pollfd file = {signalfd(-1, &wanted, 0), .events = POLLIN};
    start(work_and_signal, NULL);
    struct signalfd_siginfo details;
    if (poll(&file, 1, -1) == 1 && read(file.fd, &details, sizeof details) > 0)
        work_ms(100);
}

static void *work_under_mutex(void *unused) {
    pthread_mutex_lock(&mutex);
    work_ms(20);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void starts_serially_then_locks(void) {
    work_ms(200);
    run_four(work_under_mutex, NULL);
}

static void *work_a_quarter(void *unused) {
    work_ms(50);
    unfinished--;
    return unused;
}

static void *tick(void *unused) {
    while (unfinished > 0)
        usleep(10000);
    return unused;
}

static void has_ticker(void) {
    pthread_t ticker = start(tick, NULL);
    run_four(work_a_quarter, NULL);
    pthread_join(ticker, NULL);
}

static void *work_and_sleep(void *unused) {
    for (int i = 0; i < 10; i++) {
        work_ms(5);
        usleep(20000);
    }
    return unused;
}

/* Each worker also sleeps for 200 ms. */
static void sleeps_in_turn(void) {
    run_four(work_and_sleep, NULL);
}

APART static void prepare_alone(void) {
    for (double end = cpu_ms() + 100; cpu_ms() < end;)
        for (volatile int left = 10000; left > 0;)
            left--;
}

/* That takes another 100 ms. */
static void starts_serially(void) {
    prepare_alone();
    run_four(work_a_quarter, NULL);
}

static void *work_behind_count(void *most) {
    for (int i = 0; i < ITEMS / 4; i++) {
        pthread_mutex_lock(&mutex);
        while (taken == *(int *)most)
            pthread_cond_wait(&changed, &mutex);
        taken++;
        pthread_mutex_unlock(&mutex);
        work_ms(ITEM_MS);
        pthread_mutex_lock(&mutex);
        taken--;
        pthread_cond_signal(&changed);
        pthread_mutex_unlock(&mutex);
    }
    return NULL;
}

/* As an interpreter's lock is. */
static void builds_a_lock(void) {
    run_four(work_behind_count, &(int){1});
}

static void lends_two_connections(void) {
    run_four(work_behind_count, &(int){2});
}

static void *work_in_rounds(void *barrier) {
    static atomic_int next[ITEMS];
    for (int round = 0; round < ITEMS; round++) {
        while (next[round]++ < 8)
            work_ms(ITEM_MS / 8.0);
        pthread_barrier_wait(barrier);
    }
    return NULL;
}

static void shares_rounds_by_an_atomic(void) {
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 4);
    run_four(work_in_rounds, &barrier);
}

/* It then works for another 50 ms. */
static void polls_for_the_end(void) {
    for (int i = 0; i < 4; i++)
        start(work_a_quarter, NULL);
    while (unfinished > 0)
        usleep(5000);
    work_ms(50);
}

/* Its second batch of workers must not start before the first has ended. */
static void polls_between_batches(void) {
    for (int batch = 0; batch < 2; batch++) {
        unfinished = 4;
        for (int i = 0; i < 4; i++)
            start(work_a_quarter, NULL);
        while (unfinished > 0)
            usleep(5000);
    }
}

static void *read_then_work(void *unused) {
    static char bytes[4096];
    for (size_t got = 0; got < ITEMS * sizeof bytes / 2; work_ms(ITEM_MS))
        got += (size_t)read(ends[0], bytes, sizeof bytes);
    return unused;
}

/* The writer's own 100 ms cannot start until the reader has nearly done its 100. */
static void fills_a_pipe(void) {
    static const char bytes[4096];
    if (pipe(ends) != 0 || fcntl(ends[1], F_SETPIPE_SZ, sizeof bytes) < 0)
        abort();
    pthread_t reader = start(read_then_work, NULL);
    for (int i = 0; i < ITEMS / 2; i++)
        if (write(ends[1], bytes, sizeof bytes) < 0)
            abort();
    work_ms(100);
    pthread_join(reader, NULL);
}

APART static void *count_hits(void *counter) {
    atomic_long own = 0;
    claim_item(); /* a mutex that has nothing to do with it */
    for (double end = cpu_ms() + 50; cpu_ms() < end;)
        for (int i = 0; i < 10000; i++)
            ++*(volatile atomic_long *)(counter ? counter : &own);
    return NULL;
}

static void shares_an_atomic(void) {
    static atomic_long hits;
    run_four(count_hits, &hits);
}

static void has_own_atomics(void) {
    run_four(count_hits, NULL);
}

APART static void *work_behind_yields(void *unused) {
    static atomic_flag is_held;
    for (int i = 0; i < ITEMS / 4; i++) {
        while (atomic_flag_test_and_set(&is_held))
            sched_yield();
        work_ms(ITEM_MS);
        sched_yield();
        atomic_flag_clear(&is_held);
    }
    return unused;
}

static void yields_for_a_lock(void) {
    run_four(work_behind_yields, NULL);
}

APART static void *work_behind_futex(void *unused) {
    static atomic_int is_held;
    for (int i = 0; i < ITEMS / 4; i++) {
        while (atomic_exchange(&is_held, 1))
            syscall(SYS_futex, &is_held, FUTEX_WAIT_PRIVATE, 1, NULL);
        work_ms(ITEM_MS);
        is_held = 0;
        syscall(SYS_futex, &is_held, FUTEX_WAKE_PRIVATE, 1);
    }
    return unused;
}

static void sleeps_for_a_lock(void) {
    run_four(work_behind_futex, NULL);
}

static void *call_the_kernel(void *unused) {
    enum { BYTES = 1 << 20, FLAGS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE };
    for (double end = cpu_ms() + 50; cpu_ms() < end;)
        munmap(mmap(NULL, BYTES, PROT_READ | PROT_WRITE, FLAGS, -1, 0), BYTES);
    return unused;
}

static void stays_in_kernel(void) {
    run_four(call_the_kernel, NULL);
}

enum { STRIPES = 8 };

static void *use_stripes(void *stripes) {
    for (int i = 0; i < 2000; i++) {
        pthread_mutex_t *stripe = (pthread_mutex_t *)stripes + (i % 20 ? 3 : i / 20 % STRIPES);
        pthread_mutex_lock(stripe);
        work_ms(0.02);
        pthread_mutex_unlock(stripe);
    }
    return NULL;
}

static void has_hot_key(void) {
    pthread_mutex_t *stripes = calloc(STRIPES, sizeof(pthread_mutex_t));
    run_four(use_stripes, stripes);
    free(stripes);
}

static pthread_mutex_t *make_table(size_t locks) {
    pthread_mutex_t *table = calloc(locks, 4096);
    for (size_t i = 0; i < locks; i++)
        pthread_mutex_init(&table[i], NULL);
    return table;
}

static void *use_one_lock(void *lock) {
    for (int i = 0; i < 2000; i++) {
        pthread_mutex_lock(lock);
        work_ms(0.02);
        pthread_mutex_unlock(lock);
    }
    return NULL;
}

/* The busy table has one lock. The same code has made an idle one with many. */
static void has_lone_shard(void) {
    pthread_mutex_t *tables[2];
    for (volatile size_t i = 0; i < 2; i++)
        tables[i] = make_table(i ? 1 : STRIPES);
    run_four(use_one_lock, tables[1]);
    free(tables[0]);
    free(tables[1]);
}

static long wall_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* From part of the way through, it also watches for a far later time. */
static void *work_for_300_ms(void *unused) {
    for (long end = wall_ns() + 300000000, round = 0; wall_ns() < end; round++) {
        work_ms(1);
        if (round > 20 && wall_ns() > end + 60000000000)
            abort();
        getppid(); /* a look ahead ends at a system call, so none sees both readings */
    }
    return unused;
}

static void works_until_a_deadline(void) {
    run_four(work_for_300_ms, NULL);
}

/* The last item is the slowest, so it passes the time that the thread has been comparing with. */
static void *time_items(void *unused) {
    volatile long longest = 0;
    for (int item = 0; item < 5; item++) {
        long began = wall_ns();
        work_ms(item == 0 ? 20 : item < 4 ? 5 : 40);
        long latency = wall_ns() - began;
        if (latency > longest)
            longest = latency;
        for (volatile int left = 1000; left > 0;)
            left--;
    }
    return unused;
}

static void notes_its_longest_latency(void) {
    run_four(time_items, NULL);
}

int main(int argc, char **argv) {
    static const Behaviour behaviours[] = {BEHAVIOUR(queues_by_condition),
                                           BEHAVIOUR(queues_by_semaphore),
                                           BEHAVIOUR(queues_by_pipe),
                                           BEHAVIOUR(has_slow_producer),
                                           BEHAVIOUR(shares_a_counter),
                                           BEHAVIOUR(waits_on_own_futex),
                                           BEHAVIOUR(waits_for_signal),
                                           BEHAVIOUR(polls_a_signal_file),
                                           BEHAVIOUR(has_ticker),
                                           BEHAVIOUR(sleeps_in_turn),
                                           BEHAVIOUR(starts_serially),
                                           BEHAVIOUR(builds_a_lock),
                                           BEHAVIOUR(chains_its_tasks),
                                           BEHAVIOUR(lends_two_connections),
                                           BEHAVIOUR(shares_rounds_by_an_atomic),
                                           BEHAVIOUR(polls_for_the_end),
                                           BEHAVIOUR(polls_between_batches),
                                           BEHAVIOUR(starts_serially_then_locks),
                                           BEHAVIOUR(fills_a_pipe),
                                           BEHAVIOUR(shares_an_atomic),
                                           BEHAVIOUR(has_own_atomics),
                                           BEHAVIOUR(yields_for_a_lock),
                                           BEHAVIOUR(sleeps_for_a_lock),
                                           BEHAVIOUR(stays_in_kernel),
                                           BEHAVIOUR(has_hot_key),
                                           BEHAVIOUR(has_lone_shard),
                                           BEHAVIOUR(works_until_a_deadline),
                                           BEHAVIOUR(notes_its_longest_latency),
                                           {0}};
    sem_init(&units, 0, 0);
    return behave(behaviours, argv[argc - 1]);
}
