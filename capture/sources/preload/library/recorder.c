#include "capture/sources/preload/library/recorder.h"

#include <string.h>
#include <sys/mman.h>

#include "capture/sources/preload/library/parking.h"
#include "capture/sources/preload/library/tracer.h"
#include "capture/sources/preload/library/words.h"

enum { PAGE_EVENTS = SMALLEST_PAGE_BYTES / sizeof(LogEntry) };

/* The full one is unmapped, so that it adds nothing to the program's size, or to the cost of its
 * exit. */
static bool add_chunk(Lane *lane) {
    uint32_t number = shared_claim_chunk(shared);
    if (number == 0) {
        shared_overflow(shared);
        return false;
    }
    *(lane->chunk ? &shared->chunks[lane->chunk].next : &lane->first_chunk) = number;
    if (lane->chunk)
        madvise(&shared->chunks[lane->chunk], sizeof(Chunk), MADV_DONTNEED);
    lane->chunk = number;
    return true;
}

/* Page faults must not be taken for work, and nor must fetching the lines of a chunk that smpsim
 * has read on another CPU. So the room is written ahead: a page for a thread with few events so
 * far, and else the rest of the chunk. One call maps that more cheaply, but needs Linux 5.14. */
static bool make_room(Lane *lane) {
    size_t used = lane->event_count % CHUNK_EVENTS;
    if (used == 0 && !add_chunk(lane))
        return false;
    LogEntry *events = shared->chunks[lane->chunk].events;
    size_t first = used / PAGE_EVENTS * PAGE_EVENTS;
    bool is_busy = lane->event_count - lane->first_event >= PAGE_EVENTS;
    size_t end = is_busy || first + PAGE_EVENTS > CHUNK_EVENTS ? CHUNK_EVENTS : first + PAGE_EVENTS;
    if (is_busy)
        madvise(events + first, (end - first) * sizeof(LogEntry), MADV_POPULATE_WRITE);
    memset(events + used, 0, (end - used) * sizeof(LogEntry));
    lane->next = events + used;
    lane->end = events + end;
    return true;
}

static void append(Lane *lane, LogEntry event) {
    if (lane->next >= lane->end && !make_room(lane))
        return;
    *lane->next++ = event;
    lane->event_count++;
}

static void append_after_work(Lane *lane, LogEntry event, uint64_t work) {
    if (lane->logged_thread != lane->thread)
        append(lane, (LogEntry){.object = lane->thread, lane->image, .type = LOG_THREAD});
    lane->logged_thread = lane->thread;
    for (; work > UINT32_MAX; work -= UINT32_MAX)
        append(lane, (LogEntry){.work = UINT32_MAX, .type = EVENT_WORK});
    event.work = (uint32_t)work;
    append(lane, event);
}

/* Work that is owed, since too much was taken off for pauses, comes off the next event's. */
static void log_event(Lane *lane, LogEntry event) {
    int64_t work = lane->clock.work;
    lane->clock.work = work < 0 ? work : 0;
    append_after_work(lane, event, work > 0 ? (uint64_t)work : 0);
}

void recorder_take_over(Lane *lane, bool was_abandoned) {
    lane->next = lane->end = NULL;
    if (was_abandoned && shared->mode == WATCH_RECORD && is_window_open() && !shared->is_deep)
        append_after_work(lane, (LogEntry){.type = EVENT_WORK},
                          lane_unlogged_work(lane, shared->ns_per_tick));
    lane->end = NULL; /* so that the new thread's first event starts its clock */
    lane->first_event = lane->event_count;
    lane->clock = (ThreadClock){0};
    lane->sample = 0;
    lane->blocked_samples = lane->futex_samples = lane->lock_samples = 0;
    lane->fault_samples = lane->disk_samples = 0;
    lane->spin = (SpinState){0};
    lane->following.sample = 0;
    lane->yields = (YieldState){0};
    lane->clock_watch = (ClockWatch){0};
    lane->team = (TeamMember){0};
    lane->is_awaiting_lock = false;
    lane->signal_count = 0;
    lane->unlogged_wait_ns = 0;
    lane->is_in_known_call = false;
    lane->open_request = 0;
    lane->call_flags = 0;
}

static void set_aside(Lane *lane, int64_t ticks) {
    lane->set_aside_ns += (uint64_t)((double)ticks * shared->ns_per_tick);
}

/* What some blocking was for. smpsim samples blocked threads from outside. Blocking that was too
 * short to be sampled goes by the thread's earlier samples; with none of those, a lock's holder was
 * probably preempted. But if the thread has read from the disk, only fresh samples count, and a
 * page fault is a read. Having written says nothing, since few writes wait for the disk. */
static BlockingSamples causes_of_blocking(Lane *lane, bool has_read_disk) {
    BlockingSamples all = {lane->blocked_samples, lane->futex_samples, lane->lock_samples,
                           lane->fault_samples, lane->disk_samples};
    BlockingSamples *used = &lane->clock.used_samples;
    BlockingSamples fresh = {all.blocked - used->blocked, all.on_futex - used->on_futex,
                             all.on_lock - used->on_lock, all.in_fault - used->in_fault,
                             all.on_disk - used->on_disk};
    *used = all;
    lane->unlogged_wait_ns = 0;
    if (has_read_disk)
        return (BlockingSamples){fresh.blocked > 0 ? fresh.blocked : 1, fresh.on_futex,
                                 .on_lock = fresh.on_lock};
    if (all.blocked == 0)
        return (BlockingSamples){1, shared->has_hidden_sleeps,
                                 .on_lock = !shared->has_hidden_sleeps};
    return fresh.blocked > 0 ? fresh : all;
}

/* Who waited for a lock of glibc's or the kernel's is an accident, and samples weigh those. */
static void log_blocking(Lane *lane, Elapsed elapsed) {
    BlockingSamples causes = lane->is_in_known_call
                                 ? (BlockingSamples){.blocked = 1}
                                 : causes_of_blocking(lane, elapsed.has_read_disk);
    double each_ns = elapsed.blocked_ns / causes.blocked;
    double others = (double)causes.blocked - causes.on_futex - causes.on_lock - causes.in_fault;
    uint8_t flags = elapsed.has_read_disk ? FLAG_ON_DISK | FLAG_READS_DISK
                    : causes.on_disk > 0  ? FLAG_ON_DISK
                                          : lane->call_flags;
    flags |= flags == FLAG_ON_DISK && elapsed.was_crowded ? FLAG_CROWDED : 0;
    if (causes.on_futex > 0)
        log_event(lane, (LogEntry){.detail = whole_microseconds(each_ns * causes.on_futex),
                                   .type = EVENT_UNSEEN_WAIT});
    if (others > 0)
        log_event(lane, (LogEntry){.detail = whole_microseconds(each_ns * others),
                                   .type = EVENT_BLOCKED,
                                   .flags = flags});
}

/* Work alone gives an event's time for as long as the thread does nothing else. */
static void log_tick(Lane *lane, uint64_t tick) {
    append_after_work(lane,
                      (LogEntry){0, (uint32_t)(tick >> 32), (uint32_t)tick, .type = LOG_CLOCK}, 0);
}

static void log_clock(Lane *lane, int64_t unlogged_work) {
    log_tick(lane, lane->clock.mark - (uint64_t)unlogged_work);
}

void recorder_log_at(LogEntry event, uint64_t tick) {
    Lane *lane = this_thread.lane;
    log_tick(lane, tick - (uint64_t)(lane->clock.work > 0 ? lane->clock.work : 0));
    log_event(lane, event);
}

void recorder_log_sample(uint32_t sample) {
    int64_t work = this_thread.lane->clock.work;
    uint32_t microseconds = work > 0 ? whole_microseconds((double)work * shared->ns_per_tick) : 0;
    append_after_work(this_thread.lane, (LogEntry){0, sample, microseconds, .type = LOG_SAMPLE}, 0);
}

void recorder_take_off(double work_ns) {
    int64_t ticks = (int64_t)(work_ns / shared->ns_per_tick);
    this_thread.lane->clock.work -= ticks;
    set_aside(this_thread.lane, ticks);
}

static void log_owed_signals(Lane *lane) {
    for (uint32_t i = 0; i < lane->signal_count && i < MOST_OWED_SIGNALS; i++)
        recorder_log_at((LogEntry){0, lane->signals[i].word, .type = EVENT_BROADCAST},
                        lane->signals[i].tick);
    lane->signal_count = 0;
}

static void log_identity(Lane *lane) {
    log_clock(lane, lane->clock.work);
    log_event(lane,
              (LogEntry){0, lane->routine_site, (uint32_t)this_thread.id, .type = LOG_IDENTITY});
}

/* Shares out the time since the mark, and leaves the thread paused. Returns any blocking that was
 * in a pause. */
static double settle(Lane *lane, bool keeps_blocking) {
    ThreadClock *clock = &lane->clock;
    if (!clock->is_running) {
        clock_start(lane, thread_cpu_ns());
        clock->is_paused = true;
        log_identity(lane);
        return 0;
    }
    bool was_paused = clock->is_paused;
    /* Reading the clock invites preemption, and the recording may end before the thread is back. */
    if (!was_paused)
        clock->counted_to_ns = clock_cpu_ns_at(clock, clock->mark, shared->ns_per_tick);
    clock->is_paused = true;
    Elapsed elapsed = clock_advance(lane);
    clock->counted_to_ns = 0;
    if (was_paused) {
        int64_t work = clock->is_waiting && !lane->team.is_idle
                           ? elapsed.ticks - (int64_t)(MOST_CPU_NS_IN_WAIT / shared->ns_per_tick)
                           : 0;
        work = work > 0 ? work : 0;
        clock->is_waiting = false;
        clock->work += work;
        set_aside(lane, elapsed.ticks - work);
        return elapsed.blocked_ns;
    }
    clock->work += elapsed.ticks;
    if (elapsed.blocked_ns > 0 && keeps_blocking && !lane->is_awaiting_lock)
        log_blocking(lane, elapsed);
    return 0;
}

static double end_pause(Lane *lane) {
    lane->clock.is_paused = true; /* a signal handler's calls may have ended it early */
    double blocked_ns = settle(lane, false);
    if (lane->next < lane->end) /* else the next event takes the slow way */
        log_clock(lane, lane->clock.work);
    lane->clock.is_paused = false;
    return blocked_ns;
}

void recorder_begin_thread(Lane *lane, uint64_t base_ns, uint64_t cpu_ns) {
    lane->clock.base_ns = base_ns;
    if (shared->is_deep)
        tracer_begin_thread(lane);
    if (shared->is_deep || !is_window_open())
        return;
    clock_start(lane, cpu_ns);
    lane->clock.is_paused = true;
    log_identity(lane);
}

void recorder_end_thread(Lane *lane) {
    if (shared->is_deep)
        tracer_end_thread();
    if (!lane->clock.is_running)
        return;
    clock_stop(&lane->clock);
    if (is_window_open()) /* all since its last event was the library's */
        end_pause(lane);
}

void recorder_emit_slowly(LogEntry event) {
    if (shared->is_deep) {
        tracer_emit(event);
        return;
    }
    int error_number = errno;
    Lane *lane = this_thread.lane;
    settle(lane, true);
    log_owed_signals(lane);
    log_clock(lane, lane->clock.work > 0 ? lane->clock.work : 0);
    log_event(lane, event);
    end_pause(lane);
    errno = error_number;
}

void recorder_begin_pause(void) {
    settle(this_thread.lane, true);
    words_notice_changes();
}

void recorder_log_changes(void) {
    log_owed_signals(this_thread.lane);
}

void recorder_pause(void) {
    if (!is_recording())
        return;
    Busy busy = busy_begin();
    if (shared->is_deep) {
        this_thread.lane->clock.is_paused = true;
    } else {
        recorder_begin_pause();
        recorder_log_changes();
    }
    busy_end(busy);
}

/* Ways there differ in their depth. */
void recorder_note_landmark(void) {
    const void *frame = __builtin_frame_address(0);
    static uint8_t is_noted[512];
    uint64_t depth = (uintptr_t)__builtin_thread_pointer() - (uintptr_t)frame;
    uint8_t *noted = &is_noted[scramble(depth) % sizeof is_noted];
    if (*noted || !is_recording() || !is_ticking())
        return;
    *noted = true;
    ticks_stop_here(STOP_AT_WAIT);
}

void recorder_pause_to_wait(void) {
    recorder_note_landmark();
    recorder_pause();
    before_blocking();
    if (is_recording())
        this_thread.lane->clock.is_waiting = true;
}

static uint32_t resume_under_tracer(Lane *lane) {
    uint32_t microseconds = whole_microseconds((double)lane->paused_ns);
    lane->paused_ns = 0;
    lane->clock.is_paused = lane->clock.is_waiting = false;
    return microseconds;
}

uint32_t recorder_resume(void) {
    if (!is_recording())
        return 0;
    if (shared->is_deep)
        return resume_under_tracer(this_thread.lane);
    Busy busy = busy_begin();
    Lane *lane = this_thread.lane;
    lane->clock.work -= shared->pause_cost;
    set_aside(lane, shared->pause_cost);
    parking_resume(lane->clock.is_waiting);
    double blocked_ns = end_pause(lane);
    parking_set_fine_tick();
    busy_end(busy);
    return whole_microseconds(blocked_ns);
}

void recorder_forgive_blocking(void) {
    if (!is_recording() || shared->is_deep)
        return;
    Busy busy = busy_begin();
    settle(this_thread.lane, false);
    log_owed_signals(this_thread.lane);
    end_pause(this_thread.lane);
    busy_end(busy);
}
