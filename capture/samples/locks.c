/* Finds the locks in the bursts, recorded and hidden alike, and which of them each access is under.
 */
#include <math.h>
#include <pthread.h>
#include <semaphore.h>

#include "capture/samples/survey.h"

enum { DEEPEST_HOLDS = 8, FEWEST_READERS = 4 };

uint64_t place_in_sample(const ThreadSample *sample, uint64_t address) {
    const Mapping *mapping = mapping_in(sample, address);
    if (mapping && mapping->sort == MAPS_SHARED) /* a file's place is a hash, plus its offset */
        return UINT64_C(1) << 63 |
               (mapping->place / LINE_BYTES * LINE_BYTES + address - mapping->start);
    return (address ^ scramble(sample->process) << 47) & ~(UINT64_C(1) << 63);
}

static bool a_burst_takes_and_gives(const Profile *profile, uint64_t address) {
    FOR_EACH_SAMPLE (sample, profile) {
        bool takes = false;
        bool gives = false;
        for (const SampledAccess *access = sample->accesses;
             access < sample->accesses + sample->access_count; access++)
            if (access->address == address && access->changes)
                *(access->takes ? &takes : &gives) = true;
        if (takes && gives)
            return true;
    }
    return false;
}

static void list_false_locks(Profile *profile) {
    History *history = profile->history;
    for (const SyncObject *word = history->objects.items;
         word < history->objects.items + history->objects.count; word++)
        if (word->is_signal && !a_burst_takes_and_gives(profile, word->place))
            history->has_failed |= number_map_add(&profile->false_locks, word->place) == NO_NUMBER;
    FOR_EACH_SAMPLE (sample, profile)
        FOR_EACH_HELD (held, sample->taken)
            if (held->free_units > 0)
                history->has_failed |=
                    number_map_add(&profile->false_locks, held->address) == NO_NUMBER;
}

static bool may_be_lock(const Profile *profile, uint64_t address) {
    return number_map_find(&profile->false_locks, address) == NO_NUMBER;
}

/* A ticket lock's waiters watch the word beside the one that they take. */
void mark_hidden_locks(Profile *profile) {
    History *history = profile->history;
    NumberMap words = {0};
    list_false_locks(profile);
    FOR_EACH_SAMPLE (sample, profile) {
        for (const SampledAccess *access = sample->accesses;
             access < sample->accesses + sample->access_count; access++) {
            bool is_ticket = access->takes == OBJECT_TICKET_LOCK + 1;
            if (access->takes && may_be_lock(profile, access->address))
                history->has_failed |=
                    number_map_add(&words, is_ticket ? access->address / LINE_BYTES
                                                     : access->address) == NO_NUMBER;
        }
    }
    for (SyncObject *word = history->objects.items;
         word < history->objects.items + history->objects.count; word++)
        if (word->type == OBJECT_FUTEX || word->type == OBJECT_SPIN_WORD)
            word->is_priced |= number_map_find(&words, word->place) != NO_NUMBER ||
                               number_map_find(&words, word->place / LINE_BYTES) != NO_NUMBER;
    number_map_free(&words);
}

typedef struct {
    Survey *survey;
    AddressRanges recorded;  /* the objects whose insides a replay accounts for */
    NumberMap taking_places; /* of the instructions that take a lock */
    NumberMap awaited;       /* the addresses of hidden locks that threads waited for */
} LockSearch;

static size_t size_of(ObjectType type) {
    if (type == OBJECT_SPIN || type == OBJECT_RUNTIME_LOCK)
        return sizeof(pthread_spinlock_t);
    if (type == OBJECT_RWLOCK || type == OBJECT_WRITERS_RWLOCK)
        return sizeof(pthread_rwlock_t);
    if (type == OBJECT_CONDITION)
        return sizeof(pthread_cond_t);
    return object_is_lock(type) ? sizeof(pthread_mutex_t) : sizeof(sem_t);
}

/* OpenMP's unnamed lock, and any of LLVM's, are recorded under another address than their own. */
static void adopt_runtime_locks(LockSearch *search, uint32_t recorded) {
    Profile *profile = search->survey->profile;
    SyncObject *lock = &profile->history->objects.items[recorded];
    NumberMap seen = {0};
    FOR_EACH_SAMPLE (sample, profile) {
        for (const SampledAccess *take = sample->accesses;
             take < sample->accesses + sample->access_count; take++) {
            if (!take->takes ||
                !is_openmp_module(profile, profile_locate(sample->taken, take->pc)) ||
                number_map_add(&seen, take->address) + 1 != seen.keys.count)
                continue;
            lock->place = lock->place == UNNAMED_LOCK_PLACE ? take->address : lock->place;
            PUSH_OR_FAIL(profile->history, search->recorded,
                         (AddressRange){take->address, take->address + take->size, recorded,
                                        .rank = lock->user == SEVERAL_USERS});
        }
    }
    number_map_free(&seen);
}

/* Of several lives at one address, one that threads share is found. */
static void list_objects(LockSearch *search) {
    History *history = search->survey->history;
    uint32_t busiest = 0; /* of a runtime's */
    for (uint32_t i = 1; i < history->objects.count; i++) {
        const SyncObject *object = &history->objects.items[i];
        if (object->type == OBJECT_RUNTIME_LOCK &&
            object->acquisitions > history->objects.items[busiest].acquisitions)
            busiest = i;
        bool is_word = object->type == OBJECT_FUTEX || object->type == OBJECT_SPIN_WORD;
        if (is_word && object->is_priced)
            history->has_failed |= number_map_add(&search->awaited, object->place) == NO_NUMBER;
        else if (!is_word && object->place)
            PUSH_OR_FAIL(history, search->recorded,
                         (AddressRange){object->place, object->place + size_of(object->type), i,
                                        .rank = object->user == SEVERAL_USERS});
    }
    if (busiest)
        adopt_runtime_locks(search, busiest);
    ranges_sort(&search->recorded);
}

/* 0 if memory runs out. */
static uint32_t add_lock(LockSearch *search, const ThreadSample *sample, uint64_t address) {
    Survey *survey = search->survey;
    const AddressRange *range = ranges_find(&search->recorded, address);
    uint64_t place = place_in_sample(sample, address);
    uint32_t number = number_map_add(&survey->lock_places, place);
    survey->history->has_failed |= number == NO_NUMBER;
    bool is_awaited = number_map_find(&search->awaited, address) != NO_NUMBER;
    if (number == survey->locks.count)
        PUSH_OR_FAIL(survey->history, survey->locks,
                     (SeenLock){place, range ? range->item : 0, .type = OBJECT_MUTEX,
                                .is_shared = range ? range->rank : is_awaited,
                                .was_waited_for = is_awaited, .sample = sample,
                                .address = address});
    return survey->history->has_failed ? 0 : number;
}

static void note_take(LockSearch *search, const PlacedSample *sample, const SampledAccess *take) {
    Survey *survey = search->survey;
    uint32_t number = add_lock(search, sample->taken, take->address);
    SeenLock *lock = &survey->locks.items[number];
    survey->history->has_failed |=
        number_map_add(&search->taking_places, place_in_sample(sample->taken, take->pc)) ==
        NO_NUMBER;
    if (lock->proved_takes++ == 0) {
        lock->sample = sample->taken;
        lock->address = take->address;
        lock->take = take;
    }
    lock->first_thread = lock->first_thread ? lock->first_thread : sample->thread;
    lock->is_shared |= number && !lock->recorded && lock->first_thread != sample->thread;
    lock->type = take->takes <= OBJECT_OWN_LOCK ? take->takes - 1 : OBJECT_MUTEX;
}

static void list_locks(LockSearch *search, const PlacedSample *sample) {
    const Profile *profile = search->survey->profile;
    for (uint32_t i = 0; i < sample->access_count; i++)
        if (sample->accesses[i].takes && may_be_lock(profile, sample->accesses[i].address))
            note_take(search, sample, &sample->accesses[i]);
    FOR_EACH_HELD (held, sample->taken) {
        if (!may_be_lock(profile, held->address))
            continue;
        uint32_t number = add_lock(search, sample->taken, held->address);
        SeenLock *lock = &search->survey->locks.items[number];
        lock->held_samples++;
        lock->writer_samples += held->is_by_writer;
        lock->was_waited_for |= held->was_waited_for;
        lock->is_shared |= number && !lock->recorded && held->was_waited_for;
    }
}

/* At worst, a semaphore that threads waited for lets only as many work as it has units. */
static void doubt_semaphores(const LockSearch *search) {
    uint16_t units = 0;
    FOR_EACH_SAMPLE (sample, search->survey->profile)
        FOR_EACH_HELD (held, sample->taken)
            if (held->free_units > units &&
                number_map_find(&search->awaited, held->address) != NO_NUMBER)
                units = held->free_units;
    if (units > 0)
        history_doubt(search->survey->history, (HistoryDoubt){DOUBT_UNITS, .size = 1.0 / units});
}

/* A lock that far more accesses join than take is mostly held by readers. Its word is priced as any
 * shared line is, and its writers are a doubt, unless their holds are long enough for samples to
 * weigh. */
static void leave_out_readers_locks(Survey *survey) {
    FOR_EACH_SAMPLE (sample, survey->profile) {
        for (const SampledAccess *access = sample->accesses;
             access < sample->accesses + sample->access_count; access++) {
            uint32_t number = number_map_find(&survey->lock_places,
                                              place_in_sample(sample->taken, access->address));
            if (number != NO_NUMBER)
                survey->locks.items[number].joins += access->joins;
        }
    }
    double writers = 0;
    for (SeenLock *lock = survey->locks.items; lock < survey->locks.items + survey->locks.count;
         lock++) {
        if (lock->recorded || !lock->is_shared || lock->joins < FEWEST_READERS ||
            lock->joins < 3 * lock->proved_takes || lock->joins < lock->writer_samples)
            continue;
        lock->is_shared = lock->was_waited_for = false;
        writers = fmax(writers, (lock->proved_takes + 0.5) / (lock->proved_takes + lock->joins));
    }
    history_doubt(survey->history, (HistoryDoubt){DOUBT_WRITERS, .size = writers});
}

typedef struct {
    uint32_t locks[DEEPEST_HOLDS];
    uint32_t count;
} Held;

static bool let_go(Held *held, uint32_t lock) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < held->count; i++)
        if (held->locks[i] != lock)
            held->locks[kept++] = held->locks[i];
    bool was_held = kept < held->count;
    held->count = kept;
    return was_held;
}

static void hold(Held *held, uint32_t lock) {
    let_go(held, lock);
    if (held->count < DEEPEST_HOLDS)
        held->locks[held->count++] = lock;
}

/* Any change to a ticket lock's line, after the take, gives it back. */
static uint32_t lock_changed_at(const Survey *survey, const Held *held, uint64_t place) {
    for (uint32_t i = 0; i < held->count; i++) {
        const SeenLock *lock = &survey->locks.items[held->locks[i]];
        if (lock->type == OBJECT_TICKET_LOCK && lock->place / sizeof place == place / sizeof place)
            return held->locks[i];
    }
    uint32_t number = number_map_find(&survey->lock_places, place);
    return number != NO_NUMBER && survey->locks.items[number].is_shared ? number : 0;
}

/* Returns those that it gives without having taken them, which were held from its start. */
static Held find_roles(LockSearch *search, SeenBurst *burst) {
    Survey *survey = search->survey;
    const PlacedSample *sample = burst->sample;
    Held held = {.count = 0};
    Held at_start = {.count = 0};
    for (uint32_t i = 0; i < sample->access_count; i++) {
        const SampledAccess *access = &sample->accesses[i];
        SeenAccess *seen = &burst->seen[i];
        seen->place = place_in_sample(sample->taken, access->address);
        seen->role =
            ranges_find(&search->recorded, access->address) ? ROLE_IN_RECORDED_OBJECT : ROLE_DATA;
        if (!access->changes || !(seen->lock = lock_changed_at(survey, &held, seen->place)))
            continue;
        SeenLock *lock = &survey->locks.items[seen->lock];
        bool takes = number_map_find(&search->taking_places,
                                     place_in_sample(sample->taken, access->pc)) != NO_NUMBER;
        seen->role = takes ? ROLE_TAKES : ROLE_GIVES;
        lock->takes += takes;
        if (takes)
            hold(&held, seen->lock);
        else if (let_go(&held, seen->lock))
            lock->whole_holds++;
        else if (number_map_find(&survey->lock_places, seen->place) == seen->lock &&
                 held.count == 0)
            hold(&at_start, seen->lock);
    }
    return at_start;
}

static void find_holders(SeenBurst *burst, Held held) {
    for (SeenAccess *seen = burst->seen; seen < burst->seen + burst->sample->access_count; seen++) {
        if (seen->role == ROLE_GIVES)
            let_go(&held, seen->lock);
        seen->under = held.count > 0 ? held.locks[0] : 0;
        if (seen->role == ROLE_TAKES)
            hold(&held, seen->lock);
    }
}

/* The shared locks that a thread's events leave it with, as the history numbers them. */
static void follow_events(const History *history, const PlacedSample *sample, size_t *done,
                          Held *held) {
    const Event *events = thread_at(history, sample->thread)->events.items;
    for (const Event *event = events + *done; *done < sample->next_event; ++*done, event++) {
        if (event_is(event, EVENT_RELEASE))
            let_go(held, event->object);
        else if (event_is(event, EVENT_ACQUIRE) && !(event->flags & FLAG_SHARED) &&
                 object_of_event(history, event)->user == SEVERAL_USERS)
            hold(held, event->object);
    }
}

/* Each time that a holder is preempted, the other threads come to spin. */
static double find_spun_share(const Survey *survey) {
    const History *history = survey->history;
    double spins = 0;
    FOR_EACH_THREAD (thread, history) {
        const HistoryThread *own = thread_at(history, thread);
        for (const Event *event = own->events.items; event < own->events.items + own->events.count;
             event++)
            spins += event->type == EVENT_WAIT_END &&
                     object_of_event(history, event)->type == OBJECT_SPIN_WORD &&
                     object_of_event(history, event)->is_priced;
    }
    double ticks = (double)survey->profile->samples.count;
    return fmin(spins / fmax(ticks * (double)(history->threads.count - 1), 1), 1);
}

void survey_locks(Survey *survey) {
    History *history = survey->history;
    LockSearch search = {.survey = survey};
    history->has_failed |= number_map_add(&survey->lock_places, 0) == NO_NUMBER ||
                           !ARRAY_PUSH(survey->locks, (SeenLock){0});
    list_objects(&search);
    doubt_semaphores(&search);
    survey->spun_share = find_spun_share(survey);
    FOR_EACH_SAMPLE (sample, survey->profile)
        if (!history->has_failed)
            list_locks(&search, sample);
    if (!history->has_failed)
        leave_out_readers_locks(survey);
    Held recorded = {.count = 0};
    size_t done = 0;
    FOR_EACH_BURST (burst, survey) {
        if (history->has_failed)
            break;
        if (burst > survey->bursts.items && burst[-1].sample->thread != burst->sample->thread)
            done = recorded.count = 0;
        follow_events(history, burst->sample, &done, &recorded);
        Held at_start = find_roles(&search, burst);
        uint32_t under = recorded.count > 0 ? recorded.locks[0] : burst->sample->thinned_lock;
        if (under)
            at_start = (Held){
                {add_lock(&search, burst->sample->taken, history->objects.items[under].place)}, 1};
        find_holders(burst, at_start);
    }
    free(search.recorded.items);
    number_map_free(&search.taking_places);
    number_map_free(&search.awaited);
}
