#include "analysis/callers.h"

#include <string.h>

/* Without an offset, a compiler's suffix such as .isra.0, or a twin's number. */
static bool is_same_routine(const char *a, const char *b) {
    size_t length = strcspn(a, "+. ");
    return length == strcspn(b, "+. ") && strncmp(a, b, length) == 0;
}

static const char *last_field_of(const char *name) {
    const char *field = name;
    for (const char *letter = name; *letter && *letter != ' '; letter++)
        field = strchr(".>&", *letter) ? letter + 1 : field;
    return field;
}

/* A routine may take a spin lock and a semaphore, and perf says which it waited for. */
static bool may_be_same_kind(const char *type, const char *kind) {
    static const char *const pairs[][2] = {
        {"spinlock", "mcs"}, {"rwlock", "rwspin"}, {"rwsem", "rwsem"}, {"mutex", "adaptive"}};
    bool is_known = false;
    for (size_t i = 0; type && kind && i < COUNT_OF(pairs); i++) {
        is_known |= strcmp(kind, pairs[i][1]) == 0;
        if (strncmp(type, pairs[i][0], strlen(pairs[i][0])) == 0 && strcmp(kind, pairs[i][1]) == 0)
            return true;
    }
    return !is_known;
}

static bool belongs_to(const LockResult *row, const LockResult *lock) {
    if (lock->sharing || !may_be_same_kind(row->kind, lock->kind))
        return false;
    if (!strchr(row->name, '+') &&
        is_same_routine(last_field_of(row->name), last_field_of(lock->name)))
        return true;
    for (size_t i = 0; i < lock->site_count; i++)
        if (is_same_routine(row->name, lock->sites[i].name))
            return true;
    return false;
}

/* Of several, the most waited-for. */
static const LockResult *find_owner(const LockResult *row, const Run *predicted) {
    for (size_t i = 0; i < predicted->lock_count; i++)
        if (belongs_to(row, &predicted->locks[i]))
            return &predicted->locks[i];
    return NULL;
}

static bool add_as_site(LockResult *lock, NamedCounters site) {
    NamedCounters *sites = reallocarray(lock->sites, lock->site_count + 1, sizeof *sites);
    if (!sites)
        return false;
    lock->sites = sites;
    sites[lock->site_count++] = site;
    return true;
}

static void absorb(LockResult *lock, const LockResult *row) {
    lock->counters.contentions += row->counters.contentions;
    lock->counters.wait_total += row->counters.wait_total;
    lock->waits.min = fmin(lock->waits.min, row->waits.min);
    lock->waits.max = fmax(lock->waits.max, row->waits.max);
}

bool gather_callers(Run *measured, const Run *predicted) {
    size_t count = measured->lock_count;
    bool has_memory = true;
    measured->lock_count = 0;
    for (size_t i = 0; i < count; i++) {
        LockResult row = measured->locks[i];
        const LockResult *owner = row.site_count == 0 ? find_owner(&row, predicted) : NULL;
        const LockResult *known = owner ? run_find_lock(measured, owner->name) : NULL;
        LockResult *lock =
            &measured->locks[known ? (size_t)(known - measured->locks) : measured->lock_count++];
        if (known)
            absorb(lock, &row);
        else
            *lock = row;
        if (owner) {
            lock->name = owner->name;
            has_memory &= add_as_site(lock, (NamedCounters){row.name, row.counters});
        }
        if (known)
            lock_result_free(&row);
    }
    run_sort(measured);
    return has_memory;
}
