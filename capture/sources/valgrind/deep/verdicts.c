#include "capture/sources/valgrind/deep/verdicts.h"

#include "capture/sources/valgrind/deep/entries.h"

/* A waiter that has spun no longer than this before it sleeps has only been on its way there. */
enum { STEPS_TO_FALL_ASLEEP = 300 };

/* A few passes may be misread, as when a thread backs out of a take and is slow to wait. */
static bool keeps_others_out(const Manner *manner) {
    return is_mostly_given_back(manner) && manner->blocks > 4 * manner->passes;
}

/* It guards something of its own, as a bit does beside a count of pins. */
static bool ignores_other_holders(const Manner *manner) {
    return keeps_others_out(manner) && 4 * manner->overtakes > manner->blocks;
}

static uint64_t key_of(const Entry *entry, bool is_bit_apart) {
    return key_of_pair(entry->object, 2U * entry->offset + is_bit_apart);
}

static HiddenLock *find(const Verdicts *verdicts, const Entry *entry, bool is_bit_apart) {
    uint32_t number = number_map_find(&verdicts->numbers, key_of(entry, is_bit_apart));
    return number < verdicts->locks.count ? &verdicts->locks.items[number] : NULL;
}

/* Readers and writers often take a lock at one instruction, and then it is one even where no writer
 * came. */
static bool proves_lock(const Verdicts *verdicts, const Manner *manner) {
    return keeps_others_out(manner) ||
           (is_mostly_given_back(manner) && verdicts->site_excludes[manner->site]);
}

static bool note_give(Verdicts *verdicts, const Entry *give) {
    const Manner *manner = &verdicts->log->manners[give->detail];
    if (!proves_lock(verdicts, manner))
        return true;
    uint32_t number =
        number_map_add(&verdicts->numbers, key_of(give, ignores_other_holders(manner)));
    if (number == NO_NUMBER ||
        (number == verdicts->locks.count &&
         !ARRAY_PUSH(verdicts->locks, (HiddenLock){give->object, .offset = give->offset})))
        return false;
    HiddenLock *lock = &verdicts->locks.items[number];
    if (keeps_others_out(manner) && manner->spin_steps > lock->spin_steps)
        lock->spin_steps = manner->spin_steps;
    for (size_t way = 0; way < WAY_COUNT; way++)
        lock->ways[way] = manner->ways[way] > lock->ways[way] ? manner->ways[way] : lock->ways[way];
    return true;
}

static bool note_reader(Verdicts *verdicts, const Entry *give) {
    bool is_reader = false;
    HiddenLock *lock = lock_taken_by(verdicts, give, &is_reader);
    if (lock)
        lock->has_readers |= is_reader;
    return true;
}

static bool visit_gives(Verdicts *verdicts, bool (*visit)(Verdicts *, const Entry *)) {
    FOR_EACH_DEEP_THREAD (thread, verdicts->log) {
        EntryReader reader = entries_of(verdicts->log, thread);
        for (const Entry *entry; (entry = next_entry(&reader));)
            if (entry->type == ENTRY_GIVE && !visit(verdicts, entry))
                return false;
    }
    return true;
}

/* A lock's kind is told by how its waiters wait in the end: one that spins and then sleeps is a
 * mutex. */
static ObjectType type_of(const HiddenLock *lock) {
    const uint32_t *ways = lock->ways;
    if (lock->has_readers)
        return ways[WAY_SLEEPING] || !(ways[WAY_READING] + ways[WAY_SWAPPING] + ways[WAY_YIELDING])
                   ? OBJECT_RWLOCK
                   : OBJECT_SPINNING_RWLOCK;
    if (ways[WAY_SLEEPING])
        return lock->spin_steps > STEPS_TO_FALL_ASLEEP ? OBJECT_ADAPTIVE_MUTEX : OBJECT_MUTEX;
    if (ways[WAY_TICKET])
        return OBJECT_TICKET_LOCK;
    if (ways[WAY_HAND_OVER])
        return OBJECT_QUEUE_LOCK;
    if (ways[WAY_YIELDING])
        return OBJECT_YIELDING_LOCK;
    return ways[WAY_SWAPPING] ? OBJECT_TAS_LOCK : OBJECT_SPIN;
}

bool verdicts_reach(Verdicts *verdicts, const DeepLog *log) {
    *verdicts = (Verdicts){log, .site_excludes = calloc(MOST_DEEP_SITES, sizeof(bool))};
    if (!verdicts->site_excludes)
        return false;
    for (const Manner *manner = &log->manners[1]; manner <= &log->manners[log->manner_count];
         manner++)
        verdicts->site_excludes[manner->site] |=
            keeps_others_out(manner) && !ignores_other_holders(manner);
    if (!visit_gives(verdicts, note_give))
        return false;
    visit_gives(verdicts, note_reader);

    for (size_t i = 0; i < verdicts->locks.count; i++)
        verdicts->locks.items[i].type = type_of(&verdicts->locks.items[i]);
    return true;
}

void verdicts_free(Verdicts *verdicts) {
    number_map_free(&verdicts->numbers);
    free(verdicts->locks.items);
    free(verdicts->site_excludes);
}

/* A manner of which little is known, such as a slow path's, goes with the word that it is on. */
HiddenLock *lock_taken_by(const Verdicts *verdicts, const Entry *entry, bool *is_reader) {
    const Manner *manner = &verdicts->log->manners[entry->detail];
    *is_reader = !keeps_others_out(manner) && manner->passes > 0;
    return find(verdicts, entry, ignores_other_holders(manner));
}

bool is_on_lock_word(const Verdicts *verdicts, const Entry *entry) {
    return find(verdicts, entry, false) || find(verdicts, entry, true);
}
