#include "capture/sources/preload/library/held_locks.h"

#include <pthread.h>

#include "capture/sources/preload/library/ticks.h"
#include "capture/sources/preload/library/words.h"

typedef enum { HOLDER_UNKNOWN, HOLDER_SELF, HOLDER_OTHER } Holder;

/* glibc's recursive locks name their holder, after the lock's word and its count. stdio's give the
 * thread's own block, whose first and third words are its address, and the others its id. */
static Holder find_named_holder(LockWord *lock) {
    uint64_t name = 0;
    if (lock->size != sizeof(int) || !read_own_memory(lock->address + 8, &name, sizeof name))
        return HOLDER_UNKNOWN;
    if (name == (uint64_t)pthread_self())
        return HOLDER_SELF;
    if ((int32_t)name == this_thread.id) {
        lock->gives_id |= lock->last_id && lock->last_id != this_thread.id;
        lock->last_id = this_thread.id;
        return HOLDER_SELF;
    }
    uint64_t heads[3] = {0};
    bool is_block = name && read_own_memory(name, heads, sizeof heads) && heads[0] == name &&
                    heads[1] != name && heads[2] == name;
    return lock->gives_id || is_block ? HOLDER_OTHER : HOLDER_UNKNOWN;
}

static Holder find_holder(LockWord *lock) {
    Holder named = find_named_holder(lock);
    if (named != HOLDER_UNKNOWN)
        return named;
    uint32_t taker = word_taker(lock->address);
    return !taker                                      ? HOLDER_UNKNOWN
           : &shared->lanes[taker] == this_thread.lane ? HOLDER_SELF
                                                       : HOLDER_OTHER;
}

static void add_if_held(ThreadSample *sample, LockWord *lock, uint64_t value) {
    enum { MOST_UNITS = 1024 }; /* a larger value is more likely a pointer */
    if (!lock->is_free_at_zero && value > 1 && value <= MOST_UNITS)
        sample->held[sample->held_count++] =
            (HeldLock){lock->address, .free_units = (uint16_t)value};
    if ((value != 0) != lock->is_free_at_zero || (lock->counts_readers && shows_readers(value)))
        return;
    Holder holder = find_holder(lock);
    if (holder == HOLDER_OTHER)
        return;
    sample->held[sample->held_count++] =
        (HeldLock){lock->address, lock->was_waited_for, .is_own = holder == HOLDER_SELF,
                   .is_by_writer = lock->counts_readers};
}

void add_held_locks(ThreadSample *sample) {
    for (size_t i = 0; i < WATCHED_LOCKS && sample->held_count < MOST_HELD_WORDS; i++) {
        LockWord *lock = &shared->watched_locks[i];
        uint64_t value = 0;
        size_t size = lock->size;
        if (lock->image == process.image && size <= sizeof value &&
            read_own_memory(lock->address, &value, size))
            add_if_held(sample, lock, value);
    }
}
