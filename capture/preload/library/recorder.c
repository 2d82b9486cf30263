#include "capture/preload/library/recorder.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

PER_THREAD Recorder recorder;

static const uint32_t NEVER_CHANGES;
static pthread_key_t thread_end;

/* A hypervisor can take the CPU away without a context switch, so long gaps are always checked. */
enum {
    LONGEST_GAP_NS = 3000,
    LONGEST_WATCHED_GAP_NS = 200000,
    LEAST_BLOCK_NS = 2000,
    LONGEST_CHECK_NS = 300000
};

/* How long the thread has been runnable without a CPU; 0 if the kernel does not say. These are raw
 * system calls, because the library's own could cancel the thread. */
static uint64_t read_queued_ns(void) {
    char text[96] = {0};
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    syscall(SYS_read, file, text, sizeof text - 1);
    syscall(SYS_close, file);
    return strtoull(text + strcspn(text, " "), NULL, 10);
}

static uint64_t count_sleeps(void) {
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) == 0 ? (uint64_t)usage.ru_nvcsw : 0;
}

typedef struct {
    double total_ns, blocked_ns;
} Absence;

/* How long the thread was off the CPU between the last check and `now`. Apart from blocking, that
 * is preemption and waiting for its turn, which another machine would not repeat. */
static Absence absence_until(uint64_t now) {
    Absence absence = {.total_ns = (double)(now - recorder.checked_at) * shared->ns_per_tick -
                                   (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - recorder.cpu_ns)};
    if (absence.total_ns < LEAST_BLOCK_NS)
        return (Absence){0};
    if (count_sleeps() != recorder.sleeps)
        absence.blocked_ns = absence.total_ns - (double)(read_queued_ns() - recorder.queued_ns);
    return absence;
}

static bool is_undisturbed_since(uint64_t began) {
    return *recorder.switches == recorder.seen_switches &&
           (double)(clock_ticks() - began) * shared->ns_per_tick < LONGEST_CHECK_NS;
}

/* System calls are where threads get preempted, so this repeats until it has run in one piece. */
static void check(bool was_absent) {
    for (int attempt = 0; attempt < 3; attempt++, was_absent = true) {
        recorder.seen_switches = *recorder.switches;
        uint64_t began = clock_ticks();
        if (was_absent) {
            recorder.queued_ns = read_queued_ns();
            recorder.sleeps = count_sleeps();
        }
        recorder.cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        recorder.checked_at = clock_ticks();
        if (is_undisturbed_since(began))
            return;
    }
}

static void begin_work(void) {
    recorder.longest_gap =
        (uint64_t)((recorder.perf_page ? LONGEST_WATCHED_GAP_NS : LONGEST_GAP_NS) /
                   shared->ns_per_tick);
    recorder.work_began = clock_ticks();
}

static bool may_have_been_absent(uint64_t now) {
    return now - recorder.work_began >= recorder.longest_gap ||
           *recorder.switches != recorder.seen_switches;
}

void recorder_resume(void) {
    if (!shared->is_recording)
        return;
    Busy busy = busy_begin();
    if (may_have_been_absent(clock_ticks()))
        check(true);
    begin_work();
    busy_end(busy);
}

/* If the thread may have been absent meanwhile, the next check takes that out, and must do so
 * alone. */
void recorder_leave_out(uint64_t began) {
    if (recorder.log && is_undisturbed_since(began))
        recorder.work_began += clock_ticks() - began;
}

/* Page faults must not be taken for work. One call is cheaper, but needs Linux 5.14. */
static void fault_in(Chunk *chunk) {
    if (madvise(chunk, sizeof *chunk, MADV_POPULATE_WRITE) != 0)
        for (size_t i = 0; i < CHUNK_EVENTS; i += 128)
            ((volatile Event *)chunk->events)[i].work = 0;
}

/* Once memory is full, the recording ends for all threads alike. */
static bool add_chunk(void) {
    uint32_t number = recorder.log == shared->logs
                          ? 0
                          : shared_claim(&shared->chunk_count, shared->chunk_capacity);
    if (number == 0) {
        shared->lost_events++;
        shared->is_recording = false;
        return false;
    }
    Chunk *chunk = &shared->chunks[number];
    fault_in(chunk);
    *(recorder.chunk ? &shared->chunks[recorder.chunk].next : &recorder.log->first_chunk) = number;
    recorder.chunk = number;
    recorder.next = chunk->events;
    recorder.end = chunk->events + CHUNK_EVENTS;
    return true;
}

static void append(Event event) {
    if (recorder.next < recorder.end || add_chunk())
        recorder_append(event);
}

void recorder_emit_slowly(Event event) {
    Busy busy = busy_begin();
    uint64_t now = clock_ticks();
    uint64_t gap = now - recorder.work_began;
    bool is_known = recorder.longest_gap > 0;
    bool is_in_doubt = may_have_been_absent(now);
    Absence absence = is_in_doubt ? absence_until(now) : (Absence){0};
    double work = is_known ? (double)(int64_t)gap - absence.total_ns / shared->ns_per_tick : 0;
    uint64_t left = work > 0 ? (uint64_t)work : 0;
    for (; left > UINT32_MAX; left -= UINT32_MAX)
        append((Event){.work = UINT32_MAX, .type = EVENT_WORK});
    if (is_known && absence.blocked_ns >= LEAST_BLOCK_NS)
        append((Event){.detail = whole_microseconds(absence.blocked_ns), .type = EVENT_BLOCKED});
    event.work = (uint32_t)left;
    append(event);
    if (is_in_doubt || !is_undisturbed_since(now))
        check(!is_in_doubt || absence.total_ns > 0);
    begin_work();
    busy_end(busy);
}

static void watch_for_switches(void) {
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof event,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    int file = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (file < 0)
        return;
    struct perf_event_mmap_page *page =
        mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, file, 0);
    syscall(SYS_close, file);
    if (page == MAP_FAILED)
        return;
    recorder.perf_page = page;
    recorder.switches = &page->lock;
}

static void end_thread(void *unused) {
    (void)unused;
    recorder_emit(EVENT_WORK, 0, 0, 0);
    void *page = recorder.perf_page;
    recorder.switches = &NEVER_CHANGES;
    recorder.perf_page = NULL;
    if (page)
        munmap(page, (size_t)getpagesize());
}

static uint32_t new_log(uint32_t parent) {
    uint32_t number = shared_claim(&shared->log_count, MOST_LOGS);
    shared->logs[number].parent = parent;
    shared->logs[number].parent_events = shared->logs[parent].event_count;
    return number;
}

uint32_t recorder_prepare_child(void) {
    recorder_emit(EVENT_WORK, 0, 0, 0);
    return new_log((uint32_t)(recorder.log - shared->logs));
}

uint32_t recorder_log_of_process(int process) {
    uint32_t number = shared->log_count;
    while (number > 0 && shared->logs[number].thread_id != process)
        number--;
    return number;
}

void recorder_begin_thread(uint32_t log) {
    recorder = (Recorder){.log = &shared->logs[log ? log : new_log(0)], .switches = &NEVER_CHANGES};
    recorder.log->thread_id = thread_id;
    strncpy(recorder.log->program, program_invocation_short_name, sizeof recorder.log->program - 1);
    pthread_setspecific(thread_end, &recorder);
    if (shared->uses_perf_events)
        watch_for_switches();
    bool is_recording = shared->is_recording;
    if (is_recording) /* even if it only execs, it links its successor to its parent */
        append((Event){.type = EVENT_WORK});
    check(true);
    if (is_recording)
        begin_work();
}

/* A program follows the one that it replaced, or else its parent, whose vfork runs no handlers. */
void recorder_begin_process(void) {
    pthread_key_create(&thread_end, end_thread);
    uint32_t replaced = recorder_log_of_process(getpid());
    recorder_begin_thread(new_log(replaced ? replaced : recorder_log_of_process(getppid())));
}

static int compare_work(const void *a, const void *b) {
    uint32_t left = *(const uint32_t *)a;
    uint32_t right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

/* Records bare lock and unlock pairs into a scratch log: all the work that they show is cost. It
 * includes the lock itself, which the simulated machine charges again. */
void recorder_measure_own_cost(void) {
    enum { PAIRS = 64, ROUNDS = 15 };
    static pthread_mutex_t probe = PTHREAD_MUTEX_INITIALIZER;
    static Event events[2 * PAIRS];
    static Log scratch;
    if (shared->event_cost > 0)
        return;
    shared->is_recording = true;
    Recorder saved = recorder;
    uint32_t sums[ROUNDS] = {0};
    for (size_t round = 0; round < ROUNDS; round++) {
        recorder = (Recorder){events,     events + COUNT_OF(events), &scratch, 0, clock_ticks(),
                              UINT64_MAX, .switches = &NEVER_CHANGES};
        for (size_t i = 0; i < PAIRS; i++) {
            pthread_mutex_lock(&probe);
            pthread_mutex_unlock(&probe);
        }
        for (size_t i = 0; i < COUNT_OF(events); i++)
            sums[round] += events[i].work;
    }
    qsort(sums, ROUNDS, sizeof *sums, compare_work);
    shared->event_cost = sums[ROUNDS / 2] / (2 * PAIRS);
    recorder = saved;
    shared->is_recording = !shared->is_delayed;
    recorder_resume();
}
