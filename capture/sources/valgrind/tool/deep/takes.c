/* Follows each change that an atomic makes to a word until its thread undoes it, and gathers the
 * evidence from which smpsim tells a lock from a count.
 *
 * Now and then a thread is made to give way just after such a take. Behind a lock the others then
 * wait, and past a count they go on. */
#include "capture/sources/valgrind/tool/deep/deep.h"

enum { KNOWN_MANNERS = 1 << 12, TAKES_ON_TRIAL = 64, ENOUGH_EVIDENCE = 24 };
enum { FARTHEST_TICKET = 128, MOMENT_STEPS = 1000, STEPS_TO_BACK_OUT = 24 };

static ULong mask_of(UInt size) {
    return size >= sizeof(ULong) ? ~0ULL : (1ULL << 8 * size) - 1;
}

static Bool is_one_bit(ULong value) {
    return value && !(value & (value - 1));
}

/* Adding or taking away one bit is a manner of its own, and all other changes are one. */
static Manner *manner_of(const MemoryAccess *access, ULong change) {
    static struct {
        ULong key;
        Manner *manner;
    } known_manners[KNOWN_MANNERS];
    ULong less = -change & mask_of(access->size);
    ULong shape = is_one_bit(change) ? 1 + (ULong)__builtin_ctzll(change)
                  : is_one_bit(less) ? 65 + (ULong)__builtin_ctzll(less)
                                     : 0;
    __auto_type known = &known_manners[(access->code + 61 * shape) % KNOWN_MANNERS];
    if (known->key == (access->code << 8 | shape))
        return known->manner;
    UInt site = site_of(access->code);
    known->key = access->code << 8 | shape;
    known->manner = &deep->manners[log_number((ULong)site << 8 | shape, &deep->manner_count,
                                              MOST_MANNERS, &(Bool){False})];
    known->manner->site = site;
    return known->manner;
}

/* Whether an atomic of this manner may take a lock. A thread that first sees a lock's release would
 * take that for the acquisition, so the counts of all threads decide. */
static Bool may_take(const Manner *manner) {
    return manner != deep->manners && manner->gives <= 2 * manner->takes &&
           (manner->takes < TAKES_ON_TRIAL + MOST_TAKES * living_threads ||
            4 * manner->episodes >= manner->takes);
}

static HeldWord *slot_of(ULong key) {
    return &deep->held[(key * 0x9e3779b97f4a7c15) >> 48];
}

static UInt own_takes_of(ULong key) {
    UInt count = 0;
    for (UInt i = 0; i < self->take_count; i++)
        count += self->takes[i].access.word.key == key;
    return count;
}

Bool is_held_by_another(ULong key) {
    const HeldWord *word = slot_of(key);
    return word->key == key && word->open_takes > 0 && word->open_takes > own_takes_of(key);
}

/* A thread that backs out of a take, and then waits, has not got past the holder. */
void takes_note_wait(ULong key, Way way, ULong spun) {
    HeldWord *word = slot_of(key);
    if (word->key != key)
        return;
    word->waits++;
    word->ways |= 1U << way;
    if (way == WAY_SLEEPING)
        word->spin_steps = (UInt)smaller(spun, UINT32_MAX);
    if (self->last_give.key == key && clock_now() < self->last_give.clock + MOMENT_STEPS)
        word->last_finished = self->last_give.last_finished;
}

static void remove_take(Take *take) {
    HeldWord *word = slot_of(take->access.word.key);
    if (take->manner && word->key == take->access.word.key && word->open_takes > 0)
        word->open_takes--;
    for (self->take_count--; take < self->takes + self->take_count; take++)
        *take = take[1];
}

void takes_forget_all(void) {
    while (self->take_count > 0)
        remove_take(&self->takes[self->take_count - 1]);
}

/* What a thread did to a word just before it slept on it was to say that it waits. */
void takes_forget_recent(ULong key) {
    for (UInt i = self->take_count; i-- > 0;)
        if (self->takes[i].access.word.key == key &&
            clock_now() < self->takes[i].access.clock + MOMENT_STEPS)
            remove_take(&self->takes[i]);
}

/* When there is no room, the oldest that is unlikely to be given back goes. */
static Take *add_take(void) {
    if (self->take_count == MOST_TAKES) {
        Take *end = self->takes + MOST_TAKES;
        Take *stale = self->takes;
        while (stale < end && (!stale->manner || is_mostly_given_back(stale->manner)))
            stale++;
        if (stale == end)
            takes_log_open();
        remove_take(stale < end ? stale : self->takes);
    }
    Take *take = &self->takes[self->take_count++];
    take->is_logged = False;
    take->is_sampled = self->is_sampling && is_in_burst(clock_now(), deep->shift);
    return take;
}

static void log_take(Take *take) {
    Entry entry = take->acquisition;
    if (take->manner) {
        entry = entry_about(ENTRY_TAKE, &take->access, take->line);
        entry.detail = (UInt)(take->manner - deep->manners);
    }
    log_append(entry);
    take->is_logged = True;
    if (self->is_sampling)
        sampling_spend(2);
}

/* Outside a burst, a take is logged only once something else is. */
void takes_log_open(void) {
    for (Take *take = self->takes; take < self->takes + self->take_count; take++)
        if (!take->is_logged && (!take->manner || take->line))
            log_take(take);
}

Bool takes_prolong_burst(void) {
    for (const Take *take = self->takes; take < self->takes + self->take_count; take++)
        if (take->is_sampled && take->is_logged &&
            clock_now() < take->access.clock + SAMPLE_PERIOD &&
            (!take->manner || (is_mostly_given_back(take->manner) &&
                               take->manner->passes <= take->manner->blocks + ENOUGH_EVIDENCE)))
            return True;
    return False;
}

void takes_add_library_hold(Entry acquisition) {
    Take *take = add_take();
    take->access = (MemoryAccess){.clock = acquisition.clock};
    take->manner = NULL;
    take->acquisition = acquisition;
    take->acquisition.time = time_now();
    if (self->is_sampling)
        log_take(take);
}

Bool takes_end_library_hold(UInt object, Bool must_log) {
    if (must_log)
        takes_log_open();
    for (Take *take = self->takes + self->take_count; take-- > self->takes;) {
        if (!take->manner && take->acquisition.object == object) {
            Bool is_logged = take->is_logged;
            remove_take(take);
            return is_logged;
        }
    }
    return True;
}

static void experiment(Manner *manner, MemoryWord word) {
    if (++manner->shared_takes < manner->next_experiment ||
        manner->blocks + manner->passes >= ENOUGH_EVIDENCE || manner->episodes == 0)
        return;
    manner->next_experiment = manner->shared_takes + manner->shared_takes / 4;
    if (is_between_processes(word))
        sleep_briefly();
    give_way(False);
}

/* A ticket lock is given back by a store near its counter. */
static void begin_take(const MemoryAccess *access, ULong before, ULong after, Manner *manner,
                       UInt line) {
    HeldWord *word = slot_of(access->word.key);
    Take *take = add_take();
    if (word->key != access->word.key)
        *word = (HeldWord){.key = access->word.key};
    word->open_takes++;
    take->access = *access;
    take->before = before;
    take->after = after;
    take->manner = manner;
    take->line = line;
    take->serial = ++word->serial;
    take->waits = word->waits;
    take->real_holds = word->real_holds;
    manner->takes++;
    Addr reach = manner->episodes == 0 || manner->ways[WAY_TICKET] ? FARTHEST_TICKET : 0;
    for (Addr near = -reach; near != reach + LINE_BYTES; near += LINE_BYTES)
        sampling_see_stores_at(access->word.address + near);
    if (line && self->is_sampling)
        log_take(take);
    if (line)
        experiment(manner, access->word);
}

static void note_blocking(Manner *manner, HeldWord *word) {
    manner->blocks++;
    for (UInt way = 0; way < WAY_COUNT; way++)
        manner->ways[way] += word->ways >> way & 1;
    manner->spin_steps = (UInt)larger(manner->spin_steps, word->spin_steps);
    word->ways = 0;
}

/* A hold that did more than back out has got past the holder, even if its thread waits next. */
static void note_finished(const Take *take, HeldWord *word) {
    if (self->last_give.key != word->key || clock_now() > self->last_give.clock + MOMENT_STEPS)
        self->last_give.last_finished = word->last_finished;
    Bool is_real = clock_now() >= take->access.clock + STEPS_TO_BACK_OUT;
    word->real_holds += is_real;
    self->last_give.key = is_real ? 0 : word->key;
    self->last_give.clock = clock_now();
    if ((Int)(take->serial - word->last_finished) > 0 && own_takes_of(word->key) == 1) {
        word->last_finished = take->serial;
        word->finisher = (UInt)(take->manner - deep->manners);
    }
}

/* One pass may be misread, but not a row of real holds. That must outweigh the many times that one
 * starved writer is seen to wait behind readers. */
static UInt weight_of_passes(const Take *take, const HeldWord *word) {
    return (UInt)larger(smaller(word->real_holds - take->real_holds, ENOUGH_EVIDENCE / 3), 1);
}

/* A thread that gives way here lets the waiters through, or they would queue for good. */
static void weigh_evidence(const Take *take) {
    HeldWord *word = slot_of(take->access.word.key);
    if (word->key != take->access.word.key)
        return;
    if ((Int)(word->last_finished - take->serial) > 0) {
        take->manner->passes += weight_of_passes(take, word);
        deep->manners[word->finisher].overtakes++;
    } else if (word->waits != take->waits) {
        note_blocking(take->manner, word);
    }
    if (word->waits != take->waits)
        give_way(is_between_processes(take->access.word));
    note_finished(take, word);
}

static void give(Take *take, const MemoryAccess *access, Bool is_plain) {
    take->manner->episodes++;
    weigh_evidence(take);
    if (take->is_logged) {
        Entry entry = entry_about(ENTRY_GIVE, access, take->line);
        entry.offset = (UChar)(take->access.word.key % LINE_BYTES);
        entry.detail = (UInt)(take->manner - deep->manners);
        entry.flags = is_plain ? FLAG_PLAIN_STORE : 0;
        log_append(entry);
    }
    if (self->waiting.contact.key == take->access.word.key)
        self->waiting.contact.key = 0;
    Bool may_end_burst = take->is_sampled && !is_in_burst(clock_now(), deep->shift);
    remove_take(take);
    if (may_end_burst)
        sampling_update();
}

/* A count clears bits too, so clearing counts only if nothing is set in their place, and if it is
 * not the same step again. */
static Bool undoes(const Take *take, ULong before, ULong after) {
    ULong mask = mask_of(take->access.size);
    ULong step = (take->after - take->before) & mask;
    ULong set_bits = take->after & ~take->before;
    if (((before - after) & mask) == step)
        return True;
    return ((after - before) & mask) != step &&
           (after == take->before || (set_bits && !(after & set_bits) && !(after & ~before)));
}

static Bool serves_next_ticket(const Take *take, const MemoryAccess *access, ULong value) {
    ULong unit = (take->after - take->before) & mask_of(take->access.size);
    ULong distance = access->word.key - take->access.word.key + FARTHEST_TICKET;
    Bool is_the_counter = distance == FARTHEST_TICKET && access->size == take->access.size;
    return distance <= 2ULL * FARTHEST_TICKET && !is_the_counter && is_one_bit(unit) &&
           access->size <= take->access.size &&
           value == ((take->before / unit + 1) & mask_of(access->size)) &&
           (take->manner->episodes == 0 ? take->before / unit > 1
                                        : take->manner->ways[WAY_TICKET] > 0);
}

static Bool give_if_undone(const MemoryAccess *access, ULong before, ULong after, Bool is_plain) {
    for (Take *take = self->takes + self->take_count; take-- > self->takes;) {
        if (!take->manner)
            continue;
        Bool is_undone = take->access.word.key == access->word.key &&
                         undoes(take, is_plain ? take->after : before, after);
        if (is_undone || serves_next_ticket(take, access, after)) {
            take->manner->ways[WAY_TICKET] += !is_undone;
            give(take, access, is_plain);
            return True;
        }
    }
    return False;
}

Bool takes_after_store(const MemoryAccess *access) {
    ULong value = 0;
    if (self->take_count == 0 || access->size > sizeof value)
        return False;
    VG_(memcpy)(&value, (const void *)access->word.address, access->size);
    return give_if_undone(access, 0, value, True);
}

/* The store has let a thread go on that was after the word `key`. A lock passes to one who came
 * later. Where the last to come lets the earlier ones go, it is a barrier. */
void takes_hand_over(ULong key, const MemoryAccess *access) {
    for (Take *take = self->takes + self->take_count; take-- > self->takes;) {
        if (!take->manner || take->access.word.key != key)
            continue;
        if (slot_of(key)->serial == take->serial && is_held_by_another(key)) {
            remove_take(take);
        } else {
            take->manner->ways[WAY_HAND_OVER]++;
            give(take, access, True);
        }
        return;
    }
}

static void log_atomic(const MemoryAccess *access, UInt line) {
    if (!line || !self->is_sampling || self->waiting.is_confirmed)
        return;
    log_append(entry_about(ENTRY_ATOMIC, access, line));
    sampling_spend(1);
}

static Bool is_known_count(const Manner *manner) {
    return manner->takes >= TAKES_ON_TRIAL && 4 * manner->episodes < manner->takes;
}

static void after_change(const MemoryAccess *access, ULong before, ULong after, UInt line) {
    ULong change = (after - before) & mask_of(access->size);
    Manner *manner = manner_of(access, change);
    if (self->take_count > 0 && give_if_undone(access, before, after, False)) {
        manner->gives++;
        return;
    }
    if (is_held_by_another(access->word.key))
        waiting_note_contact(access->word);
    else if (self->waiting.contact.key == access->word.key || is_known_count(manner))
        self->waiting.contact.key = 0;
    if (!is_mostly_given_back(manner))
        waiting_note_arrival(access->word.key, change);
    if (may_take(manner)) {
        begin_take(access, before, after, manner, line);
        return;
    }
    HeldWord *word = slot_of(access->word.key);
    word->serial += word->key == access->word.key;
    log_atomic(access, line);
}

void on_atomic(Addr address, ULong description, ULong before, ULong expected, ULong after) {
    if (self->library_stack)
        return;
    MemoryAccess access = access_from(address, description);
    UInt line = line_after_atomic(&access);
    if (before != expected || before == after) {
        log_atomic(&access, line);
        waiting_note_failure(&access);
        return;
    }
    if (self->waiting.is_attentive)
        waiting_note_progress();
    after_change(&access, before, after, line);
    waiting_note_write(&access);
}
