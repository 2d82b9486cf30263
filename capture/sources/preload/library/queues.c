#include "capture/sources/preload/library/queues.h"

#include <math.h>

#include "capture/ahead/queue_test.h"
#include "capture/ahead/spins.h"
#include "capture/sources/preload/library/words.h"

enum { MOST_TAKES = 16, STEPS_INTO_WAIT = 32 };

/* It gives up if nobody has got anywhere for longer than the kernel's longest tick. */
enum { FIRST_NAP_NS = 2000000, LONGEST_STANDSTILL_NS = 12000000, LONGEST_SLEEP_NS = 500000000 };

/* The instructions that take such a lock. */
static uint64_t takes[MOST_TAKES];
static _Atomic uint32_t take_count;

static _Atomic uint64_t turn_count;

static bool is_take(uint64_t pc) {
    for (uint32_t i = 0; i < take_count; i++)
        if (takes[i] == pc)
            return true;
    return false;
}

/* Threads in a queue do too little to be sampled. So it is looked for here, ever more seldom. */
void queues_note_turn(const Registers *registers, Touch word) {
    enum { FEWEST_TURNS = 32, CHANCES = 4 };
    uint64_t turn = ++turn_count;
    bool is_due = turn > FEWEST_TURNS && scramble(turn) % turn < CHANCES;
    Lookout *lookout = is_due ? lookout_borrow(registers) : NULL;
    if (!lookout)
        return;
    uint64_t take = find_queue_take(lookout->copy, word);
    if (take && !is_take(take) && take_count < MOST_TAKES)
        takes[take_count++] = take;
    lookout_return();
}

double queues_delay_ns(void) {
    enum { LONGEST_NS = 2000 };
    return take_count > 0 ? (double)(1 + scramble(clock_ticks()) % LONGEST_NS) : INFINITY;
}

/* A thread that others are waiting for must go on. */
static bool run_to_take(ThreadCopy *copy) {
    for (int step = 0; step < BURST_STEPS && !is_take(copy->registers.pc); step++) {
        StepEnd end = copy_step(copy);
        Touch touch = copy->touch;
        if (end == STEP_STUCK || step_waits(end) ||
            (touch.size > 0 && touch.after != touch.before && word_has_sleepers(touch.address)))
            return false;
    }
    return is_take(copy->registers.pc);
}

/* Who waited for whom on the word is then an accident of the recording, as for any lock. */
static void mark_as_lock(Touch word) {
    const WatchedWord *watched = word_watch(word.address, word.size, word.before, 0);
    if (watched)
        shared->objects[watched->object].is_lock = true;
}

static bool is_about_to_queue(const Registers *registers) {
    Lookout *lookout = take_count > 0 ? lookout_borrow(registers) : NULL;
    if (!lookout)
        return false;
    Spin spin = {SPIN_NONE};
    if (run_to_take(lookout->copy)) {
        for (int step = 0; step < STEPS_INTO_WAIT && copy_step(lookout->copy) != STEP_STUCK; step++)
            continue;
        find_spin(lookout->copy, &spin);
    }
    lookout_return();
    if (spin.verdict == SPIN_SURELY && spin.word_count > 0)
        mark_as_lock(spin.words[0]);
    return spin.verdict == SPIN_SURELY;
}

void queues_keep_out(const Registers *registers) {
    long standstill_ns = 0;
    for (long slept_ns = 0; slept_ns < LONGEST_SLEEP_NS && standstill_ns < LONGEST_STANDSTILL_NS &&
                            shared->is_confined && is_about_to_queue(registers);) {
        uint32_t progress = shared->progress;
        long nap_ns = FIRST_NAP_NS + slept_ns / 8;
        RAW_CALL(nanosleep, &(struct timespec){.tv_nsec = nap_ns}, NULL);
        slept_ns += nap_ns;
        standstill_ns = shared->progress == progress ? standstill_ns + nap_ns : 0;
    }
}
