#include "analysis/advice/changes.h"

#include <string.h>

#include "base/limits.h"
#include "base/text.h"
#include "locks/kinds.h"

static bool is_ideal(const LockKind *kind) {
    return kind == &SPIN_LOCK || kind == &SUSPEND_LOCK || kind == &HYBRID_LOCK;
}

/* The study's kinds leave out what real ones cost, so one sort is never offered for the other. */
static bool is_alternative(const Model *model, const LockSpec *lock, const LockKind *kind) {
    if (lock->is_line || kind == lock->kind || (kind->may_sleep && lock->is_in_kernel))
        return false;
    if (kind->admits_readers) /* glibc's two are never offered for each other, nor Linux's for them
                               */
        return lock->is_read && kind != &RWSEM_LOCK &&
               kind != (lock->kind == &RWLOCK_LOCK ? &RWSUSPEND_LOCK : &RWLOCK_LOCK);
    if (is_ideal(kind) || is_ideal(lock->kind))
        return is_ideal(kind) && is_ideal(lock->kind);
    return kind != &TAS_LOCK && kind != &TICKET_LOCK && kind != &PI_LOCK && kind != &HEIR_LOCK &&
           (kind != &CNA_LOCK || model->machine.sockets > 1);
}

size_t changes_for(const Model *model, const LockSpec *lock, Change changes[MOST_CHANGES]) {
    size_t count = 0;
    if (lock->is_line && !lock->is_private)
        changes[count++] = (Change){.type = CHANGE_PRIVATE};
    if (lock->is_falsely_shared)
        return count;
    if (lock->hold_scale > 0 && !lock->is_line)
        changes[count++] = (Change){CHANGE_HOLDS, .amount = lock->hold_scale / 2};
    for (uint64_t shards = 4 * lock->shards; shards <= 16 * lock->shards; shards *= 4)
        if (shards <= MAX_SHARDS && shards * lock->members <= MAX_LOCKS / 2)
            changes[count++] = (Change){CHANGE_SHARDS, .amount = (double)shards};
    for (size_t i = 0; i < LOCK_KIND_COUNT && count < MOST_CHANGES; i++)
        if (is_alternative(model, lock, LOCK_KINDS[i]))
            changes[count++] = (Change){CHANGE_KIND, .kind = LOCK_KINDS[i]};
    return count;
}

static void apply(Change change, LockSpec *lock) {
    if (change.type == CHANGE_REMOVE)
        lock->is_removed = true;
    else if (change.type == CHANGE_PRIVATE)
        lock->is_private = true;
    else if (change.type == CHANGE_HOLDS)
        lock->hold_scale = change.amount;
    else if (change.type == CHANGE_SHARDS)
        lock->shards = (uint64_t)change.amount;
    else
        lock_change_kind(lock, change.kind);
}

static const char *assumption_of(Change change, const LockSpec *lock) {
    switch (change.type) {
    case CHANGE_REMOVE:
        return lock && lock->is_line ? "nothing takes the place of its accesses"
                                     : "the work under it stays, and needs no lock";
    case CHANGE_PRIVATE:
        return lock && lock->is_falsely_shared
                   ? "you pad it, so that each thread's part has 64 bytes to itself"
                   : "you give each thread its own, and combine them seldom";
    case CHANGE_HOLDS:
        return "half of the work under it goes away";
    case CHANGE_SHARDS:
        return lock && lock->skews && !lock->spreads_evenly
                   ? "each hot key stays on one shard, and the rest spread evenly"
                   : "requests spread evenly; one hot key would gain nothing";
    case CHANGE_KIND:
        return "the machine's costs hold for that kind";
    }
    UNREACHABLE();
}

static const char *action_of(Change change, const LockSpec *lock, Arena *arena) {
    const char *name = lock ? lock->name : "every lock";
    switch (change.type) {
    case CHANGE_REMOVE:
        return arena_format(arena, "Do without %s", name);
    case CHANGE_PRIVATE:
        return lock && lock->is_falsely_shared
                   ? arena_format(arena,
                                  "Pad %s, so that each thread's part has a cache line to itself",
                                  name)
                   : arena_format(arena, "Give each thread its own %s, and combine them seldom",
                                  name);
    case CHANGE_HOLDS:
        return arena_format(arena, "Do half as much while holding %s", name);
    case CHANGE_SHARDS:
        return arena_format(arena, "Split %s into %.0f, by key", name, change.amount);
    case CHANGE_KIND:
        return arena_format(arena, "Make %s a lock of the kind %s", name, change.kind->name);
    }
    UNREACHABLE();
}

bool change_try(Trials *trials, const Model *from, const char *lock, Change change,
                Advice *advice) {
    static const char *const options[] = {"remove", "hold_scale", "shards", "kind", "private"};
    Arena *arena = trials->arena;
    const char *option = options[change.type];
    const char *value = change.type == CHANGE_REMOVE || change.type == CHANGE_PRIVATE ? "true"
                        : change.type == CHANGE_KIND ? change.kind->name
                                                     : arena_format(arena, "%.15g", change.amount);
    const char *key = lock_option_key(arena, lock ? lock : EVERY_LOCK, option);
    if (!value || !key)
        return FAIL_NO_MEMORY(trials->error);
    uint32_t number = lock ? lock_index_number(&trials->index, lock) : 0;
    assert(from->locks || !lock);
    const LockSpec *spec = lock ? &from->locks[number] : NULL;
    *advice = (Advice){lock ? lock : EVERY_LOCK,
                       arena_format(arena, "%s=%s", option, value),
                       assumption_of(change, spec),
                       arena_format(arena, "%s=%s", key, value),
                       .is_upper_bound = change.type == CHANGE_REMOVE,
                       spec && spec->is_line ? ADVICE_FOR_LINE : ADVICE_FOR_LOCK,
                       action_of(change, spec, arena)};
    Trial *trial = trials_add(trials, from, advice->change && advice->action ? advice->set : NULL);

    bool is_pattern = lock && strchr(lock, '*'); /* as it will be in the --set */
    for (uint32_t i = 0; trial && i < from->lock_count; i++)
        if (!lock || i == number || (is_pattern && matches_pattern(lock, from->locks[i].name)))
            apply(change, &trial->locks[i]);
    return trial != NULL;
}
