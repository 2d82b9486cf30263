#include "locks/kinds.h"

#include <strings.h>

#include "base/text.h"

#define POINT_TO_LOCK_KIND(kind) &(kind),
const LockKind *const LOCK_KINDS[] = {EACH_LOCK_KIND(POINT_TO_LOCK_KIND)};
const size_t LOCK_KIND_COUNT = COUNT_OF(LOCK_KINDS);
const LockKind CACHE_LINE = {.name = "line"};

const LockKind *lock_kind_find(const char *name, Error *error) {
    for (size_t i = 0; i < LOCK_KIND_COUNT; i++)
        if (strcasecmp(name, LOCK_KINDS[i]->name) == 0)
            return LOCK_KINDS[i];
    Spelling spelling = {.word = name};
    for (size_t i = 0; i < LOCK_KIND_COUNT; i++)
        spelling_offer(&spelling, LOCK_KINDS[i]->name);
    error_set(error, ERROR_INPUT, "\"%s\" is not a lock kind", name);
    spelling_advise(&spelling, error);
    return NULL;
}

LockSpec lock_spec_default(const char *name, const LockKind *kind) {
    return (LockSpec){.name = name,
                      .kind = kind,
                      .spin = ticks_from_steps(kind->default_spin_steps),
                      .members = 1,
                      .shards = 1,
                      .hold_scale = 1,
                      .shortening = 1,
                      .is_preemptible = true};
}

bool lock_may_sleep(const LockSpec *lock) {
    return lock->kind->may_sleep;
}
