/* Watches the words that threads spin on. The program has one CPU, so whichever thread ran last has
 * made any change, and logs a signal for it. The thread is busy during all of these. */
#pragma once

#include "capture/sources/preload/library/preload.h"

#pragma GCC visibility push(hidden)

enum { KEPT_CHANGES = 64 };

/* A lock's word stays watched for this long after a wait for it, which shows who takes it. */
enum { LOCK_WATCH_NS = 1000000000 };

typedef struct {
    uint64_t value, tick;
} WordChange;

typedef struct {
    uint64_t address, value, wanted_until;
    uint32_t object, change_count;
    uint32_t taker; /* the lane whose thread last took it, or 0 if that was not seen */
    _Atomic uint32_t sleepers;
    uint8_t size;
    WordChange changes[KEPT_CHANGES]; /* a ring */
} WatchedWord;

/* Returns NULL if it cannot be watched just now. */
WatchedWord *word_watch(uint64_t address, uint8_t size, uint64_t value, double for_ns);

/* Of a lock that is held: the lane of its holder, or 0 if that is not known. */
uint32_t word_taker(uint64_t address);

/* The calling thread waits to take one of its units. */
void word_note_semaphore(const WatchedWord *word);

bool word_has_sleepers(uint64_t address);

/* For a forked child. */
void words_forget(void);

void words_notice_changes(void);

/* Sleeps for that long, or until one of the words has changed since `notice` was read from
 * words_notice_count. It may wake for others too. */
uint32_t words_notice_count(void);
void words_sleep(WatchedWord *const *words, uint32_t count, uint32_t notice, uint64_t ns);

#pragma GCC visibility pop
