#include "capture/sources/preload/library/parking.h"

#include "capture/sources/preload/library/following.h"
#include "capture/sources/preload/library/queues.h"
#include "capture/sources/preload/library/recorder.h"
#include "capture/sources/preload/library/words.h"

/* A fine tick comes after a quarter of the work since the last wait, so the end of that work is
 * known to an eighth. */
static const double MOST_DELAY_NS = 3e6;

/* After this much work without a spin, a thread gets no more fine ticks. */
static const double QUIET_NS = 30e6;

/* The program's own signals wait meanwhile, and a spin may have a limit that it counts up to. */
static const double LONGEST_PARKING_NS = 12e6, FIRST_NAP_NS = 1e6;

/* The last thread that was found spinning: its start routine, and when. */
static _Atomic uint32_t spinner_routine;
static _Atomic uint64_t spinner_tick;

static double lesser(double a, double b) {
    return a < b ? a : b;
}

/* A timer's lead varies by a fifth from moment to moment, which would swamp a shorter delay. */
static double shortest_sure_ns(void) {
    const double least_ns = 4e3;
    return shared->timer_lead_ns > least_ns ? shared->timer_lead_ns : least_ns;
}

/* A flag that ends the work changes only once. */
bool parking_is_wait(const Spin *spin) {
    enum { CHANGES_THAT_PROVE = 3, WATCH_NS = 500000000 };
    bool is_proved = false;
    for (uint32_t i = 0; spin->verdict == SPIN_PERHAPS && i < spin->word_count; i++) {
        Touch word = spin->words[i];
        const WatchedWord *watched = word_watch(word.address, word.size, word.before, WATCH_NS);
        is_proved |= watched && watched->change_count >= CHANGES_THAT_PROVE;
    }
    return spin->verdict == SPIN_SURELY || is_proved;
}

typedef struct {
    const SpinStop *stop;
    WatchedWord *words[MOST_SPIN_WORDS];
    uint32_t seen[MOST_SPIN_WORDS]; /* of their changes */
    uint32_t count;
} Parked;

static bool watch_words(Parked *parked) {
    const Spin *spin = &parked->stop->spin;
    for (; parked->count < spin->word_count; parked->count++) {
        Touch word = spin->words[parked->count];
        WatchedWord *watched =
            word_watch(word.address, word.size, word.before, 2 * LONGEST_PARKING_NS);
        if (!watched)
            return false;
        parked->words[parked->count] = watched;
        uint32_t seen = watched->change_count;
        while (parked->stop->has_ended && seen > 0 && watched->change_count - seen < KEPT_CHANGES &&
               watched->changes[(seen - 1) % KEPT_CHANGES].tick > this_thread.lane->resumed_at)
            seen--;
        parked->seen[parked->count] = seen;
    }
    return parked->count > 0;
}

/* A copy that changes things has left the spin, even if it soon comes back. If that cannot be
 * tried, the thread had better go and look for itself. */
static bool ends_spin(const Parked *parked, uint32_t which, uint64_t value) {
    const SpinStop *stop = parked->stop;
    Lookout *lookout = lookout_borrow(stop->registers);
    if (!lookout)
        return true;
    Spin spin = {SPIN_NONE};
    if ((!stop->caller || copy_run_to(lookout->copy, stop->caller)) &&
        copy_set_word(lookout->copy, stop->spin.words[which], value))
        find_spin(lookout->copy, &spin);
    lookout_return();
    return spin.verdict == SPIN_NONE || spin.word_count == 0;
}

static void log_end(uint32_t word, uint64_t tick) {
    this_thread.lane->spin.word = 0;
    recorder_log_at((LogEntry){0, word, recorder_serial(), EVENT_WAIT_END, FLAG_SPUN}, tick);
}

/* Others may have changed the word again since, so the wait ends at the change that did it. */
static bool has_ended(Parked *parked) {
    for (uint32_t i = 0; i < parked->count; i++) {
        const WatchedWord *word = parked->words[i];
        if (word->change_count - parked->seen[i] > KEPT_CHANGES)
            parked->seen[i] = word->change_count - 1;
        while (parked->seen[i] != word->change_count) {
            WordChange change = word->changes[parked->seen[i]++ % KEPT_CHANGES];
            if (ends_spin(parked, i, change.value)) {
                log_end(word->object, change.tick + 1);
                return true;
            }
        }
    }
    return false;
}

static double ns_since(uint64_t tick) {
    return (double)(clock_ticks() - tick) * shared->ns_per_tick;
}

/* A change is noticed when its thread next comes to the library, or else after a nap. */
static bool sleep_until_end(Parked *parked, uint64_t began) {
    for (;;) {
        uint32_t notice = words_notice_count();
        if (has_ended(parked))
            return true;
        if (parked->stop->has_ended) {
            log_end(parked->words[0]->object, clock_ticks());
            return true;
        }
        if (ns_since(began) >= LONGEST_PARKING_NS)
            return false;
        words_sleep(parked->words, parked->count, notice,
                    (uint64_t)(FIRST_NAP_NS + ns_since(began) / 2));
        if (words_notice_count() == notice)
            words_notice_changes();
    }
}

static void note_lock(const Parked *parked) {
    Touch word = parked->stop->spin.words[0];
    word_watch(word.address, word.size, word.before, LOCK_WATCH_NS);
    if (word.before == 0)
        word_note_semaphore(parked->words[0]);
    else
        shared->objects[parked->words[0]->object].is_lock = true;
    shared_watch_lock(shared,
                      (LockWord){word.address, process.image, word.size,
                                 .is_free_at_zero = word.before != 0, .was_waited_for = true});
}

double parking_take_off_signal(double work_ns) {
    double delay_ns = this_thread.lane->spin.delay_ns;
    double signal_ns =
        delay_ns > 0 && work_ns > delay_ns ? lesser(work_ns - delay_ns, longest_signal_ns()) : 0;
    recorder_take_off(signal_ns);
    return work_ns - signal_ns;
}

/* The spin began somewhere since the last tick. A thread's first is taken to have filled that time,
 * as for any sample. */
static void take_off_spinning(const SpinStop *stop, double work_ns) {
    const SpinState *state = &this_thread.lane->spin;
    double kept = state->is_spinning    ? 0
                  : stop->caller        ? work_ns
                  : state->delay_ns > 0 ? work_ns / 2
                                        : 0;
    recorder_take_off(work_ns - kept);
}

static double least_delay_ns(const SpinState *state) {
    return state->stretch_ns < shortest_sure_ns() ? lesser(queues_delay_ns(), shortest_sure_ns())
                                                  : shortest_sure_ns();
}

/* While nobody else works, it is left to spin for longer and longer, in case it counts to a limit.
 */
void parking_wait(const SpinStop *stop, double work_ns) {
    SpinState *state = &this_thread.lane->spin;
    take_off_spinning(stop, work_ns);
    recorder_log_changes();
    following_end();
    uint64_t began = clock_ticks();
    uint32_t progress_before = shared->progress;
    Parked parked = {stop, .count = 0};
    bool can_park = watch_words(&parked);
    this_thread.lane->yields.word = can_park && stop->caller ? parked.words[0]->object : 0;
    if (can_park && stop->is_for_lock)
        note_lock(&parked);
    if (can_park && !state->word)
        recorder_log_at((LogEntry){0, parked.words[0]->object, .type = EVENT_WAIT_BEGIN},
                        this_thread.lane->resumed_at);
    state->word = can_park ? parked.words[0]->object : 0;
    if (!can_park && !stop->caller)
        REAL(sched_yield)();
    state->is_spinning = !can_park || !sleep_until_end(&parked, began);
    if (state->is_spinning)
        recorder_log_at(
            (LogEntry){0, state->word,
                       whole_microseconds(ns_since(began) + (stop->caller ? 0 : work_ns)),
                       EVENT_UNSEEN_WAIT, FLAG_SPUN},
            clock_ticks());
    else if (!stop->caller)
        queues_note_turn(stop->registers, stop->spin.words[0]);
    bool is_alone = can_park && state->is_spinning && shared->progress == progress_before;
    state->stretch_ns = state->quiet_ns = 0;
    state->has_spun = !stop->caller; /* one that yields comes here by itself */
    if (state->has_spun) {
        spinner_routine = this_thread.lane->routine_site;
        spinner_tick = clock_ticks();
    }
    this_thread.may_block = false;
    state->delay_ns = !state->has_spun ? 0
                      : is_alone ? lesser(4 * state->delay_ns + shortest_sure_ns(), MOST_DELAY_NS)
                                 : least_delay_ns(state);
}

void parking_note_work(double work_ns) {
    SpinState *state = &this_thread.lane->spin;
    if (state->word)
        log_end(state->word, clock_ticks());
    state->is_spinning = false;
    if (!state->has_spun)
        return;
    state->stretch_ns += work_ns > state->delay_ns ? work_ns : state->delay_ns;
    state->quiet_ns += work_ns;
    state->has_spun = state->quiet_ns < QUIET_NS;
    double delay_ns =
        state->stretch_ns / 4 > shortest_sure_ns() ? state->stretch_ns / 4 : least_delay_ns(state);
    state->delay_ns = state->has_spun && delay_ns < MOST_DELAY_NS ? delay_ns : 0;
}

/* Its first spin would otherwise last until a tick, which may miss it. */
static bool is_likely_to_spin(const Lane *lane) {
    return !lane->spin.has_spun && lane->spin.quiet_ns == 0 && lane->routine_site != 0 &&
           lane->routine_site == spinner_routine && ns_since(spinner_tick) < QUIET_NS;
}

void parking_resume(bool has_waited) {
    Lane *lane = this_thread.lane;
    uint32_t number = (uint32_t)(lane - shared->lanes);
    if (shared->last_runner != number)
        words_notice_changes();
    shared->last_runner = number;
    lane->resumed_at = clock_ticks();
    lane->samples_at_resume = shared->work_sample_count;
    SpinState *state = &lane->spin;
    if ((has_waited && state->has_spun) || is_likely_to_spin(lane))
        *state = (SpinState){shortest_sure_ns(), .quiet_ns = state->quiet_ns, .has_spun = true};
    this_thread.may_block &= !has_waited;
    if (has_waited)
        following_end();
}

void parking_set_fine_tick(void) {
    double delay_ns = this_thread.lane->spin.delay_ns;
    delay_ns = delay_ns > 0 ? delay_ns : following_delay_ns();
    if (delay_ns > 0 && !this_thread.has_fine_tick && !this_thread.may_block)
        fine_tick_set((uint64_t)delay_ns);
}
