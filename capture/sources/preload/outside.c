#include "capture/sources/preload/outside.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <unistd.h>

#include "capture/launch/kernel_files.h"
#include "capture/sources/preload/blocking.h"

/* Samples come so often that a kill loses this share of the work, and take this share of a CPU. */
static const double SHARE_LOST = 0.02, SHARE_SPENT = 0.05;
static const double SHORTEST_WAIT_NS = 1e6, LONGEST_WAIT_NS = 1e8;

/* Fields of /proc/PID/stat. */
enum { CHILDRENS_USER_TICKS = 16, CHILDRENS_SYSTEM_TICKS = 17, MAPPED_BYTES = 23 };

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
    BlockingRound round = {shared, .period_ns = period_ns};
    for (uint32_t number = 1; number <= shared->lane_count; number++) {
        int32_t id = shared->lane_users[number];
        if (id > 0 && !shared->lanes[number].is_hidden)
            sample_thread(shared, number, id);
        if (id > 0 && !shared->lanes[number].is_hidden && is_timed(shared))
            sample_blocking(&round, &shared->lanes[number], id);
    }
    end_blocking_round(&round);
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
