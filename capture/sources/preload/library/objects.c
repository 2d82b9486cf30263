#include "capture/sources/preload/library/objects.h"

#include <semaphore.h>
#include <stddef.h>

#include "capture/sources/glibc_types.h"
#include "capture/sources/preload/library/places.h"
#include "capture/sources/preload/library/ranges.h"
#include "capture/sources/preload/library/recorder.h"

_Static_assert(offsetof(pthread_mutex_t, __data.__kind) == MUTEX_KIND_OFFSET &&
                   offsetof(pthread_mutex_t, __data.__list) == MUTEX_STAMP_OFFSET &&
                   offsetof(pthread_mutex_t, __data.__spins) == ROBUST_MUTEX_STAMP_OFFSET &&
                   offsetof(pthread_rwlock_t, __data.__pad3) == RWLOCK_STAMP_OFFSET &&
                   sizeof(sem_t) == SEMAPHORE_STAMP_OFFSET + 4 &&
                   sizeof(pthread_barrier_t) == BARRIER_STAMP_OFFSET + 4,
               "the stamps lie where glibc has room");

/* From here on, lives at one address are merged, so that the rest of the table lasts. */
enum { MOST_SEPARATE_LIVES = MOST_OBJECTS / 4 * 3 };

static ObjectType exact_type(const Sighting *sighting) {
    const volatile void *address = sighting->address;
    /* NOLINTBEGIN(clang-analyzer-core.NullDereference): the program has just used it */
    if (sighting->type == OBJECT_RWLOCK)
        return type_of_rwlock((int)((const volatile pthread_rwlock_t *)address)->__data.__flags);
    if (sighting->type == OBJECT_MUTEX)
        return type_of_mutex(((const volatile pthread_mutex_t *)address)->__data.__kind);
    /* NOLINTEND(clang-analyzer-core.NullDereference) */
    return sighting->type;
}

/* Whether to look at how its memory is mapped, which is slow. */
static bool may_be_shared(const Sighting *sighting) {
    const volatile void *address = sighting->address;
    if (sighting->type == OBJECT_MUTEX)
        return ((const volatile pthread_mutex_t *)address)->__data.__kind & KIND_PROCESS_SHARED;
    if (sighting->type == OBJECT_RWLOCK)
        return ((const volatile pthread_rwlock_t *)address)->__data.__shared != 0;
    if (sighting->type == OBJECT_CONDITION)
        return ((const volatile pthread_cond_t *)address)->__data.__wrefs & 1;
    return !sighting->is_being_made || sighting->may_be_shared;
}

/* Where the map cannot be read, as after chroot, an object is taken at its word if it has one. */
static bool is_in_shared_memory(const Sighting *sighting) {
    const MemoryRange *range =
        range_holding((uintptr_t)sighting->address, !stamp_of(sighting->address, sighting->type));
    bool has_said_so = sighting->is_being_made || sighting->type == OBJECT_MUTEX ||
                       sighting->type == OBJECT_RWLOCK || sighting->type == OBJECT_CONDITION;
    return range->end > 0 ? range->is_shared : has_said_so;
}

/* The parent's object that this one is a copy of, in a forked child; else NULL. */
static const Object *inherited_object(const Sighting *sighting, uint32_t stamp) {
    uintptr_t address = (uintptr_t)sighting->address;
    uint32_t number = stamp >> OBJECT_BITS == shared->stamp_check ? stamp % MOST_OBJECTS : 0;
    if (sighting->type == OBJECT_SPIN)
        number = table_get(table_key(KEY_ADDRESS, process.parent_image, address));
    const Object *object = &shared->objects[number];
    bool is_copy = object->address == address && object->type == exact_type(sighting);
    return is_copy && !sighting->is_being_made ? object : NULL;
}

static uint32_t find_origin(const Sighting *sighting, const Object *inherited) {
    uint64_t key = process_key(KEY_NAMED_ADDRESS, (uintptr_t)sighting->address);
    uint32_t named = table_get(key);
    if (named)
        table_put(key, 0);
    if (named && !sighting->is_being_made)
        return named;
    return inherited ? inherited->origin
                     : origin_of_lock(sighting->address, sighting->caller, sighting->is_being_made);
}

static void describe(const Sighting *sighting, uint32_t stamp, Object *life) {
    const Object *inherited = inherited_object(sighting, stamp);
    *life = (Object){(uintptr_t)sighting->address, process.image,
                     .parameter = inherited ? inherited->parameter : sighting->parameter,
                     .user = this_thread.lane->thread, .type = (uint8_t)exact_type(sighting)};
    if (object_is_lock(sighting->type) || sighting->caller) /* a semaphore may serve as a lock */
        life->origin = find_origin(sighting, inherited);
    int value;
    if (sighting->type == OBJECT_SEMAPHORE && sighting->address &&
        sem_getvalue((sem_t *)sighting->address, &value) == 0)
        life->parameter = (uint32_t)value;
    life->is_process_shared = may_be_shared(sighting) && is_in_shared_memory(sighting);
}

/* A thread that keeps making a lock in one place, for itself alone, needs only one number for them
 * all. The monitor only needs to tell their origins apart. */
static bool can_stand_for(const Object *last, const Object *life) {
    if (last->type != life->type || last->origin != life->origin || !object_is_lock(life->type) ||
        last->is_process_shared || life->is_process_shared)
        return false;
    if (last->user == life->user || shared->mode == WATCH_MONITOR)
        return true;
    bool is_filling_up = shared->object_count >= MOST_SEPARATE_LIVES;
    if (is_filling_up)
        shared->has_merged_lives = true;
    return is_filling_up;
}

static uint32_t number_for(const Object *life, uint32_t last) {
    if (last && can_stand_for(&shared->objects[last], life))
        return last;
    uint32_t number = shared_claim(&shared->object_count, MOST_OBJECTS);
    if (number)
        shared->objects[number] = *life;
    else
        shared->lost_events++;
    return number;
}

/* With no stamp to go by, processes agree on an object by its place in the file that they map. */
static uint32_t agree_by_file(const Object *life, uint32_t number) {
    const MemoryRange *range = &this_thread.lane->last_range;
    uint64_t key = table_key(KEY_PLACE_IN_FILE, life->type, place_in_file(range, life->address));
    return table_replace(key, 0, number);
}

/* Readers may see a new lock at the same moment, and then the first to stamp it wins. */
static uint32_t begin_life(const Sighting *sighting) {
    _Atomic uint32_t *stamp = stamp_of(sighting->address, sighting->type);
    uint32_t old_stamp = stamp ? *stamp : 0;
    uint64_t key = process_key(KEY_ADDRESS, (uintptr_t)sighting->address);
    uint32_t last = table_get(key);
    uint32_t number = sighting->is_being_made ? 0 : object_find(sighting->address, sighting->type);
    if (number)
        return number;

    Object life;
    describe(sighting, old_stamp, &life);
    number = number_for(&life, last);
    if (number == 0)
        return 0;
    if (!stamp)
        return table_replace(key, last,
                             life.is_process_shared ? agree_by_file(&life, number) : number);
    if (!atomic_compare_exchange_strong(stamp, &old_stamp,
                                        shared->stamp_check << OBJECT_BITS | number))
        return object_stamped(sighting->address, old_stamp);
    table_put(key, number);
    return number;
}

uint32_t object_begin_life(const Sighting *sighting) {
    Busy busy = own_work_begin();
    uint32_t number = begin_life(sighting);
    own_work_end(busy);
    return number;
}

uint32_t object_with_key(uint64_t key, ObjectType type) {
    uint32_t number = table_get(key);
    if (number)
        return number;
    number = shared_claim(&shared->object_count, MOST_OBJECTS);
    if (number)
        shared->objects[number].type = (uint8_t)type;
    return table_replace(key, 0, number);
}

/* The last object at the address may have been larger than this one, so its stamp is only read if
 * that is in the same page. */
static bool is_alive(const volatile void *address, uint32_t number) {
    ObjectType type = shared->objects[number].type;
    bool is_readable = (uintptr_t)address % SMALLEST_PAGE_BYTES <=
                       SMALLEST_PAGE_BYTES - MUTEX_STAMP_OFFSET - sizeof(uint32_t);
    return number && object_is_lock(type) && (!is_readable || object_find(address, type) == number);
}

void object_give_name(const volatile void *address, const char *name) {
    Busy busy = own_work_begin();
    uint32_t origin = origin_named(name);
    uint32_t last = table_get(process_key(KEY_ADDRESS, (uintptr_t)address));
    if (origin && is_alive(address, last))
        shared->objects[last].origin = origin;
    else
        table_put(process_key(KEY_NAMED_ADDRESS, (uintptr_t)address), origin);
    own_work_end(busy);
}
