/* Correct programs that a careless library would crash or hang. Each exits with 0 if all is well.
 * Usage: fragile BEHAVIOUR LIBRARY */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/awaited_signals.h"
#include "tests/programs/behaviour.h"

#define REQUIRE(condition) ((condition) ? (void)0 : _exit(1))

enum { PAGE = 4096 };

static const char *library;
static atomic_bool is_over;
static sem_t done;

static void take_new_lock(void) {
    pthread_mutex_t lock;
    pthread_mutex_init(&lock, NULL);
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    pthread_mutex_destroy(&lock);
}

static void *churn(void *unused) {
    while (!is_over)
        take_new_lock();
    return unused;
}

static void fork_with(pid_t (*make_child)(void)) {
    pid_t child = make_child();
    if (child == 0) {
        take_new_lock();
        _exit(0);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void loads(void) {
    REQUIRE(dlopen(library, RTLD_NOW));
}

/* The sleeps make the recorder open its perf event, which a child does not inherit. */
static void forks(void) {
    loads();
    for (int i = 0; i < 100; i++, usleep(10))
        take_new_lock();
    fork_with(fork);
    fork_with(_Fork);
}

static void forks_among_threads(void) {
    pthread_t other = start(churn, NULL);
    for (int i = 0; i < 100; i++)
        fork_with(fork);
    is_over = true;
    pthread_join(other, NULL);
}

static void keeps_errors(void) {
    REQUIRE(!dlopen("./absent.so", RTLD_NOW));
    errno = EDOM;
    take_new_lock();
    sem_post(&done);
    sem_wait(&done);
    usleep(1000);
    take_new_lock();
    REQUIRE(errno == EDOM && dlerror());
}

static void *new_page(void) {
    return mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void *unmap_own_handle(void *page) {
    pthread_detach(pthread_self());
    munmap(page, PAGE);
    sem_post(&done);
    return NULL;
}

static void *post(void *semaphore) {
    sem_post(semaphore);
    return NULL;
}

static void frees_at_once(void) {
    for (int i = 0; i < 300; i++) {
        char *page = new_page();
        pthread_create((pthread_t *)(page + PAGE / 2), NULL, unmap_own_handle, page);
        sem_wait(&done);

        sem_t *semaphore = new_page();
        sem_init(semaphore, 0, 0);
        pthread_t poster = start(post, semaphore);
        sem_wait(semaphore);
        munmap(semaphore, PAGE);
        pthread_join(poster, NULL);
    }
}

static void *fill_stack(void *unused) {
    volatile char filler[10000];
    for (size_t i = 0; i < sizeof filler; i++)
        filler[i] = 0;
    take_new_lock();
    return filler[0] ? NULL : unused;
}

static void has_little_stack(void) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 16384);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, &attributes, fill_stack, NULL) == 0);
    pthread_join(thread, NULL);
}

/* Where the user may lock no memory at all, there is nothing to check. */
static void locks_memory(void) {
    if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0)
        return;
    take_new_lock();
    char status[4096] = {0};
    REQUIRE(read(open("/proc/self/status", O_RDONLY), status, sizeof status - 1) > 0);
    long kilobytes = strtol(strstr(status, "VmLck:") + strlen("VmLck:"), NULL, 10);
    REQUIRE(kilobytes > 0 && kilobytes < 8000);
}

static void post_on_signal(int number) {
    (void)number;
    sem_post(&done);
}

static void is_interrupted(void) {
    signal(SIGALRM, post_on_signal);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (int signals = 0; signals < 200; signals += sem_trywait(&done) == 0)
        take_new_lock();
}

static void *take_lock_with_cancellation_pending(void *has_finished) {
    pthread_cancel(pthread_self());
    work_ms(1);
    take_new_lock();
    *(bool *)has_finished = true;
    sem_wait(&done);
    return NULL;
}

static void is_cancelled(void) {
    bool has_finished = false;
    void *result;
    pthread_join(start(take_lock_with_cancellation_pending, &has_finished), &result);
    REQUIRE(has_finished && result == PTHREAD_CANCELED);
}

static void *nap(void *unused) {
    while (!is_over)
        usleep(20);
    return unused;
}

static void owns_its_descriptors(void) {
    int file = open("/dev/null", O_RDONLY);
    pthread_t other = start(nap, NULL);
    for (int i = 0; i < 1000; i++) {
        REQUIRE(dup2(file, file + 1) >= 0);
        usleep(10);
        REQUIRE(close(file + 1) == 0);
    }
    is_over = true;
    pthread_join(other, NULL);
}

static void forbids_opening(void) {
    struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
          &(struct sock_fprog){sizeof steps / sizeof *steps, steps});
    usleep(1000);
    fork_with(fork);
    take_new_lock();
}

static void *wait_briefly(void *unused) {
    int poller = epoll_create1(0);
    sigset_t all;
    sigfillset(&all);
    for (int round = 0; round < 40; round++) {
        work_ms(1.3);
        REQUIRE(epoll_wait(poller, &(struct epoll_event){0}, 1, 1) == 0);
        work_ms(0.7);
        REQUIRE(syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000}, NULL) == 0);
        REQUIRE(sigtimedwait(&all, NULL, &(struct timespec){.tv_nsec = 1000}) < 0 &&
                errno == EAGAIN);
    }
    return unused;
}

static void is_never_cut_short(void) {
    run_four(wait_briefly, NULL);
}

static volatile sig_atomic_t profile_ticks;

static void count_tick(int number) {
    profile_ticks += number == SIGPROF;
}

static void *check_signal_state(void *unused) {
    stack_t stack;
    sigset_t set;
    sigfillset(&set);
    pthread_sigmask(SIG_SETMASK, &set, NULL);
    work_ms(20);
    REQUIRE(sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE));
    REQUIRE(sigpending(&set) == 0 && sigdelset(&set, SIGPROF) == 0 && sigisemptyset(&set));
    return unused;
}

static void has_its_own_profiler(void) {
    signal(SIGPROF, count_tick);
    setitimer(ITIMER_PROF, &(struct itimerval){{.tv_usec = 10000}, {.tv_usec = 10000}}, NULL);
    int worked_ms = 0;
    for (; profile_ticks < 3 && worked_ms < 3000; worked_ms += 100) /* a busy host loses ticks */
        work_ms(100);
    REQUIRE(profile_ticks >= 3 && profile_ticks <= worked_ms / 5);
    run_four(check_signal_state, NULL);
}

/* glibc does this through the signal that the sampler borrows. */
static void changes_its_user(void) {
    pthread_t other = start(check_signal_state, NULL);
    for (int round = 0; round < 20; round++) {
        work_ms(1);
        REQUIRE(setuid(getuid()) == 0);
    }
    pthread_join(other, NULL);
}

static void has_the_first_key(void) {
    pthread_key_t key;
    REQUIRE(pthread_key_create(&key, NULL) == 0 && key == 0);
}

static void *write_later(void *file) {
    usleep(50000);
    REQUIRE(write(*(int *)file, "", 1) == 1);
    return NULL;
}

/* Only another thread can end the wait. A system may forbid such rings. */
static void waits_in_a_ring(void) {
    struct io_uring_params layout = {0};
    int ring = (int)syscall(SYS_io_uring_setup, 1, &layout);
    int ends[2];
    if (ring < 0)
        return;
    const int both = PROT_READ | PROT_WRITE;
    char *queue = mmap(NULL, PAGE, both, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *request = mmap(NULL, PAGE, both, MAP_SHARED, ring, IORING_OFF_SQES);
    REQUIRE(queue != MAP_FAILED && request != MAP_FAILED && pipe(ends) == 0);
    *request =
        (struct io_uring_sqe){.opcode = IORING_OP_POLL_ADD, .fd = ends[0], .poll_events = EPOLLIN};
    ++*(atomic_uint *)(queue + layout.sq_off.tail);
    pthread_t writer = start(write_later, &ends[1]);
    REQUIRE(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
    pthread_join(writer, NULL);
}

int main(int argc, char **argv) {
    static const Behaviour behaviours[] = {BEHAVIOUR(loads),
                                           BEHAVIOUR(forks),
                                           BEHAVIOUR(forks_among_threads),
                                           BEHAVIOUR(keeps_errors),
                                           BEHAVIOUR(frees_at_once),
                                           BEHAVIOUR(has_little_stack),
                                           BEHAVIOUR(locks_memory),
                                           BEHAVIOUR(is_interrupted),
                                           BEHAVIOUR(awaits_signals),
                                           BEHAVIOUR(is_cancelled),
                                           BEHAVIOUR(owns_its_descriptors),
                                           BEHAVIOUR(forbids_opening),
                                           BEHAVIOUR(has_the_first_key),
                                           BEHAVIOUR(is_never_cut_short),
                                           BEHAVIOUR(has_its_own_profiler),
                                           BEHAVIOUR(changes_its_user),
                                           BEHAVIOUR(waits_in_a_ring),
                                           {0}};
    library = argv[argc - 1];
    sem_init(&done, 0, 0);
    return behave(behaviours, argv[1]);
}
