/* A static program for the supervisor. Some behaviours have a known speed-up, and the others exit
 * with 0 only if they notice nothing amiss. Usage: in_step BEHAVIOUR */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/awaited_signals.h"
#include "tests/programs/behaviour.h"

#define REQUIRE(condition) ((condition) ? (void)0 : (void)(puts(#condition), exit(1)))

enum { TEAM = 8, MS = 1000000 };

static pthread_barrier_t barrier;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_over;
static _Atomic long turn;
static _Atomic int64_t latest_reading;

static __attribute__((noinline)) void compute(long microseconds) {
    uint64_t value = 1;
    for (long i = 0; i < microseconds * 600; i++) {
        value = (value ^ value >> 29) * UINT64_C(0x9e3779b97f4a7c15);
        __asm__ volatile("" : "+r"(value));
    }
}

static int64_t now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static void run_team(void *(*routine)(void *), void (*meanwhile)(void)) {
    static long numbers[TEAM] = {0, 1, 2, 3, 4, 5, 6, 7};
    pthread_t threads[TEAM];
    pthread_barrier_init(&barrier, NULL, TEAM);
    for (size_t i = 0; i < TEAM; i++)
        threads[i] = start(routine, &numbers[i]);
    if (meanwhile)
        meanwhile();
    is_over = meanwhile;
    for (size_t i = 0; i < TEAM; i++)
        pthread_join(threads[i], NULL);
}

static void *do_rounds(void *number) {
    for (int round = 0; round < 10; round++) {
        if (*(long *)number == 0)
            compute(2000);
        pthread_barrier_wait(&barrier);
        compute(2000);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

static void *hold_lock(void *share) {
    long parts = share ? 4 : 100;
    for (int round = 0; round < 100; round++) {
        compute(400 - 400 / parts);
        pthread_mutex_lock(&table_lock);
        compute(400 / parts);
        pthread_mutex_unlock(&table_lock);
    }
    return NULL;
}

static void *hold_lock_briefly(void *unused) {
    (void)unused;
    return hold_lock(NULL);
}

static void *spin_for_turns(void *number) {
    for (long own = *(long *)number; own < 10L * TEAM; own += TEAM, turn++) {
        while (turn != own)
            spin_pause();
        compute(1000);
    }
    return NULL;
}

static void *sleep_between_work(void *unused) {
    for (int round = 0; round < 20; round++) {
        compute(1000);
        usleep(10000);
    }
    return unused;
}

static void has_phases(void) {
    run_team(do_rounds, NULL);
}

static void has_busy_lock(void) {
    run_team(hold_lock, NULL);
}

static void has_idle_lock(void) {
    run_team(hold_lock_briefly, NULL);
}

static void takes_turns(void) {
    run_team(spin_for_turns, NULL);
}

static void sleeps(void) {
    run_team(sleep_between_work, NULL);
}

/* No reading is behind one that another thread has published. */
static void *read_clock(void *unused) {
    while (!is_over) {
        int64_t earlier = latest_reading;
        int64_t reading = now(CLOCK_MONOTONIC);
        REQUIRE(reading >= earlier);
        latest_reading = reading;
        compute(5);
    }
    return unused;
}

static struct timespec span_of(int64_t ns) {
    return (struct timespec){ns / (1000L * MS), ns % (1000L * MS)};
}

static void wait_five_ms(int way) {
    struct timespec end = span_of(now(CLOCK_MONOTONIC) + 5L * MS);
    struct timeval left = {0, 5000};
    if (way == 0) {
        REQUIRE(usleep(5000) == 0);
    } else if (way == 1) {
        REQUIRE(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == 0);
    } else if (way == 2) {
        REQUIRE(poll(NULL, 0, 5) == 0);
    } else if (way == 3) {
        REQUIRE(select(0, NULL, NULL, NULL, &left) == 0 && left.tv_usec == 0);
    } else {
        int timer = timerfd_create(CLOCK_MONOTONIC, 0);
        timerfd_settime(timer, 0, &(struct itimerspec){.it_value = span_of(5L * MS)}, NULL);
        REQUIRE(read(timer, &(uint64_t){0}, sizeof(uint64_t)) > 0);
    }
}

static void check_times(void) {
    for (int way = 0; way < 5; way++) {
        int64_t began[] = {now(CLOCK_MONOTONIC), now(CLOCK_REALTIME)};
        wait_five_ms(way);
        REQUIRE(now(CLOCK_MONOTONIC) - began[0] >= 5L * MS &&
                now(CLOCK_REALTIME) - began[1] >= 5L * MS);
        struct stat status;
        unlink("file");
        fstat(open("file", O_CREAT | O_WRONLY, 0600), &status);
        int64_t made = status.st_mtim.tv_sec * 1000 * MS + status.st_mtim.tv_nsec;
        REQUIRE(made > began[1] - 20L * MS && made <= now(CLOCK_REALTIME));
    }
}

static void keeps_time(void) {
    run_team(read_clock, check_times);
}

static void *pester(void *victim) {
    static char bytes[1 << 16];
    while (!is_over) {
        pthread_kill(*(pthread_t *)victim, SIGWINCH);
        usleep(500);
        REQUIRE(read(STDIN_FILENO, bytes, sizeof bytes) >= -1);
    }
    return NULL;
}

static void ignores_signals(void) {
    static char bytes[1 << 20];
    pthread_t self = pthread_self();
    int ends[2];
    REQUIRE(pipe(ends) == 0 && dup2(ends[0], STDIN_FILENO) == 0);
    fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
    pthread_t other = start(pester, &self);
    REQUIRE(epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 20) == 0);
    REQUIRE(write(ends[1], bytes, sizeof bytes) == sizeof bytes);
    is_over = true;
    pthread_join(other, NULL);
}

static void note_signal(int number) {
    turn = number;
}

static void handles_a_signal(void) {
    struct timespec left;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = note_signal}, NULL);
    pid_t parent = getpid();
    pid_t child = fork();
    while (child == 0 && kill(parent, SIGCHLD) == 0)
        usleep(5000);
    REQUIRE(nanosleep(&(struct timespec){.tv_sec = 100}, &left) == -1 && errno == EINTR);
    kill(child, SIGKILL);
    REQUIRE(turn == SIGCHLD && left.tv_sec > 50 && left.tv_sec <= 100);
}

static void stops_a_child(void) {
    int status;
    pid_t child = fork();
    if (child == 0)
        _exit(raise(SIGSTOP) + 7);
    REQUIRE(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    usleep(10000);
    REQUIRE(waitpid(child, &status, WNOHANG) == 0 && kill(child, SIGCONT) == 0);
    REQUIRE(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7);
}

static void *become_true(void *unused) {
    execlp("true", "true", NULL);
    return unused;
}

static void execs_from_a_thread(void) {
    pthread_join(start(become_true, NULL), NULL);
    exit(1);
}

static void *compute_until_over(void *unused) {
    while (!is_over)
        compute(100);
    return unused;
}

static void ask_then_compute(void) {
    REQUIRE(write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &(char){0}, 1) == 1);
    compute(20000);
}

static void awaits_input(void) {
    run_team(compute_until_over, ask_then_compute);
}

/* By now the monotonic clock may be far behind. A jump would end the program's own timers early. */
static void time_an_alarm(void) {
    for (int64_t end = now(CLOCK_REALTIME) + 300L * MS; now(CLOCK_REALTIME) < end;)
        compute(100);
    int64_t wall = now(CLOCK_REALTIME);
    int64_t began = now(CLOCK_MONOTONIC);
    alarm(100);
    struct timespec end = span_of(began + 30L * MS);
    REQUIRE(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == 0);
    int64_t passed = now(CLOCK_MONOTONIC) - began;
    REQUIRE(passed >= 30L * MS && passed <= now(CLOCK_REALTIME) - wall + 20L * MS);
}

static void sees_no_jump(void) {
    run_team(compute_until_over, time_an_alarm);
}

static void sees_its_cpus(void) {
    cpu_set_t cpus;
    REQUIRE(sysconf(_SC_NPROCESSORS_CONF) == TEAM && sched_getaffinity(0, sizeof cpus, &cpus) == 0);
    REQUIRE(CPU_COUNT(&cpus) == TEAM);
    CPU_ZERO(&cpus);
    CPU_SET(5, &cpus);
    REQUIRE(sched_setaffinity(0, sizeof cpus, &cpus) == 0 && sched_getcpu() == 5);
}

int main(int count, char **words) {
    static const Behaviour list[] = {
        BEHAVIOUR(has_phases),          BEHAVIOUR(has_busy_lock),    BEHAVIOUR(has_idle_lock),
        BEHAVIOUR(takes_turns),         BEHAVIOUR(sleeps),           BEHAVIOUR(keeps_time),
        BEHAVIOUR(ignores_signals),     BEHAVIOUR(handles_a_signal), BEHAVIOUR(stops_a_child),
        BEHAVIOUR(execs_from_a_thread), BEHAVIOUR(sees_its_cpus),    BEHAVIOUR(awaits_signals),
        BEHAVIOUR(awaits_input),        BEHAVIOUR(sees_no_jump),     {0}};
    return behave(list, count > 1 ? words[1] : NULL);
}
