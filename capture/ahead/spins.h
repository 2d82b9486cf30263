/* Finds out whether a stopped thread is busy-waiting, and on which words. */
#pragma once

#include "capture/arch/thread_copy.h"

enum { MOST_SPIN_WORDS = 8 };

typedef enum {
    SPIN_NONE,
    /* It only counts, or reads the clock, and would stop if a word changed. Work may do that too.
     */
    SPIN_PERHAPS,
    SPIN_SURELY,
} SpinVerdict;

typedef struct {
    SpinVerdict verdict;
    uint32_t word_count; /* 0 if it looks in too many places, or changes things as it looks */
    bool yields;
    Touch words[MOST_SPIN_WORDS];
} Spin;

/* The copy is left as it was. */
void find_spin(ThreadCopy *copy, Spin *spin);

/* For a thread that may have lost its CPU in a spin, whose word has changed since. It finds the
 * spin as it was. */
void find_ended_spin(ThreadCopy *copy, Spin *spin);

/* Whether the thread would take one of the words, as a lock or a semaphore, if it were free. That
 * one is put first. */
bool spins_for_lock(ThreadCopy *copy, Spin *spin);
