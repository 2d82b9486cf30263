#include "capture/ahead/queue_test.h"

#include "capture/ahead/lock_test.h"

/* From one take to the next. Watching for a rarer take would cost more than its queue does. */
enum { MOST_STEPS = 12000 };

/* The last to come to a barrier gets past that once too, but not twice. */
static bool gets_past_twice(ThreadCopy *copy) {
    uint64_t take = copy->registers.pc;
    int rounds = 0;
    for (int step = 0; step < 2 * MOST_STEPS && rounds < 2; step++) {
        StepEnd end = copy_step(copy);
        if (end == STEP_STUCK || step_waits(end))
            return false;
        rounds += copy->registers.pc == take;
    }
    return rounds == 2;
}

static bool is_lock_if_free_at(ThreadCopy *copy, Touch atomic, uint64_t value) {
    CopyMark start;
    copy_mark(copy, &start);
    ObjectType type = OBJECT_MUTEX;
    bool is_lock = copy_set_word(copy, atomic, value) &&
                   test_for_lock(copy, &type) == TEST_SHOWS_LOCK && object_spins_in_order(type) &&
                   gets_past_twice(copy);
    copy_rewind(copy, &start);
    return is_lock;
}

/* A queue lock is free when its tail is 0, and a ticket lock when its next number is served. */
static bool is_at_take(ThreadCopy *copy, uint64_t served) {
    CopyMark start;
    copy_mark(copy, &start);
    bool is_done = copy_step(copy) == STEP_DONE;
    Touch atomic = copy->touch;
    copy_rewind(copy, &start);
    return is_done && touch_may_be_shared(atomic) &&
           (is_lock_if_free_at(copy, atomic, 0) || is_lock_if_free_at(copy, atomic, served));
}

uint64_t find_queue_take(ThreadCopy *copy, Touch awaited) {
    enum { MOST_ATOMICS = 8, MOST_WAITS = 64 };
    uint64_t served = 0;
    int atomics = 0;
    int waits = 0;
    for (int step = 0; step < MOST_STEPS && atomics < MOST_ATOMICS && waits < MOST_WAITS; step++) {
        MemoryOperand next = copy_peek(copy)->memory;
        bool is_atomic = next.size && next.is_atomic;
        if (is_atomic && is_at_take(copy, served))
            return copy->registers.pc;
        StepEnd end = copy_step(copy);
        if (end == STEP_STUCK)
            return 0;
        atomics += is_atomic;
        waits += step_waits(end);
        if (copy->touch.size > 0 && copy->touch.address == awaited.address)
            served = copy->touch.after;
    }
    return 0;
}
