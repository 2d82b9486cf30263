#include "capture/preload/sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/number_map.h"

/* Samples come so often that a kill loses this share of the work, and take this share of a CPU. */
static const double SHARE_LOST = 0.02, SHARE_SPENT = 0.05;
static const double SHORTEST_WAIT_NS = 1e6, LONGEST_WAIT_NS = 1e8;

static bool read_text(const char *path, char *text, size_t size) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file >= 0 ? read(file, text, size - 1) : 0;
    if (file >= 0)
        close(file);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

/* A thread that sleeps on a futex with no time limit is waiting for another thread. The kernel
 * gives "running", or else the number of the call and its arguments, the fourth being the limit. */
static void sample_blocking(Lane *lane, int32_t id) {
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/task/%d/syscall", lane->process, id);
    if (lane->clock.is_paused || lane->is_in_known_call || !read_text(text, text, sizeof text) ||
        text[0] == 'r' || lane->clock.is_paused)
        return;
    char *next;
    long call = strtol(text, &next, 10);
    uint64_t limit = 0;
    for (int argument = 1; argument <= 4; argument++)
        limit = strtoull(next, &next, 16);
    lane->futex_samples += call == SYS_futex && limit == 0;
    lane->blocked_samples++;
}

static void sample_thread(Shared *shared, uint32_t number, int32_t id) {
    Lane *lane = &shared->lanes[number];
    uint32_t thread = lane->thread;
    int32_t process = lane->process;
    char text[96];
    snprintf(text, sizeof text, "/proc/%d/task/%d/schedstat", process, id);
    bool is_read = !lane->is_in_exec && read_text(text, text, sizeof text);
    if (is_read && !lane->is_in_exec && shared->lane_users[number] == id)
        lane_store_sample(lane, thread, strtoull(text, NULL, 10));
    else if (!is_read && tgkill(process, id, 0) != 0 && errno == ESRCH)
        atomic_compare_exchange_strong(&shared->lane_users[number], &id, LANE_ABANDONED);
}

void sample_threads(Shared *shared) {
    for (uint32_t number = 1; number <= shared->lane_count; number++) {
        int32_t id = shared->lane_users[number];
        if (id > 0 && !shared->lanes[number].is_hidden)
            sample_thread(shared, number, id);
        if (id > 0 && !shared->lanes[number].is_hidden && shared->mode == WATCH_RECORD)
            sample_blocking(&shared->lanes[number], id);
    }
}

/* Outside a recording, the only need is to free the lanes of dead threads before they run out. */
double sample_now_and_then(Shared *shared, double elapsed_ns) {
    bool is_recording = shared->mode == WATCH_RECORD && shared->window == WINDOW_OPEN;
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
    char text[1024];
    snprintf(text, sizeof text, "/proc/%d/stat", process);
    const char *field = read_text(text, text, sizeof text) ? strrchr(text, ')') : NULL;
    for (int number = 2; field && number < 16; number++) /* to cutime, which cstime follows */
        field = strchr(field + 1, ' ');
    char *next = NULL;
    double ticks = field ? strtod(field, &next) : 0;
    ticks += next ? strtod(next, NULL) : 0;
    clockid_t clock;
    double own_ns = clock_getcpuclockid(process, &clock) == 0 ? (double)clock_ns(clock) : 0;
    return own_ns + ticks * 1e9 / (double)sysconf(_SC_CLK_TCK);
}

double cpu_ns_of_living(const Shared *shared, pid_t command, uint32_t *process_count) {
    NumberMap processes = {0};
    if (command)
        number_map_add(&processes, (uint64_t)command);
    for (uint32_t number = 1; number <= shared->lane_count; number++)
        if (shared->lane_users[number] > 0 && !shared->lanes[number].is_hidden)
            number_map_add(&processes, (uint64_t)shared->lanes[number].process);
    double cpu_ns = 0;
    for (size_t i = 0; i < processes.keys.count; i++)
        cpu_ns += cpu_ns_of_process((pid_t)processes.keys.items[i]);
    *process_count = (uint32_t)processes.keys.count;
    number_map_free(&processes);
    return cpu_ns;
}
