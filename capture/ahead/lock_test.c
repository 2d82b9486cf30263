#include "capture/ahead/lock_test.h"

/* A goal is where a thread that did not have to wait gets to: the release, or just so far. */
enum { STEPS_TO_GOAL = 24, STEPS_OF_A_WAIT = 2000, LOOKS_OF_A_SPIN = 16, PAUSES_OF_A_SPIN = 4 };

/* Another goroutine may come to the same code, but on its own stack. */
static uint64_t place_of(const ThreadCopy *copy) {
    return copy->registers.pc ^ copy->registers.general[SP] << 24;
}

/* Returns 0 if it has to wait as it is. */
static uint64_t find_goal(ThreadCopy *copy, Touch atomic) {
    uint64_t last_look = 0;
    for (int step = 0, looks = 0; step < STEPS_TO_GOAL; step++) {
        uint64_t pc = copy->registers.pc;
        uint64_t place = place_of(copy);
        StepEnd end = copy_step(copy);
        Touch touch = copy->touch;
        if (end == STEP_STUCK || (touch.size && touch.address == atomic.address &&
                                  touch.after != touch.before && touch.after == atomic.before))
            return place;
        looks += touch_may_be_shared(touch) && pc == last_look;
        last_look = touch_may_be_shared(touch) ? pc : last_look;
        if (step_waits(end) || (looks > 2 && touch.size && touch.address == atomic.address))
            return 0;
    }
    return place_of(copy);
}

static ObjectType type_of_spin(Touch atomic, Touch look) {
    if (look.address == atomic.address)
        return look.sort == ACCESS_ATOMIC ? OBJECT_TAS_LOCK : OBJECT_SPIN;
    return look.address / LINE_BYTES == atomic.address / LINE_BYTES ? OBJECT_TICKET_LOCK
                                                                    : OBJECT_QUEUE_LOCK;
}

/* One that spins and then sleeps is a mutex. The first try may fail, and wait, only because the
 * registers are out of date. */
static LockTestResult watch_second_time(ThreadCopy *copy, Touch atomic, uint64_t goal,
                                        ObjectType *type) {
    Touch look = atomic;
    int looks = 0;
    int pauses = 0;
    int waits = 0;
    for (int step = 0; step < STEPS_OF_A_WAIT && waits < 2; step++) {
        if (place_of(copy) == goal && step > 0)
            return TEST_SHOWS_NO_LOCK;
        StepEnd end = copy_step(copy);
        if (end == STEP_STUCK && waits == 0 && pauses < PAUSES_OF_A_SPIN)
            return TEST_SHOWS_NOTHING;
        if (end == STEP_STUCK) { /* as at a call that has never been made, and is not yet linked */
            *type = waits > 0 ? *type : OBJECT_ADAPTIVE_MUTEX;
            return TEST_SHOWS_LOCK;
        }
        if (end == STEP_SLEPT || end == STEP_YIELDED) {
            *type = end == STEP_YIELDED ? OBJECT_YIELDING_LOCK
                    : pauses > 0        ? OBJECT_ADAPTIVE_MUTEX
                                        : OBJECT_MUTEX;
            waits++;
        }
        pauses += end == STEP_PAUSED;
        if (touch_may_be_shared(copy->touch)) {
            bool is_same = copy->touch.address == look.address && copy->touch.after == look.after;
            looks = is_same ? looks + 1 : 0;
            look = copy->touch;
        }
    }
    if (waits == 0)
        *type = type_of_spin(atomic, look);
    return waits + pauses > 0 || looks >= LOOKS_OF_A_SPIN ? TEST_SHOWS_LOCK : TEST_SHOWS_NO_LOCK;
}

LockTestResult test_for_lock(ThreadCopy *copy, ObjectType *type) {
    CopyMark before;
    copy_mark(copy, &before);
    LockTestResult result = TEST_SHOWS_NOTHING;
    if (copy_step(copy) == STEP_DONE && copy->touch.after != copy->touch.before) {
        Touch atomic = copy->touch;
        uint32_t after_atomic = copy->memory.undo_count;
        uint64_t goal = find_goal(copy, atomic);
        copied_memory_rewind(&copy->memory, after_atomic);
        copy->registers = before.registers;
        result = goal ? watch_second_time(copy, atomic, goal, type) : result;
    }
    copy_rewind(copy, &before);
    return result;
}
