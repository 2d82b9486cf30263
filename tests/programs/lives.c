/* Programs whose threads and locks begin and end in awkward ways. In most, four threads or
 * processes work for 25 ms each. Usage: lives BEHAVIOUR */
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/behaviour.h"

#define APART __attribute__((noinline))

static sem_t done;
static int ends[2];

static void hold(pthread_mutex_t *lock, double milliseconds) {
    pthread_mutex_lock(lock);
    work_ms(milliseconds);
    pthread_mutex_unlock(lock);
}

static void *work_and_park(void *unused) {
    work_ms(25);
    if (eventfd_write(ends[1], 1) == 0)
        pause();
    return unused;
}

static void await_pool(void) {
    for (int i = 0; i < 4; i++)
        start(work_and_park, NULL);
    eventfd_t reports;
    for (eventfd_t all = 0; all < 4; all += reports)
        if (poll(&(struct pollfd){ends[0], .events = POLLIN}, 1, -1) < 0 ||
            eventfd_read(ends[0], &reports) != 0)
            abort();
}

static void pool_on_pipe(void) {
    if (pipe(ends) == 0)
        await_pool();
}

static void pool_on_sockets(void) {
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0)
        await_pool();
}

static void pool_on_eventfd(void) {
    ends[0] = ends[1] = eventfd(0, 0);
    await_pool();
}

static void *work_and_post(void *unused) {
    work_ms(25);
    sem_post(&done);
    pause();
    return unused;
}

static void *work_unseen(void *unused) {
    work_ms(25);
    pause();
    return unused;
}

/* No thread makes a call after its work, and the process has no last word. */
static void is_killed(void) {
    for (int i = 0; i < 4; i++)
        start(work_unseen, NULL);
    while (clock() < CLOCKS_PER_SEC / 10)
        usleep(20000);
    usleep(200000);
    raise(SIGKILL);
}

static void makes_many_locks(void) {
    enum { COUNT = 140000 }; /* more than there may be origins */
    static pthread_mutex_t locks[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        pthread_mutex_init(&locks[i], NULL);
    for (int i = 0; i < 4; i++)
        start(work_and_post, NULL);
    for (int i = 0; i < 4; i++)
        sem_wait(&done);
}

static void write_nothing(int number) {
    if (write(STDOUT_FILENO, &number, 0) < 0)
        abort();
}

static void *work_briefly(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    work_ms(25);
    return unused;
}

static void has_handler_in_wait(void) {
    signal(SIGALRM, write_nothing);
    ualarm(5000, 5000);
    run_four(work_briefly, NULL);
}

static void clean_up_slowly(void *unused) {
    (void)unused;
    work_ms(25);
}

static void *be_cancelled_in_wait(void *unused) {
    pthread_cleanup_push(clean_up_slowly, NULL);
    pthread_cancel(pthread_self());
    sem_wait(&done);
    pthread_cleanup_pop(0);
    return unused;
}

static void leaves_wait_early(void) {
    run_four(be_cancelled_in_wait, NULL);
}

static void *use_slot_afresh(void *slot) {
    memset(slot, 0, sizeof(pthread_mutex_t)); /* as std::mutex's constructor does */
    hold(slot, 25);
    return NULL;
}

/* The threads take turns by a means that no replay keeps, so only a merged lock holds them up. */
static void reuses_an_address(void) {
    static pthread_mutex_t slot;
    for (int i = 0; i < 4; i++) {

        pthread_t thread = start(use_slot_afresh, &slot);
        clockid_t clock;
        bool is_alive = pthread_getcpuclockid(thread, &clock) == 0;
        for (struct timespec time; is_alive && clock_gettime(clock, &time) == 0;)
            usleep(10000);
    }
}

static void in_four_processes(void (*routine)(void)) {
    for (int i = 0; i < 4; i++) {
        if (fork() == 0) {
            routine();
            _exit(0);
        }
    }
    while (wait(NULL) > 0)
        continue;
}

static char semaphore_name[32];

static void hold_named_semaphore(void) {
    sem_t *turn = sem_open(semaphore_name, O_CREAT, 0600, 1);
    sem_wait(turn);
    work_ms(25);
    sem_post(turn);
}

static void shares_by_name(void) {
    snprintf(semaphore_name, sizeof semaphore_name, "/smpsim-test-%d", getpid());
    in_four_processes(hold_named_semaphore);
    sem_unlink(semaphore_name);
}

/* Each process maps the file at an address of its own. */
static void *map_file(void) {
    size_t room = 4096 * (size_t)(1 + getpid() % 64);
    return mmap(NULL, room, PROT_READ | PROT_WRITE, MAP_SHARED, ends[0], 0);
}

static void hold_mapped_mutex(void) {
    hold(map_file(), 25);
}

static void shares_by_file(void) {
    ends[0] = memfd_create("lock", 0);
    if (ftruncate(ends[0], 4096) != 0)
        abort();
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(map_file(), &attributes);
    in_four_processes(hold_mapped_mutex);
}

static pthread_mutex_t copied = PTHREAD_MUTEX_INITIALIZER;

static void hold_copied_mutex(void) {
    hold(&copied, 25);
}

static void copies_by_fork(void) {
    hold(&copied, 0);
    in_four_processes(hold_copied_mutex);
}

static void *hold_lock_of_cpu(void *locks) {
    int cpu = sched_getcpu();
    if (cpu >= sysconf(_SC_NPROCESSORS_ONLN))
        abort();
    hold((pthread_mutex_t *)locks + cpu, 25);
    return NULL;
}

static void locks_by_cpu(void) {
    static pthread_mutex_t locks[CPU_SETSIZE];
    run_four(hold_lock_of_cpu, locks);
}

static void *time_out(void *lock) {
    struct timespec deadline = in_ms(100);
    return pthread_mutex_timedlock(lock, &deadline) ? NULL : lock;
}

static void times_out(void) {
    static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&held);
    pthread_join(start(time_out, &held), NULL);
}

static void has_attributes(void) {
    static pthread_mutex_t adaptive = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    static pthread_rwlock_t for_writers = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    static pthread_mutex_t inheriting;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&inheriting, &attributes);
    hold(&adaptive, 0);
    hold(&inheriting, 0);
    pthread_rwlock_rdlock(&for_writers);
    pthread_rwlock_unlock(&for_writers);
}

/* As a portability layer has them. The counts keep the compiler from making these tail calls. */
static volatile int calls;

APART static void port_lock(pthread_mutex_t *lock) {
    pthread_mutex_lock(lock);
    calls++;
}

APART static void port_unlock(pthread_mutex_t *lock) {
    pthread_mutex_unlock(lock);
    calls++;
}

APART static void use_cache(pthread_mutex_t *lock) {
    port_lock(lock);
    port_unlock(lock);
    calls++;
}

APART static void use_journal(pthread_mutex_t *lock) {
    port_lock(lock);
    work_ms(0.01);
    port_unlock(lock);
    calls++;
}

static void uses_wrappers(void) {
    pthread_mutex_t *locks = calloc(2, sizeof(pthread_mutex_t));
    for (int i = 0; i < 30; i++, usleep(10000)) {
        use_cache(&locks[0]);
        use_journal(&locks[1]);
    }
    free(locks);
}

/* As rustc's two schemes spell these variables. */
static void has_rust_names(void) {
    static pthread_mutex_t older __asm__(
        "_ZN3app28_$u7b$$u7b$closure$u7d$$u7d$4LOCK17h6098f337e43376e9E");
    static pthread_mutex_t newer __asm__("_RNvNtCs1234_3app5cache4LOCK");
    hold(&older, 0);
    hold(&newer, 0);
}

static void *favour_one(void *unused) {
    static pthread_mutex_t stripes[64];
    for (int i = 0; i < 64 * 20; i++)
        hold(&stripes[i % 20 ? 3 : i / 20], 0);
    return unused;
}

static void has_hot_member(void) {
    run_four(favour_one, NULL);
}

static void *linger_on_one(void *unused) {
    static pthread_mutex_t fields[5];
    for (int i = 0; i < 5 * 64 * 2; i++)
        hold(&fields[i % 5], i % 5 == 3 ? 0.05 : 0);
    return unused;
}

static void has_slow_member(void) {
    run_four(linger_on_one, NULL);
}

static void *do_nothing(void *unused) {
    return unused;
}

/* Prints the kilobytes of smpsim's memory that are in use at the end. */
static void has_many_threads(void) {
    for (int i = 0; i < 3000; i++)
        pthread_join(start(do_nothing, NULL), NULL);
    execlp("sh", "sh", "-c", "du -kL \"$SMPSIM_SHARED\"", NULL);
}

static void lock_briefly(int signal_number) {
    static pthread_mutex_t lock;
    (void)signal_number;
    /* NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c) */
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    /* NOLINTEND(bugprone-signal-handler,cert-sig30-c) */
}

/* This runs before any library has started. */
static void start_alarms(int argc, char **argv, char **environment) {
    (void)environment;
    if (strcmp(argv[argc - 1], "starts_amid_signals") != 0)
        return;
    signal(SIGALRM, lock_briefly);
    ualarm(40, 40);
}

__attribute__((used, section(".preinit_array"))) static __typeof__(start_alarms) *const FIRST_CALL =
    start_alarms;

static void starts_amid_signals(void) {
    ualarm(0, 0);
    work_ms(5);
}

int main(int argc, char **argv) {
    static const Behaviour behaviours[] = {
        BEHAVIOUR(pool_on_pipe),     BEHAVIOUR(pool_on_sockets),     BEHAVIOUR(pool_on_eventfd),
        BEHAVIOUR(is_killed),        BEHAVIOUR(makes_many_locks),    BEHAVIOUR(reuses_an_address),
        BEHAVIOUR(shares_by_name),   BEHAVIOUR(shares_by_file),      BEHAVIOUR(copies_by_fork),
        BEHAVIOUR(locks_by_cpu),     BEHAVIOUR(times_out),           BEHAVIOUR(has_attributes),
        BEHAVIOUR(uses_wrappers),    BEHAVIOUR(has_rust_names),      BEHAVIOUR(has_hot_member),
        BEHAVIOUR(has_slow_member),  BEHAVIOUR(has_handler_in_wait), BEHAVIOUR(leaves_wait_early),
        BEHAVIOUR(has_many_threads), BEHAVIOUR(starts_amid_signals), {0}};
    sem_init(&done, 0, 0);
    return behave(behaviours, argv[argc - 1]);
}
