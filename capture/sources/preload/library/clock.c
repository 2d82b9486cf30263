#include "capture/sources/preload/library/clock.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/mman.h>

#include "capture/sources/preload/library/descriptors.h"

/* A hypervisor can take the CPU away without a context switch, so long gaps are always checked. */
enum {
    LONGEST_GAP_NS = 3000,
    LONGEST_WATCHED_GAP_NS = 200000,
    LEAST_ABSENCE_NS = 2000,
    LONGEST_CHECK_NS = 300000,
    CHECKS_WORTH_A_PERF_EVENT = 64,
};

static const uint32_t NEVER_CHANGES;

/* How long the thread has been runnable without a CPU; 0 if the kernel does not say. */
static uint64_t read_queued_ns(void) {
    char text[64] = {0};
    long file = RAW_CALL(openat, AT_FDCWD, "/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    RAW_CALL(read, file, text, sizeof text - 1);
    RAW_CALL(close, file);
    const char *digit = text;
    while (*digit && *digit++ != ' ')
        continue;
    uint64_t ns = 0;
    for (; *digit >= '0' && *digit <= '9'; digit++)
        ns = 10 * ns + (uint64_t)(*digit - '0');
    return ns;
}

__attribute__((noinline)) static void count_sleeps(ThreadClock *clock) {
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    clock->sleeps = (uint64_t)usage.ru_nvcsw;
    clock->disk_reads = (uint64_t)(usage.ru_inblock + usage.ru_majflt);
}

__attribute__((noinline)) static void watch_for_switches(ThreadClock *clock) {
    static const struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                                 .size = sizeof event,
                                                 .config = PERF_COUNT_SW_TASK_CLOCK,
                                                 .exclude_kernel = 1,
                                                 .exclude_hv = 1};
    int file = (int)RAW_CALL(perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (file < 0)
        return;
    struct perf_event_mmap_page *page =
        mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, file, 0);
    RAW_CALL(close, file);
    if (page == MAP_FAILED)
        return;
    clock->perf_page = page;
    clock->switches = &page->lock;
    clock->longest_gap = (uint64_t)(LONGEST_WATCHED_GAP_NS / shared->ns_per_tick);
}

/* System calls are where threads get preempted, so this repeats until it has run in one piece. */
static void check(ThreadClock *clock, bool was_absent) {
    if (++clock->checks == CHECKS_WORTH_A_PERF_EVENT && shared->uses_perf_events &&
        !shared->has_sandbox && descriptor_borrow()) {
        watch_for_switches(clock);
        descriptor_return();
        was_absent = true;
    }
    for (int attempt = 0; attempt < 4; attempt++, was_absent = true) {
        clock->seen_switches = *clock->switches;
        uint64_t began = clock_ticks();
        if (was_absent && descriptor_borrow()) {
            clock->queued_ns = read_queued_ns();
            descriptor_return();
        }
        if (was_absent)
            count_sleeps(clock);
        clock->ticked_ns = shared->ticked_ns;
        clock->cpu_ns = thread_cpu_ns();
        clock->mark = clock->checked_at = clock_ticks();
        if (*clock->switches == clock->seen_switches &&
            (double)(clock->mark - began) * shared->ns_per_tick < LONGEST_CHECK_NS)
            return;
    }
}

static void set_aside_since(Lane *lane, double cpu_ns) {
    double own_ns = (double)lane->clock.cpu_ns - cpu_ns;
    lane->set_aside_ns += own_ns > 0 ? (uint64_t)own_ns : 0;
}

void clock_start(Lane *lane, uint64_t cpu_ns) {
    ThreadClock *clock = &lane->clock;
    bool is_base_known = clock->base_ns > 0 || lane->thread > shared->threads_before_window;
    double first_work_ns =
        is_base_known && cpu_ns > clock->base_ns ? (double)(cpu_ns - clock->base_ns) : 0;
    clock->switches = &NEVER_CHANGES;
    clock->longest_gap = (uint64_t)(LONGEST_GAP_NS / shared->ns_per_tick);
    check(clock, true);
    set_aside_since(lane, (double)cpu_ns);
    clock->work = (int64_t)(first_work_ns / shared->ns_per_tick);
    clock->is_running = true;
}

/* Time off the CPU is blocking, or else preemption and waiting for a turn, which another machine
 * would not repeat. The last is read after `now`, so any error makes the blocking shorter. */
Elapsed clock_advance(Lane *lane) {
    ThreadClock *clock = &lane->clock;
    uint64_t now = clock_ticks();
    Elapsed elapsed = {.ticks = (int64_t)(now - clock->mark)};
    if (clock_is_sure(clock, now)) {
        clock->mark = now;
        return elapsed;
    }
    double cpu_ns_at_mark = clock_cpu_ns_at(clock, clock->mark, shared->ns_per_tick);
    double absent_ns = clock_cpu_ns_at(clock, now, shared->ns_per_tick) - (double)thread_cpu_ns();
    bool was_absent = absent_ns >= LEAST_ABSENCE_NS;
    if (was_absent)
        elapsed.ticks -= (int64_t)(absent_ns / shared->ns_per_tick);
    elapsed.ticks = elapsed.ticks > 0 ? elapsed.ticks : 0;

    uint64_t queued_ns = clock->queued_ns;
    uint64_t sleeps = clock->sleeps;
    uint64_t disk_reads = clock->disk_reads;
    if (was_absent)
        count_sleeps(clock);
    bool has_slept = clock->sleeps != sleeps;
    elapsed.was_crowded = (double)(shared->ticked_ns - clock->ticked_ns) > absent_ns / 2;
    elapsed.has_read_disk = clock->disk_reads != disk_reads;
    check(clock, was_absent || (double)(clock_ticks() - now) * shared->ns_per_tick >=
                                   LONGEST_CHECK_NS / 10.0);
    double blocked_ns = absent_ns - ((double)clock->queued_ns - (double)queued_ns);
    if (has_slept && blocked_ns >= LEAST_ABSENCE_NS)
        elapsed.blocked_ns = blocked_ns < absent_ns ? blocked_ns : absent_ns;
    set_aside_since(lane, cpu_ns_at_mark + (double)elapsed.ticks * shared->ns_per_tick);
    return elapsed;
}

void clock_stop(ThreadClock *clock) {
    void *page = clock->perf_page;
    clock->switches = &NEVER_CHANGES;
    clock->perf_page = NULL;
    if (page)
        munmap(page, (size_t)getpagesize());
}
