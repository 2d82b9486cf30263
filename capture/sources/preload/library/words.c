#include "capture/sources/preload/library/words.h"

#include <linux/futex.h>

#include "capture/sources/preload/library/objects.h"
#include "capture/sources/preload/library/ticks.h"

enum { MOST_WORDS = 256 };

static WatchedWord words[MOST_WORDS];
static uint32_t word_count;
static _Atomic uint32_t notice_count;

void words_forget(void) {
    for (WatchedWord *word = words; word < words + word_count; word++)
        word->sleepers = 0;
    word_count = 0;
}

static WatchedWord *place_for(uint64_t address, uint64_t now) {
    WatchedWord *spare = NULL;
    for (WatchedWord *word = words; word < words + word_count; word++) {
        if (word->address == address)
            return word;
        spare = !spare && word->wanted_until < now ? word : spare;
    }
    return spare ? spare : word_count < MOST_WORDS ? &words[word_count++] : NULL;
}

WatchedWord *word_watch(uint64_t address, uint8_t size, uint64_t value, double for_ns) {
    if (atomic_exchange(&process.is_at_words, true))
        return NULL;
    uint64_t now = clock_ticks();
    uint64_t until = now + (uint64_t)(for_ns / shared->ns_per_tick);
    WatchedWord *word = place_for(address, now);
    if (word && (word->address != address || word->wanted_until < now || word->size != size)) {
        word->change_count = word->address == address ? word->change_count : 0;
        word->address = address;
        word->size = size;
        word->value = value;
        word->taker = 0;
        word->object = object_with_key(process_key(KEY_SPIN_WORD, address), OBJECT_SPIN_WORD);
        shared->objects[word->object].address = address;
    }
    if (word && until > word->wanted_until)
        word->wanted_until = until;
    process.is_at_words = false;
    return word;
}

/* NULL if it is not being watched. */
static const WatchedWord *word_at(uint64_t address) {
    for (const WatchedWord *word = words; word < words + word_count; word++)
        if (word->address == address)
            return word->wanted_until >= clock_ticks() ? word : NULL;
    return NULL;
}

uint32_t word_taker(uint64_t address) {
    const WatchedWord *word = word_at(address);
    bool is_held = word && (word->value == 0) == shared->objects[word->object].is_semaphore;
    return is_held ? word->taker : 0;
}

bool word_has_sleepers(uint64_t address) {
    const WatchedWord *word = word_at(address);
    return word && word->sleepers > 0;
}

static uint32_t bit_of(const WatchedWord *word) {
    return 1U << (word - words) % 32;
}

void word_note_semaphore(const WatchedWord *word) {
    shared->objects[word->object].is_semaphore = true;
    this_thread.lane->taken_word = word->object;
}

static void count_units(WatchedWord *word, Lane *changer, uint64_t value) {
    Object *semaphore = &shared->objects[word->object];
    if (value < word->value) {
        word->taker = shared->last_runner;
        changer->taken_word = word->object;
    } else {
        ++*(changer->taken_word == word->object ? &semaphore->own_gives : &semaphore->other_gives);
    }
}

/* Returns the word's bit if it has changed. */
static uint32_t look_at(WatchedWord *word) {
    uint64_t value = 0;
    if (!read_own_memory(word->address, &value, word->size) || value == word->value)
        return 0;
    uint64_t now = clock_ticks();
    Lane *changer = &shared->lanes[shared->last_runner % MOST_LANES];
    if (shared->objects[word->object].is_semaphore)
        count_units(word, changer, value);
    else if (word->value == 0)
        word->taker = shared->last_runner;
    word->value = value;
    word->changes[word->change_count++ % KEPT_CHANGES] = (WordChange){value, now};
    if (changer->signal_count < MOST_OWED_SIGNALS)
        changer->signals[changer->signal_count++] = (OwedSignal){now, word->object};
    return bit_of(word);
}

void words_notice_changes(void) {
    if (LIKELY(word_count == 0) || atomic_exchange(&process.is_at_words, true))
        return;
    uint64_t now = clock_ticks();
    uint32_t changed = 0;
    for (WatchedWord *word = words; word < words + word_count; word++)
        changed |= word->wanted_until >= now ? look_at(word) : 0;
    process.is_at_words = false;
    if (!changed)
        return;
    notice_count++;
    RAW_CALL(futex, &notice_count, FUTEX_WAKE_BITSET_PRIVATE, INT32_MAX, NULL, NULL, changed);
}

uint32_t words_notice_count(void) {
    return notice_count;
}

void words_sleep(WatchedWord *const *watched, uint32_t count, uint32_t notice, uint64_t ns) {
    uint32_t bits = 0;
    for (uint32_t i = 0; i < count; i++) {
        bits |= bit_of(watched[i]);
        watched[i]->sleepers++;
    }
    uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + ns;
    struct timespec end = {(time_t)(end_ns / 1000000000), (long)(end_ns % 1000000000)};
    RAW_CALL(futex, &notice_count, FUTEX_WAIT_BITSET_PRIVATE, notice, &end, NULL, bits);
    for (uint32_t i = 0; i < count; i++)
        watched[i]->sleepers--;
}
