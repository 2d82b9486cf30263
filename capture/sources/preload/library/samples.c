/* What the library does with a thread that has been stopped: it looks for a spin, and at a tick it
 * keeps a sample, with the thread's stack and a burst. */
#include <dlfcn.h>
#include <string.h>

#include "capture/ahead/deadline.h"
#include "capture/sources/preload/library/descriptors.h"
#include "capture/sources/preload/library/following.h"
#include "capture/sources/preload/library/held_locks.h"
#include "capture/sources/preload/library/parking.h"
#include "capture/sources/preload/library/places.h"
#include "capture/sources/preload/library/queues.h"
#include "capture/sources/preload/library/ranges.h"
#include "capture/sources/preload/library/recorder.h"
#include "capture/sources/preload/library/threads.h"

/* Samples and bursts get half as frequent after each so many, so a long run stays small. Bursts
 * come in runs, since it takes those that follow each other to show that a line is shared. */
enum { SAMPLES_TO_HALVE = 4096, BURSTS_TO_HALVE = 384, BURSTS_IN_A_RUN = 128 };

/* Of the program's own time, the most that bursts may take. */
static const double BURSTS_SHARE = 0.2;

/* A regular expression compiles to far less than this, and a language's runtime maps more. */
enum { LEAST_COMPILED_BYTES = 1 << 20, MOST_SPECIAL_RANGES = 64, STACK_BYTES_READ = 32 << 10 };

/* Only the thread that has the lookout uses these. */
static Mapping special_ranges[MOST_SPECIAL_RANGES];
static uint32_t special_count;

static bool note_if_special(const MemoryRange *range, void *unused) {
    (void)unused;
    bool is_shared = range->is_shared && range->is_writable && range->start != (uintptr_t)shared;
    bool is_compiled =
        range->is_anonymous_code && range->end - range->start >= LEAST_COMPILED_BYTES;
    if (is_shared || is_compiled)
        special_ranges[special_count++] =
            (Mapping){range->start, range->end, place_in_file(range, range->start),
                      .sort = is_shared ? MAPS_SHARED : MAPS_COMPILED_CODE};
    return special_count < MOST_SPECIAL_RANGES;
}

static void refresh_special_ranges(void) {
    uint32_t count = process.sample_count++;
    if (((count & (count - 1)) != 0 && count % 256 != 0) || !descriptor_borrow())
        return;
    special_count = 0;
    ranges_visit(note_if_special, NULL);
    descriptor_return();
}

/* Returns whether the address is in one. */
static bool add_mapping(ThreadSample *sample, uint64_t address) {
    struct dl_find_object found;
    if (mapping_in(sample, address))
        return true;
    if (sample->mapping_count == MOST_MAPPINGS)
        return false;
    if (_dl_find_object((void *)address, &found) == 0) { /* NOLINT(performance-no-int-to-ptr) */
        Location start = location_of((uintptr_t)found.dlfo_map_start);
        sample->mappings[sample->mapping_count++] =
            (Mapping){(uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end, start.offset,
                      (uint32_t)start.module, MAPS_MODULE};
        return true;
    }
    for (const Mapping *range = special_ranges; range < special_ranges + special_count; range++)
        if (range->start <= address && address < range->end) {
            sample->mappings[sample->mapping_count++] = *range;
            break;
        }
    return false;
}

/* smpsim follows the frames later. An unwinder here could crash on code whose tables are wrong. */
static void add_stack(ThreadSample *sample, const Registers *registers) {
    uint64_t words[SMALLEST_PAGE_BYTES / 8];
    uint64_t first = sample->stack_pointer / 8 * 8;
    uint64_t length = registers->thread_base - first;
    uint64_t end = first + (length < STACK_BYTES_READ ? length : STACK_BYTES_READ);
    for (uint64_t at = first, bytes; at < end; at += bytes) {
        bytes = SMALLEST_PAGE_BYTES - at % SMALLEST_PAGE_BYTES;
        if (!read_own_memory(at, words, bytes))
            return;
        for (size_t i = 0; i < bytes / 8 && sample->stack_count < MOST_STACK_WORDS; i++)
            if (words[i] - at < STACK_BYTES_READ ||
                (words[i] >= SMALLEST_PAGE_BYTES && add_mapping(sample, words[i])))
                sample->stack[sample->stack_count++] = (StackWord){at + 8 * i, words[i]};
    }
}

static bool is_due_a_burst(const ThreadSample *sample) {
    uint32_t sparsity = 1U << shared->burst_count / BURSTS_TO_HALVE % 32;
    return shared->mode == WATCH_RECORD && sample->user_ns > 0 && !sample->is_spinning &&
           (uint32_t)(sample - shared->samples) / BURSTS_IN_A_RUN % sparsity == 0 &&
           shared->burst_credit_ns > 0 && shared->access_count + 2 * MOST_ACCESSES < ACCESS_ROOM;
}

static void add_burst(ThreadSample *sample, Lookout *lookout) {
    Burst *burst = lookout->burst;
    uint64_t began_ns = thread_cpu_ns();
    burst_run(burst, lookout->copy);
    uint32_t first = atomic_fetch_add(&shared->access_count, burst->access_count);
    if (first + burst->access_count > ACCESS_ROOM)
        return;
    memcpy(shared->accesses + first, burst->accesses, burst->access_count * sizeof(SampledAccess));
    sample->first_access = first;
    sample->access_count = burst->access_count;
    sample->burst_ns = burst->ns;
    sample->next_call = burst->next_call;
    for (uint32_t i = 0; i < burst->access_count; i++) {
        add_mapping(sample, burst->accesses[i].pc);
        add_mapping(sample, burst->accesses[i].address);
        if (burst->accesses[i].caller)
            add_mapping(sample, burst->accesses[i].caller);
    }
    Touch take = burst->open_take;
    if (take.size > 0 && (take.before == 0 || take.after == 0))
        shared_watch_lock(shared, (LockWord){take.address, process.image, take.size,
                                             .is_free_at_zero = take.before == 0});
    shared->burst_count++;
    following_begin((uint32_t)(sample - shared->samples), burst);
    shared->burst_credit_ns -= (int64_t)(thread_cpu_ns() - began_ns);
}

/* What the kernel's own ticks have charged the thread since the last call. */
static TickTimes take_tick_times(Lane *lane) {
    TickTimes now = thread_tick_times();
    TickTimes passed = {now.user_ns - lane->tick_times.user_ns,
                        now.kernel_ns - lane->tick_times.kernel_ns};
    lane->tick_times = now;
    return passed;
}

/* NULL if there is no room. */
static ThreadSample *new_sample(const Registers *registers) {
    uint32_t number = shared_claim(&shared->sample_count, MOST_SAMPLES);
    if (!number)
        return NULL;
    ThreadSample *sample = &shared->samples[number];
    sample->pc = registers->pc;
    sample->stack_pointer = registers->general[SP];
    sample->frame_pointer = registers->general[BP];
    sample->process = process.image;
    return sample;
}

/* NULL if this one is left out. Those that are kept stand for the others too. */
static ThreadSample *begin_sample(Lane *lane, const Registers *registers, TickTimes times) {
    uint32_t sparsity = 1U << shared->sample_count / SAMPLES_TO_HALVE;
    if (times.user_ns + times.kernel_ns == 0 || scramble(clock_ticks()) % sparsity != 0)
        return NULL;
    ThreadSample *sample = new_sample(registers);
    if (!sample)
        return NULL;
    uint8_t code[CODE_BEFORE_CALL];
    bool has_code =
        times.kernel_ns > 0 && read_own_memory(registers->pc - sizeof code, code, sizeof code);
    sample->user_ns = (float)(times.user_ns * sparsity);
    sample->call = has_code ? call_ending(code, false) : NO_CALL;
    /* Its fine ticks put a thread in the kernel too. */
    sample->kernel_ns =
        lane->spin.has_spun && sample->call == NO_CALL ? 0 : (float)(times.kernel_ns * sparsity);
    return sample;
}

static void add_landmark(const Registers *registers) {
    enum { MOST_LANDMARKS = 256 };
    ThreadSample *sample = shared->landmark_count++ < MOST_LANDMARKS ? new_sample(registers) : NULL;
    if (!sample)
        return;
    sample->is_landmark = true;
    add_mapping(sample, sample->pc);
    add_stack(sample, registers);
    recorder_log_sample((uint32_t)(sample - shared->samples));
}

static void look_again(const Registers *registers, uint64_t began_ns) {
    Lookout *lookout = lookout_borrow(registers);
    if (!lookout) {
        following_end();
        return;
    }
    following_look(lookout, began_ns);
    lookout_return();
}

/* A thread starts or resumes just after a tick, and like threads do so in the same phase. In a
 * regular program the ticks would then miss all their holds, or hit them all. So each loses a
 * random part of its turn: at first, and for as long as a hidden lock is waited for. */
enum { LONGEST_SHIFT_NS = 400000, THREADS_SHIFTED = 64, SAMPLES_SHIFTED = 128 };

static uint64_t lose_time(uint64_t most_ns) {
    uint64_t began = clock_ticks();
    uint64_t ns = scramble(began) % (most_ns + 1);
    while ((double)(clock_ticks() - began) * shared->ns_per_tick < (double)ns)
        continue;
    return ns;
}

void shift_first_phase(void) {
    if (shared->is_sampled && shared->runs_on_one_cpu && shared->window == WINDOW_OPEN &&
        process.thread_count > 1 && shared->threads_started < THREADS_SHIFTED)
        lose_time(LONGEST_SHIFT_NS / 2);
}

static void shift_phase(const ThreadSample *sample) {
    bool has_waited = false;
    for (const LockWord *lock = shared->watched_locks; lock < shared->watched_locks + WATCHED_LOCKS;
         lock++)
        has_waited |= lock->image == process.image && lock->was_waited_for;
    uint64_t most_ns = (uint64_t)sample->user_ns / 10;
    most_ns = most_ns < LONGEST_SHIFT_NS ? most_ns : LONGEST_SHIFT_NS;
    if (has_waited || (process.thread_count > 2 && shared->sample_count < SAMPLES_SHIFTED))
        shared->burst_credit_ns -= (int64_t)lose_time(most_ns);
}

static void finish_sample(ThreadSample *sample, Lookout *lookout, const Registers *registers) {
    if (lookout)
        refresh_special_ranges();
    add_mapping(sample, sample->pc);
    add_stack(sample, registers);
    add_held_locks(sample);
    for (uint32_t i = 0; i < sample->held_count; i++)
        add_mapping(sample, sample->held[i].address);
    shared->burst_credit_ns += (int64_t)(BURSTS_SHARE * (sample->user_ns + sample->kernel_ns));
    if (lookout && is_due_a_burst(sample))
        add_burst(sample, lookout);
    shift_phase(sample);
}

/* For a run that is only timed. */
static void sample_unrecorded(Lane *lane, const Registers *registers) {
    ThreadSample *sample = begin_sample(lane, registers, take_tick_times(lane));
    Lookout *lookout = sample ? lookout_borrow(registers) : NULL;
    if (!lookout)
        return;
    Spin spin;
    find_spin(lookout->copy, &spin);
    sample->is_spinning = spin.verdict == SPIN_SURELY;
    add_mapping(sample, sample->pc);
    lookout_return();
}

static void look_for_deadline(Lane *lane, const Registers *registers) {
    Lookout *lookout = lookout_borrow(registers);
    if (!lookout)
        return;
    enum { MOST_NS_OFF_CPU = 500000 }; /* the clock that it searches by runs on meanwhile */
    uint64_t cpu_ns = thread_cpu_ns();
    uint64_t began = clock_ticks();
    Deadline deadline = find_deadline(lookout->copy);
    lane->clock_watch.looked_at = clock_ticks();
    double ns = (double)(lane->clock_watch.looked_at - began) * shared->ns_per_tick;
    bool was_displaced = ns > (double)(thread_cpu_ns() - cpu_ns + MOST_NS_OFF_CPU);
    lane->clock_watch.ahead_ns = was_displaced ? 0 : deadline.ahead_ns;
    lane->clock_watch.branch_ahead = (uint32_t)deadline.branch;
    lookout_return();
}

/* A thread in a wrapper, or just back from the kernel, is not at a place to log a wait. */
static bool can_look(const SpinStop *stop, Lookout *lookout) {
    uint64_t pc = stop->registers->pc;
    if (!lookout || this_thread.lane->is_in_known_call)
        return false;
    return stop->caller ? copy_run_to(lookout->copy, stop->caller)
                        : pc < lookout->burst->own_code_start || pc >= lookout->burst->own_code_end;
}

/* A loop that yields, and has no word to park on, is left to the yield's own wrapper. */
static bool look_for_spin(SpinStop *stop, Lookout *lookout, bool may_have_ended) {
    find_spin(lookout->copy, &stop->spin);
    if (stop->spin.yields && stop->spin.word_count == 0)
        return false;
    if (!shared->runs_on_one_cpu)
        return stop->spin.verdict == SPIN_SURELY;
    if (stop->spin.verdict == SPIN_NONE && !stop->caller && may_have_ended) {
        find_ended_spin(lookout->copy, &stop->spin);
        stop->has_ended = true;
    }
    stop->is_for_lock =
        stop->spin.verdict != SPIN_NONE && spins_for_lock(lookout->copy, &stop->spin);
    return stop->is_for_lock || parking_is_wait(&stop->spin);
}

static void handle_recorded_stop(Lane *lane, StopCause cause, const Registers *registers,
                                 double work_ns, ThreadSample *sample, bool was_displaced) {
    SpinStop stop = {registers, .caller = cause == STOP_AT_YIELD ? lane->yields.caller : NULL};
    Lookout *lookout = lookout_borrow(registers);
    bool has_looked = can_look(&stop, lookout);
    bool is_waiting = has_looked && look_for_spin(&stop, lookout, was_displaced);
    bool parks = is_waiting && shared->runs_on_one_cpu;
    if (cause == STOP_TICK && !is_waiting)
        shared->work_sample_count++;
    if (!parks || !lane->spin.is_spinning)
        shared->progress++;
    if (sample && !parks) {
        sample->is_spinning = is_waiting;
        finish_sample(sample, lookout, registers);
        recorder_log_sample((uint32_t)(sample - shared->samples));
    }
    if (lookout)
        lookout_return();
    if (cause == STOP_AT_YIELD)
        lane->yields.was_wait = parks && stop.spin.word_count > 0;
    if (parks && (cause != STOP_AT_YIELD || lane->yields.was_wait))
        parking_wait(&stop, work_ns);
    else if (cause != STOP_AT_YIELD && (has_looked || !lane->spin.word))
        parking_note_work(work_ns);
    recorder_log_changes(); /* before it may sleep */
    if (has_looked && !is_waiting && shared->runs_on_one_cpu)
        queues_keep_out(registers);
}

static void stop_recorded(Lane *lane, StopCause cause, const Registers *registers) {
    uint64_t began_ns = lane->following.sample ? thread_cpu_ns() : 0;
    int64_t work_before = lane->clock.work;
    uint64_t sleeps_before = lane->clock.sleeps;
    uint64_t queued_before = lane->clock.queued_ns;
    uint32_t rivals = shared->work_sample_count - lane->samples_at_resume;
    Busy busy = busy_begin();
    recorder_begin_pause();
    double work_ns =
        parking_take_off_signal((double)(lane->clock.work - work_before) * shared->ns_per_tick);
    if (this_thread.has_fine_tick)
        fine_tick_call_off();
    bool was_displaced = lane->clock.queued_ns != queued_before || rivals > 0;
    TickTimes times = cause == STOP_TICK ? take_tick_times(lane) : (TickTimes){0};
    ThreadSample *sample = begin_sample(lane, registers, times);
    if (sample) {
        sample->rivals = rivals;
        sample->has_slept = lane->clock.sleeps != sleeps_before;
    }
    shared->ticked_ns += times.user_ns + times.kernel_ns;
    double tick_ns = (double)(times.user_ns + times.kernel_ns);
    work_ns = work_ns < 0 ? 0 : cause == STOP_TICK && work_ns > tick_ns ? tick_ns : work_ns;
    if (cause != STOP_FINE_TICK)
        following_end();
    bool only_follows = lane->following.sample && lane->spin.delay_ns == 0;
    if (lane->following.sample)
        look_again(registers, began_ns);
    if (cause == STOP_AT_CLOCK)
        look_for_deadline(lane, registers);
    else if (cause == STOP_AT_WAIT)
        add_landmark(registers);
    else if (!only_follows)
        handle_recorded_stop(lane, cause, registers, work_ns, sample, was_displaced);
    recorder_log_changes();
    take_tick_times(lane); /* those were smpsim's */
    busy_end(busy);
    recorder_resume();
    if (lane->following.sample)
        lane->following.resumed_ns = thread_cpu_ns();
}

void on_stop(StopCause cause, const ucontext_t *context) {
    Lane *lane = this_thread.lane;
    if (!lane)
        return;
    Registers registers;
    registers_from_context(&registers, context);
    if (shared->mode == WATCH_PRETEND)
        sample_unrecorded(lane, &registers);
    else if (is_recording() && !lane->clock.is_paused)
        stop_recorded(lane, cause, &registers);
    else if (cause == STOP_TICK)
        take_tick_times(lane);
    else if (cause == STOP_FINE_TICK && !lane->clock.is_paused)
        parking_set_fine_tick();
}
