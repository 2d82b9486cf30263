#include "capture/ahead/spins.h"

#include <string.h>

#include "base/compiler.h"

/* A loop that pauses gets longer, since it may be backing off. */
enum { STEPS_OF_A_LOOP = 500, STEPS_WITH_PAUSES = 5000, ROUNDS = 3, MOST_COUNTERS = 2 };

/* What a copy does as it comes round to where it started. */
typedef struct {
    uint32_t steps, rounds, waits;
    bool changes_shared, changes_own, reads_clock, has_many_words;
    uint64_t at_round[ROUNDS][GENERAL_REGISTERS];
} SpinLoop;

static void note_touch(SpinLoop *loop, Spin *spin, Touch touch) {
    if (touch.size > 0 && touch.after != touch.before)
        *(touch.is_private ? &loop->changes_own : &loop->changes_shared) = true;
    if (!touch_may_be_shared(touch) || touch.sort == ACCESS_WRITE)
        return;
    for (uint32_t i = 0; i < spin->word_count; i++)
        if (spin->words[i].address == touch.address)
            return;
    loop->has_many_words |= spin->word_count == MOST_SPIN_WORDS || touch.size > sizeof touch.after;
    if (!loop->has_many_words)
        spin->words[spin->word_count++] = touch;
}

static bool has_seen_enough(const SpinLoop *loop, const Spin *spin) {
    if (loop->waits == 0)
        return loop->rounds >= ROUNDS || loop->steps >= STEPS_OF_A_LOOP;
    return (loop->rounds >= ROUNDS && spin->word_count > 0) || loop->steps >= STEPS_WITH_PAUSES;
}

static void go_round(ThreadCopy *copy, SpinLoop *loop, Spin *spin) {
    CopyMark start;
    copy_mark(copy, &start);
    *loop = (SpinLoop){.steps = 0};
    spin->word_count = 0;
    spin->yields = false;
    for (StepEnd end; !has_seen_enough(loop, spin) && (end = copy_step(copy)) < STEP_SLEPT;) {
        const Registers *registers = &copy->registers;
        loop->steps++;
        loop->waits += step_waits(end);
        spin->yields |= end == STEP_YIELDED;
        loop->reads_clock |= end == STEP_READ_CLOCK;
        note_touch(loop, spin, copy->touch);
        if (registers->pc == start.registers.pc &&
            registers->general[SP] == start.registers.general[SP])
            memcpy(loop->at_round[loop->rounds++ % ROUNDS], registers->general,
                   sizeof registers->general);
    }
    loop->changes_own |= memcmp(copy->registers.vectors, start.registers.vectors,
                                sizeof start.registers.vectors) != 0;
    copy_rewind(copy, &start);
}

/* The registers that change from round to round; or more than any spin has, if one does so by other
 * than equal steps. */
static int count_counters(const SpinLoop *loop) {
    int counters = 0;
    for (size_t i = 0; i < GENERAL_REGISTERS; i++) {
        uint64_t step = loop->at_round[1][i] - loop->at_round[0][i];
        counters +=
            loop->at_round[2][i] - loop->at_round[1][i] != step ? GENERAL_REGISTERS : step != 0;
    }
    return counters;
}

static bool is_ended_at(ThreadCopy *copy, Touch word, uint64_t value, uint32_t usual_steps) {
    CopyMark start;
    copy_mark(copy, &start);
    SpinLoop loop;
    Spin unused;
    copy_set_word(copy, word, value);
    go_round(copy, &loop, &unused);
    copy_rewind(copy, &start);
    return loop.rounds < ROUNDS || loop.steps > 2 * usual_steps;
}

/* A loop's bound may be in memory too, but one more or less does not end that loop. A word that is
 * 0 may be waiting for a pointer. */
static bool is_ended_by(ThreadCopy *copy, Touch word, uint32_t usual_steps) {
    return word.before <= UINT32_MAX &&
           (is_ended_at(copy, word, word.before + 1, usual_steps) ||
            is_ended_at(copy, word, word.before > 0 ? word.before - 1 : word.address, usual_steps));
}

static SpinVerdict judge_busy_loop(ThreadCopy *copy, const SpinLoop *loop, const Spin *spin) {
    int counters = count_counters(loop);
    if (loop->changes_shared || loop->has_many_words || spin->word_count == 0 ||
        (counters > MOST_COUNTERS && !loop->reads_clock))
        return SPIN_NONE;
    if (counters == 0 && !loop->changes_own && !loop->reads_clock)
        return SPIN_SURELY;
    for (uint32_t i = 0; i < spin->word_count; i++)
        if (is_ended_by(copy, spin->words[i], loop->steps))
            return SPIN_PERHAPS;
    return SPIN_NONE;
}

/* A loop of pauses that looks at nothing is a delay, and so is work. */
void find_spin(ThreadCopy *copy, Spin *spin) {
    SpinLoop loop;
    go_round(copy, &loop, spin);
    bool waits = loop.waits >= ROUNDS - 1 && spin->word_count > 0;
    spin->verdict = loop.rounds < ROUNDS ? SPIN_NONE
                    : waits              ? SPIN_SURELY
                                         : judge_busy_loop(copy, &loop, spin);
    if (loop.changes_shared || loop.has_many_words)
        spin->word_count = 0;
}

/* The first few words that it reads, before it changes any. */
static uint32_t list_next_words(ThreadCopy *copy, Touch *words, uint32_t most) {
    enum { STEPS_TO_LEAVE = 16 };
    CopyMark start;
    copy_mark(copy, &start);
    uint32_t count = 0;
    for (int step = 0; step < STEPS_TO_LEAVE && count < most && copy_step(copy) < STEP_SLEPT;
         step++) {
        Touch touch = copy->touch;
        if (touch_may_be_shared(touch) && touch.size <= sizeof touch.before &&
            touch.before <= UINT32_MAX && touch.sort != ACCESS_WRITE)
            words[count++] = touch;
        if (touch_may_be_shared(touch) && touch.after != touch.before)
            break;
    }
    copy_rewind(copy, &start);
    return count;
}

/* What it was waiting for differs by one from what it saw, or one of the two is 0. */
void find_ended_spin(ThreadCopy *copy, Spin *spin) {
    Touch words[2];
    uint32_t count = list_next_words(copy, words, COUNT_OF(words));
    CopyMark start;
    copy_mark(copy, &start);
    spin->verdict = SPIN_NONE;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t now = words[i].before;
        uint64_t earlier[] = {now + 1, now - 1, 0};
        for (uint64_t k = 0; k <= now && k < COUNT_OF(earlier) && spin->verdict == SPIN_NONE; k++) {
            copy_set_word(copy, words[i], earlier[k]);
            find_spin(copy, spin);
            copy_rewind(copy, &start);
        }
    }
    spin->verdict = spin->word_count > 0 ? spin->verdict : SPIN_NONE;
}

/* Most locks are free at 0. A semaphore is taken at 0, and free at 1. */
static bool takes_if_free(ThreadCopy *copy, Touch word) {
    enum { STEPS_TO_TAKE = 100 };
    CopyMark start;
    copy_mark(copy, &start);
    bool takes = false;
    bool goes_on = copy_set_word(copy, word, word.before == 0);
    for (int step = 0; goes_on && step < STEPS_TO_TAKE; step++) {
        goes_on = copy_step(copy) < STEP_SLEPT;
        Touch touch = copy->touch;
        if (touch_may_be_shared(touch) && touch.after != touch.before) {
            takes = touch.address == word.address && touch.sort == ACCESS_ATOMIC &&
                    (word.before != 0 || touch.after == 0);
            break;
        }
    }
    copy_rewind(copy, &start);
    return takes;
}

bool spins_for_lock(ThreadCopy *copy, Spin *spin) {
    for (uint32_t i = 0; i < spin->word_count; i++) {
        Touch word = spin->words[i];
        if (takes_if_free(copy, word)) {
            spin->words[i] = spin->words[0];
            spin->words[0] = word;
            return true;
        }
    }
    return false;
}
