/* A thread that yields may be spinning, looking for work, or only being polite. */
#include "capture/sources/preload/library/wrap_yields.h"

#include <threads.h>

#include "capture/sources/preload/library/calls.h"

/* One that yields again so soon has found nothing to do. */
enum { IDLE_GAP_NS = 20000, MOST_SKIPPED = 1024 };

/* Looking costs far more than a yield, so it gets rarer while it finds no spin. */
static bool waits_on_word(YieldState *yields, const void *caller) {
    if (!shared->runs_on_one_cpu ||
        (yields->caller == caller && yields->skipped++ < yields->to_skip))
        return false;
    uint32_t to_skip = yields->caller == caller ? 2 * yields->to_skip + 1 : 0;
    *yields =
        (YieldState){caller, yields->ended_at, .word = yields->caller == caller ? yields->word : 0};
    ticks_stop_here(STOP_AT_YIELD);
    yields->to_skip = yields->was_wait ? 0 : to_skip < MOST_SKIPPED ? to_skip : MOST_SKIPPED;
    return yields->was_wait;
}

int yield_for(const void *caller) {
    YieldState *yields = &this_thread.lane->yields;
    uint64_t began = clock_ticks();
    if (waits_on_word(yields, caller))
        return 0;
    recorder_pause();
    int result = REAL(sched_yield)();
    recorder_resume();
    bool is_idle = (double)(began - yields->ended_at) * shared->ns_per_tick < IDLE_GAP_NS;
    uint32_t microseconds =
        whole_microseconds((double)(clock_ticks() - began) * shared->ns_per_tick);
    if (is_idle && is_recording() && 1000.0 * microseconds >= IDLE_GAP_NS)
        recorder_emit(EVENT_UNSEEN_WAIT, yields->word, microseconds, FLAG_SPUN);
    yields->ended_at = clock_ticks();
    return result;
}

EXPORTED int sched_yield(void) {
    return yield(CALLER);
}

EXPORTED void thrd_yield(void) {
    yield(CALLER);
}
