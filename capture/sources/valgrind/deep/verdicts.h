/* Decides, from the tracer's evidence, which words are locks and of what kind. */
#pragma once

#include "base/number_map.h"
#include "capture/sources/valgrind/deep/log.h"

typedef struct {
    uint32_t line, offset;
    ObjectType type;
    uint32_t spin_steps; /* before its waiters sleep */
    bool has_readers;
    uint32_t ways[WAY_COUNT];
    uint64_t holds, long_holds; /* the sample counts these */
    uint32_t object;            /* in the shared tables, once it has one */
} HiddenLock;

typedef struct {
    const DeepLog *log;
    NumberMap numbers; /* by word, and whether it is a bit that is taken apart from the rest */
    ARRAY(HiddenLock) locks;
    bool *site_excludes; /* one of the manners there does */
} Verdicts;

/* They must be freed either way. Returns false if memory runs out. */
bool verdicts_reach(Verdicts *verdicts, const DeepLog *log);
void verdicts_free(Verdicts *verdicts);

/* The lock that a take or a give is of; NULL if it is only an atomic. */
HiddenLock *lock_taken_by(const Verdicts *verdicts, const Entry *entry, bool *is_reader);

bool is_on_lock_word(const Verdicts *verdicts, const Entry *entry);
