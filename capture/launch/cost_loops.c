#include "capture/launch/cost_loops.h"

#include <linux/futex.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/arch/clocks.h"
#include "capture/launch/host.h"
#include "capture/launch/kernel_files.h"

enum {
    ROUND_TRIPS = 100,
    CALLS = 100,
    ADDITIONS = 1000,
    TIME_TO_FALL_ASLEEP_NS = 50000,
    REST_NS = 1000000,
    LONGEST_QUICK_NS = 500000000
};

/* An experiment between two threads, each kept to one CPU. */
typedef struct LoopTrial {
    _Alignas(128) _Atomic uint32_t turn; /* odd is the partner's */
    _Alignas(128) _Atomic uint64_t woke_at;
    _Alignas(128) _Atomic uint64_t counter;
    int trials;
    void (*answer)(struct LoopTrial *trial);
    double ns[2][FULL_TRIALS];
} LoopTrial;

static double now_ns(void) {
    return (double)clock_ns(CLOCK_MONOTONIC);
}

static void futex(_Atomic uint32_t *word, int operation, uint32_t value) {
    syscall(SYS_futex, word, operation, value, NULL, NULL, 0);
}

static void await(LoopTrial *trial, uint32_t parity, bool sleeps) {
    for (uint32_t turn; (turn = trial->turn) % 2 != parity;)
        if (sleeps)
            futex(&trial->turn, FUTEX_WAIT_PRIVATE, turn);
}

static void pass(LoopTrial *trial, bool wakes) {
    uint32_t turn = atomic_load_explicit(&trial->turn, memory_order_relaxed);
    atomic_store_explicit(&trial->turn, turn + 1, memory_order_release);
    if (wakes)
        futex(&trial->turn, FUTEX_WAKE_PRIVATE, 1);
}

static void answer_rally(LoopTrial *trial, int round_trips, bool sleeps) {
    for (int i = 0; i < trial->trials * round_trips; i++) {
        await(trial, 1, sleeps);
        pass(trial, sleeps);
    }
}

static double time_one_way(LoopTrial *trial, int round_trips, bool sleeps) {
    double began = now_ns();
    for (int i = 0; i < round_trips; i++) {
        pass(trial, sleeps);
        await(trial, 0, sleeps);
    }
    return (now_ns() - began) / round_trips / 2;
}

static void answer_spinning(LoopTrial *trial) {
    answer_rally(trial, ROUND_TRIPS, false);
}

static void ask_spinning(LoopTrial *trial, int number) {
    trial->ns[0][number] = time_one_way(trial, ROUND_TRIPS, false);
}

static void answer_sleeping(LoopTrial *trial) {
    answer_rally(trial, ROUND_TRIPS / 10, true);
}

static void ask_sleeping(LoopTrial *trial, int number) {
    trial->ns[0][number] = time_one_way(trial, ROUND_TRIPS / 10, true);
}

static void answer_wakes(LoopTrial *trial) {
    for (int i = 0; i < trial->trials; i++) {
        await(trial, 1, true);
        trial->woke_at = clock_ns(CLOCK_MONOTONIC);
        pass(trial, false);
    }
}

/* Times the waker's call, and the time from its start until the sleeper runs. */
static void ask_wake(LoopTrial *trial, int number) {
    for (double ready = now_ns() + TIME_TO_FALL_ASLEEP_NS; now_ns() < ready;)
        continue;
    double began = now_ns();
    pass(trial, true);
    trial->ns[0][number] = now_ns() - began;
    await(trial, 0, false);
    trial->ns[1][number] = (double)trial->woke_at - began;
}

static void answer_nothing(LoopTrial *trial) {
    (void)trial;
}

static void ask_alone(LoopTrial *trial, int number) {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    double began = now_ns();
    for (int i = 0; i < 10 * CALLS; i++) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    }
    double middle = now_ns();
    for (int i = 0; i < CALLS; i++)
        futex(&trial->turn, FUTEX_WAKE_PRIVATE, 1);
    trial->ns[0][number] = (middle - began) / (10 * CALLS);
    trial->ns[1][number] = (now_ns() - middle) / CALLS;
}

static void add_to_counter(LoopTrial *trial) {
    for (int i = 0; i < ADDITIONS; i++)
        trial->counter++;
}

static void ask_adding_alone(LoopTrial *trial, int number) {
    double began = now_ns();
    add_to_counter(trial);
    trial->ns[0][number] = (now_ns() - began) / ADDITIONS;
}

static void answer_adding(LoopTrial *trial) {
    for (int i = 0; i < trial->trials; i++) {
        await(trial, 1, false);
        pass(trial, false);
        add_to_counter(trial);
    }
}

/* The time for each addition, by either thread. */
static void ask_adding(LoopTrial *trial, int number) {
    pass(trial, false);
    await(trial, 0, false);
    uint64_t first = trial->counter;
    double began = now_ns();
    add_to_counter(trial);
    trial->ns[0][number] = (now_ns() - began) / (double)(trial->counter - first);
}

static void *run_partner(void *argument) {
    LoopTrial *trial = argument;
    trial->answer(trial);
    return NULL;
}

static bool move_to(int cpu) {
    cpu_set_t one = {0};
    CPU_SET((size_t)cpu, &one);
    return sched_setaffinity(0, sizeof one, &one) == 0;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void sort_times(double *ns, size_t count) {
    qsort(ns, count, sizeof *ns, compare_doubles);
}

typedef struct {
    int trials, home;
    cpu_set_t
        fast_cpus; /* on a hybrid processor it measures these, since a recording runs on one */
    int problem;   /* from starting a thread */
} Bench;

typedef struct {
    double first, second;
} Medians;

static Medians run_trials(Bench *bench, int partner_cpu, void (*ask)(LoopTrial *, int),
                          void (*answer)(LoopTrial *)) {
    LoopTrial trial = {.trials = bench->trials, .answer = answer};
    pthread_t partner;
    move_to(partner_cpu); /* for the partner to inherit */
    int problem = pthread_create(&partner, NULL, run_partner, &trial);
    move_to(bench->home);
    if (problem) {
        bench->problem = problem;
        return (Medians){0};
    }
    for (int number = 0; number < trial.trials; number++)
        ask(&trial, number);
    pthread_join(partner, NULL);
    for (size_t i = 0; i < 2; i++)
        sort_times(trial.ns[i], (size_t)trial.trials);
    return (Medians){trial.ns[0][trial.trials / 2], trial.ns[1][trial.trials / 2]};
}

static long topology_number(int cpu, const char *name, long usual) {
    char text[128];
    return read_kernel_file(text, sizeof text, "/sys/devices/system/cpu/cpu%d/topology/%s", cpu,
                            name)
               ? strtol(text, NULL, 10)
               : usual;
}

/* Finds a CPU at each distance from home, or -1, and counts the machine. It tries them all, since
 * smpsim may have been kept to one for a recording. */
static void survey(const Bench *bench, int partners[DISTANCE_COUNT], LoopTimes *times) {
    int home = bench->home;
    uint64_t counts[DISTANCE_COUNT] = {0};
    for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF) && cpu < CPU_SETSIZE; cpu++) {
        if (cpu == home || !move_to(cpu))
            continue;
        bool shares_socket = topology_number(cpu, "physical_package_id", 0) ==
                             topology_number(home, "physical_package_id", 0);
        bool shares_core = topology_number(cpu, "thread_siblings_list", cpu) ==
                           topology_number(home, "thread_siblings_list", home);
        int distance = !shares_socket ? STRANGER : shares_core ? SIBLING : NEIGHBOUR;
        if (counts[distance]++ == 0 || (CPU_ISSET((size_t)cpu, &bench->fast_cpus) &&
                                        !CPU_ISSET((size_t)partners[distance], &bench->fast_cpus)))
            partners[distance] = cpu;
    }
    uint64_t in_socket = 1 + counts[SIBLING] + counts[NEIGHBOUR];
    times->smt = 1 + counts[SIBLING];
    times->cores = (in_socket + times->smt - 1) / times->smt;
    times->sockets = 1 + (counts[STRANGER] + in_socket - 1) / in_socket;
}

/* Returns the CPU that it measured against, or -1. */
static int time_loops(Bench *bench, LoopTimes *times) {
    int partners[DISTANCE_COUNT] = {-1, -1, -1};
    survey(bench, partners, times);
    double *ns = times->ns;
    for (int distance = 0; distance < DISTANCE_COUNT; distance++)
        if (partners[distance] >= 0)
            ns[LOOP_RALLY + distance] =
                run_trials(bench, partners[distance], ask_spinning, answer_spinning).first;
    int other = partners[NEIGHBOUR] >= 0 ? partners[NEIGHBOUR] : partners[STRANGER];
    ns[LOOP_ATOMIC] = run_trials(bench, bench->home, ask_adding_alone, answer_nothing).first;
    if (other >= 0)
        ns[LOOP_SHARED_ATOMIC] = run_trials(bench, other, ask_adding, answer_adding).first;
    Medians alone = run_trials(bench, bench->home, ask_alone, answer_nothing);
    ns[LOOP_LOCK] = alone.first;
    ns[LOOP_CALL] = alone.second;
    ns[LOOP_SLEEPING_RALLY] = run_trials(bench, bench->home, ask_sleeping, answer_sleeping).first;
    Medians wake = other < 0 ? (Medians){0} : run_trials(bench, other, ask_wake, answer_wakes);
    ns[LOOP_WAKE_CALL] = wake.first;
    ns[LOOP_WAKE_UP] = wake.second;
    return other;
}

/* Each round starts from the other CPU, after a rest, so that the host places the two afresh. On a
 * busy host two threads seldom run at once, and quick rounds that take long are left out. */
bool calibrate_rounds(Calibration *calibration, size_t rounds, int trials, Error *error) {
    cpu_set_t allowed = host_allowed_cpus();
    Bench bench = {trials, .fast_cpus = fast_cpus_among(&allowed, "")};
    bench.home = (int)choose_recording_cpu(&bench.fast_cpus, 0);
    double end_ns = trials == QUICK_TRIALS ? now_ns() + LONGEST_QUICK_NS : INFINITY;
    for (size_t i = 0;
         i < rounds && calibration->count < MOST_ROUNDS && bench.problem == 0 && now_ns() < end_ns;
         i++) {
        LoopTimes times = {0};
        int other = time_loops(&bench, &times);
        bench.home = other < 0 ? bench.home : other;
        if (bench.problem == 0)
            calibration->rounds[calibration->count++] = times;
        nanosleep(&(struct timespec){.tv_nsec = REST_NS}, NULL);
    }
    sched_setaffinity(0, sizeof allowed, &allowed);
    return bench.problem == 0 ||
           FAIL(error, ERROR_SYSTEM, "smpsim: cannot start a thread: %s", strerror(bench.problem));
}

/* Dependent additions take a cycle each on any processor. */
double calibrate_cycle_ns(void) {
    enum { ROUNDS = 20, DOUBLINGS = 1 << 18 };
    double shortest = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        double began = now_ns();
        uint64_t sum = 1;
#pragma GCC unroll 32
        for (int i = 0; i < DOUBLINGS; i++) {
            sum += sum;
            __asm__ volatile("" : "+r"(sum));
        }
        shortest = fmin(shortest, now_ns() - began);
    }
    return shortest / DOUBLINGS;
}

double calibrate_page_fault_ns(void) {
    enum { ROUNDS = 9, PAGES = 32 };
    size_t page = (size_t)getpagesize();
    double ns[ROUNDS] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        char *pages =
            mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (pages == MAP_FAILED)
            break;
        double began = now_ns();
        for (size_t i = 0; i < PAGES; i++)
            ((volatile char *)pages)[i * page] = 1;
        ns[round] = (now_ns() - began) / PAGES;
        munmap(pages, PAGES * page);
    }
    sort_times(ns, ROUNDS);
    return ns[ROUNDS / 2];
}
