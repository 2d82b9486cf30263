#include "capture/sources/preload/outside.h"

#include <errno.h>
#include <linux/futex.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/history/kernel_time.h"
#include "capture/launch/kernel_files.h"

/* Samples come so often that a kill loses this share of the work, and take this share of a CPU. */
static const double SHARE_LOST = 0.02, SHARE_SPENT = 0.05;
static const double SHORTEST_WAIT_NS = 1e6, LONGEST_WAIT_NS = 1e8;

/* Fields of /proc/PID/stat. */
enum { CHILDRENS_USER_TICKS = 16, CHILDRENS_SYSTEM_TICKS = 17, MAPPED_BYTES = 23 };

/* A page fault has the number -1. */
static bool is_about_memory(long call) {
    return call == -1 || doubt_of_call(call) == DOUBT_MEMORY_MAP;
}

/* glibc sleeps on its own locks, such as malloc's and stdio's, for the value 2, and gcc's OpenMP
 * for -1. */
static bool is_on_glibc_lock(const uint64_t *arguments) {
    return (uint32_t)arguments[1] == FUTEX_WAIT_PRIVATE &&
           ((int32_t)arguments[2] == 2 || (int32_t)arguments[2] == -1);
}

/* The kernel gives "running", or else the number of the call and its arguments. */
static void sample_blocking(Shared *shared, Lane *lane, int32_t id, uint64_t period_ns) {
    char text[256];
    if (lane->clock.is_paused || lane->is_in_known_call || lane->is_awaiting_lock)
        return;
    bool is_read =
        read_kernel_file(text, sizeof text, "/proc/%d/task/%d/syscall", lane->process, id);
    if (!is_read && (errno == EACCES || errno == EPERM))
        shared->has_hidden_sleeps = true;
    if (!is_read || !strchr(text, ' ') || lane->clock.is_paused)
        return;
    char *next;
    long call = strtol(text, &next, 10);
    uint64_t arguments[3];
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        arguments[i] = strtoull(next, &next, 16);
    bool is_on_lock = call == SYS_futex && is_on_glibc_lock(arguments);
    if (is_on_lock)
        shared_watch_lock(shared, (LockWord){arguments[0], lane->image, sizeof(int), true,
                                             .was_waited_for = true});
    lane->lock_samples += is_on_lock || is_about_memory(call);
    lane->futex_samples += call == SYS_futex && !is_on_lock;
    lane->unlogged_wait_ns += call == SYS_futex && !is_on_lock ? period_ns : 0;
    lane->blocked_samples++;
}

static void sample_thread(Shared *shared, uint32_t number, int32_t id) {
    Lane *lane = &shared->lanes[number];
    uint32_t thread = lane->thread;
    int32_t process = lane->process;
    char text[96];
    bool is_read = !lane->is_in_exec &&
                   read_kernel_file(text, sizeof text, "/proc/%d/task/%d/schedstat", process, id);
    if (is_read && !lane->is_in_exec && shared->lane_users[number] == id)
        lane_store_sample(lane, thread, strtoull(text, NULL, 10));
    else if (!is_read && tgkill(process, id, 0) != 0 && errno == ESRCH)
        atomic_compare_exchange_strong(&shared->lane_users[number], &id, LANE_ABANDONED);
}

static bool is_timed(const Shared *shared) {
    return shared->mode == WATCH_RECORD && shared->window == WINDOW_OPEN && !shared->is_deep;
}

void sample_threads(Shared *shared) {
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t period_ns = shared->sampled_at_ns ? now_ns - shared->sampled_at_ns : 0;
    shared->sampled_at_ns = now_ns;
    for (uint32_t number = 1; number <= shared->lane_count; number++) {
        int32_t id = shared->lane_users[number];
        if (id > 0 && !shared->lanes[number].is_hidden)
            sample_thread(shared, number, id);
        if (id > 0 && !shared->lanes[number].is_hidden && is_timed(shared))
            sample_blocking(shared, &shared->lanes[number], id, period_ns);
    }
}

/* Outside a recording, the only need is to free the lanes of dead threads before they run out. */
double sample_now_and_then(Shared *shared, double elapsed_ns) {
    bool is_recording = is_timed(shared);
    uint64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (is_recording || shared->lane_count > MOST_LANES / 8)
        sample_threads(shared);
    double spent_ns = (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - began);
    double wait_ns = is_recording
                         ? fmin(fmax(SHARE_LOST * elapsed_ns, SHORTEST_WAIT_NS), LONGEST_WAIT_NS)
                         : LONGEST_WAIT_NS;
    return fmax(wait_ns, spent_ns / SHARE_SPENT);
}

static double cpu_ns_of_process(pid_t process) {
    double ticks = process_stat_field(process, CHILDRENS_USER_TICKS) +
                   process_stat_field(process, CHILDRENS_SYSTEM_TICKS);
    clockid_t clock;
    double own_ns = clock_getcpuclockid(process, &clock) == 0 ? (double)clock_ns(clock) : 0;
    return own_ns + ticks * 1e9 / (double)sysconf(_SC_CLK_TCK);
}

NumberMap living_processes(const Shared *shared, pid_t command) {
    NumberMap processes = {0};
    if (command)
        number_map_add(&processes, (uint64_t)command);
    for (uint32_t number = 1; number <= shared->lane_count; number++)
        if (shared->lane_users[number] > 0 && !shared->lanes[number].is_hidden)
            number_map_add(&processes, (uint64_t)shared->lanes[number].process);
    return processes;
}

double cpu_ns_of_living(const Shared *shared, pid_t command, uint32_t *process_count) {
    NumberMap processes = living_processes(shared, command);
    double cpu_ns = 0;
    *process_count = 0;
    for (size_t i = 0; i < processes.keys.count; i++) {
        pid_t process = (pid_t)processes.keys.items[i];
        cpu_ns += cpu_ns_of_process(process);
        *process_count += process_stat_field(process, MAPPED_BYTES) > 0; /* a zombie has none */
    }
    number_map_free(&processes);
    return cpu_ns;
}
