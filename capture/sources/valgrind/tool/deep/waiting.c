/* Notices when a thread spins, takes those steps back, and logs what it was waiting for.
 *
 * A sign of waiting is a pause, a yield, a failed atomic, or a loop that leaves the registers as
 * they were. It makes the tracer attentive to every load and store. The wait is confirmed if the
 * thread looks at a word again without getting anywhere, and it ends at the first progress. */
#include "capture/sources/valgrind/tool/deep/deep.h"

enum {
    CONTACT_STEPS = 2000,   /* a wait that begins so soon after meeting a held word is for that */
    STEPS_OF_PAUSE = 50,    /* where it only passes time */
    PATIENCE_STEPS = 60000, /* for seeing whether a waiter goes on to sleep */
    PATIENT_WAITS = 64,
    PROBE_BLOCKS = 12,
    FIRST_PROBE_GAP = 128,
    LAST_PROBE_GAP = 16384,
    EVENT_COUNTER_OFFSET = offsetof(VexGuestAMD64State, host_EvC_COUNTER),
};

/* Valgrind ends a thread's turn when this counter runs out. */
void give_way(Bool to_other_processes) {
    if (living_threads > 1)
        VG_(set_shadow_regs_area)(self->id, 0, EVENT_COUNTER_OFFSET, 4, (const UChar[4]){0});
    if (to_other_processes)
        raw_call(__NR_sched_yield, 0, 0, 0);
}

void sleep_briefly(void) {
    raw_call(__NR_nanosleep, (Long) & (struct vki_timespec){.tv_nsec = 4000000}, 0, 0);
}

static AwaitedWord *slot_of(ULong key) {
    return &deep->awaited[(key * 0x9e3779b97f4a7c15) >> 48];
}

static Bool has_contact(void) {
    return self->waiting.contact.key && clock_now() < self->waiting.contact_clock + CONTACT_STEPS;
}

static Entry entry_on(EntryType type, MemoryWord word) {
    return entry_about(type, &(MemoryAccess){.word = word}, line_number(word));
}

/* Waits come in runs, and the sooner one is found the less of it is taken for work. */
static void probe_soon(void) {
    Waiting *waiting = &self->waiting;
    waiting->last_active = clock_now();
    waiting->probe_gap = FIRST_PROBE_GAP;
    waiting->next_probe = clock_now() + FIRST_PROBE_GAP;
    running.next_tick =
        self->library_stack ? NEVER : smaller(running.next_tick, waiting->next_probe);
}

void waiting_note_contact(MemoryWord word) {
    Waiting *waiting = &self->waiting;
    if (waiting->contact.key != word.key || !has_contact())
        waiting->has_logged_contact = False;
    waiting->contact = word;
    waiting->contact_clock = clock_now();
    waiting->failures = 0;
    probe_soon();
}

void waiting_note_arrival(ULong key, ULong change) {
    Waiting *waiting = &self->waiting;
    waiting->arrivals[1] = waiting->arrivals[0];
    waiting->arrivals[0] = key + (change << 56);
    waiting->last_active = waiting->arrival_clock = running.clock;
}

static ULong recent_arrival(UInt which) {
    const Waiting *waiting = &self->waiting;
    return clock_now() < waiting->arrival_clock + CONTACT_STEPS ? waiting->arrivals[which] : 0;
}

/* Then it is the last to arrive at a barrier. */
Bool waiting_arrived_alike(ULong key) {
    const AwaitedWord *awaited = slot_of(key);
    return awaited->key == key && awaited->arrival &&
           (awaited->arrival == recent_arrival(0) || awaited->arrival == recent_arrival(1));
}

static void await(MemoryWord word, Bool is_armed) {
    AwaitedWord *awaited = slot_of(word.key);
    *awaited =
        (AwaitedWord){word.key, has_contact() ? self->waiting.contact.key : 0, recent_arrival(0),
                      awaited->key == word.key ? awaited->changed_at : 0, is_armed};
    sampling_see_stores_at(word.address);
}

void waiting_note_write(const MemoryAccess *access) {
    AwaitedWord *awaited = slot_of(access->word.key);
    if (!awaited->is_armed || awaited->key != access->word.key)
        return;
    awaited->is_armed = false;
    if (awaited->contact && awaited->contact != awaited->key)
        takes_hand_over(awaited->contact, access);
    Entry entry = entry_on(ENTRY_NOTIFY, access->word);
    entry.flags = waiting_arrived_alike(awaited->key) ? FLAG_OPENS_BARRIER : 0;
    entry.time = awaited->changed_at = time_now();
    log_event(entry);
    sampling_lead(awaited->key, entry.flags || !awaited->contact);
}

static void log_contact(void) {
    if (!self->waiting.has_logged_contact)
        log_event(entry_on(ENTRY_CONTACT, self->waiting.contact));
    self->waiting.has_logged_contact = True;
}

/* The wait is logged as if it began just before the last change, which is what ended it. Returns
 * that word, or NULL. */
static const MemoryWord *log_wait(void) {
    const Waiting *waiting = &self->waiting;
    const MemoryWord *cause = NULL;
    ULong changed_at = waiting->began_at;
    for (const Look *look = waiting->looks; look < waiting->looks + waiting->look_count; look++) {
        const AwaitedWord *awaited = slot_of(look->word.key);
        if (awaited->key == look->word.key && awaited->changed_at > changed_at) {
            cause = &look->word;
            changed_at = awaited->changed_at;
        }
    }
    if (!cause) {
        double ns = (double)(time_now() - waiting->began_at) * deep->ns_per_tick;
        if (ns > 100000)
            log_event((Entry){.detail = whole_microseconds(ns), .type = EVENT_UNSEEN_WAIT});
        return NULL;
    }
    Entry entry = entry_on(ENTRY_WAIT, *cause);
    entry.time = changed_at - 1;
    log_event(entry);
    entry = entry_on(ENTRY_WOKEN, *cause);
    entry.flags = FLAG_SPUN;
    log_event(entry);
    return cause;
}

/* The wait ended at its last sign, and what the thread has done since is work. */
void waiting_note_progress(void) {
    Waiting *waiting = &self->waiting;
    if (!waiting->is_attentive)
        return;
    if (waiting->is_confirmed) {
        ULong clock = clock_now();
        clock_set(smaller(waiting->began, clock));

        const MemoryWord *cause = log_wait();
        ULong work = clock - smaller(clock_now(), clock);
        if (cause)
            sampling_follow(cause->key);
        clock_set(clock_now() + work);
        probe_soon();
    } else if (waiting->has_yielded) {
        deep->lone_yields++;
    }
    waiting->is_attentive = waiting->is_confirmed = False;
    waiting->probe_blocks = 0;
    sampling_update();
}

static void pay_attention(ULong began) {
    Waiting *waiting = &self->waiting;
    waiting->is_attentive = True;
    waiting->has_looked_again = waiting->has_yielded = waiting->is_looping = False;
    waiting->began = began;
    waiting->last_sign = clock_now();
    waiting->spun = waiting->signs = waiting->look_count = 0;
    sampling_update();
}

/* A thread that looks at many words is searching, or is at work again. */
void waiting_note_look(MemoryWord word) {
    Waiting *waiting = &self->waiting;
    for (Look *look = waiting->looks; look < waiting->looks + waiting->look_count; look++) {
        if (look->word.key == word.key) {
            waiting->has_looked_again |= look->sign != waiting->signs;
            return;
        }
    }
    if (waiting->look_count < MOST_LOOKS)
        waiting->looks[waiting->look_count++] = (Look){word, waiting->signs};
    else if (!waiting->has_looked_again)
        waiting_note_progress();
}

static void confirm(void) {
    Waiting *waiting = &self->waiting;
    for (UInt i = 0; i < waiting->look_count && !has_contact(); i++) {
        if (is_held_by_another(waiting->looks[i].word.key)) {
            waiting_note_contact(waiting->looks[i].word);
            waiting->contact_clock = waiting->began;
        }
    }
    if (has_contact())
        waiting->began = smaller(waiting->began, waiting->contact_clock);
    waiting->is_confirmed = True;
    waiting->began_at = time_now();
    waiting->is_patient = ++deep->spin_waits < PATIENT_WAITS || deep->spin_waits % 64 == 0;
}

static void go_on_waiting(Way way) {
    Waiting *waiting = &self->waiting;
    Bool is_between = False;
    waiting->spun += clock_now() - smaller(waiting->began, clock_now());
    log_rewind(waiting->began);
    waiting->began = clock_now();
    if (has_contact()) {
        log_contact();
        takes_note_wait(waiting->contact.key, way, waiting->spun);
        is_between = is_between_processes(waiting->contact);
    }
    for (const Look *look = waiting->looks; look < waiting->looks + waiting->look_count; look++) {
        await(look->word, True);
        is_between |= is_between_processes(look->word);
    }
    Bool is_watched = waiting->look_count > 0 || waiting->signs > PATIENT_WAITS;
    if (is_watched && (!waiting->is_patient || waiting->spun > PATIENCE_STEPS))
        give_way(is_between || living_threads == 1);
}

static void note_sign(Way way) {
    Waiting *waiting = &self->waiting;
    if (!waiting->is_attentive || waiting->probe_blocks)
        pay_attention(clock_now());
    waiting->probe_blocks = 0;
    waiting->signs++;
    if (!waiting->is_confirmed && (has_contact() || waiting->has_looked_again))
        confirm();
    if (waiting->is_confirmed)
        go_on_waiting(way);
    waiting->last_sign = clock_now();
}

/* One failure is only a try, or the first step of a compare-and-swap loop. */
void waiting_note_failure(const MemoryAccess *access) {
    Waiting *waiting = &self->waiting;
    if (waiting->contact.key != access->word.key || !has_contact()) {
        waiting_note_contact(access->word);
    } else if (++waiting->failures >= 3 && is_held_by_another(access->word.key)) {
        note_sign(WAY_SWAPPING);
    }
    if (waiting->is_attentive)
        waiting_note_look(access->word);
}

void on_pause(void) {
    if (self->library_stack) { /* a pthread spin lock */
        give_way(living_threads == 1);
        return;
    }
    running.clock += STEPS_OF_PAUSE;
    note_sign(WAY_READING);
}

/* The first few yields are not carried out, so that the thread shows what it looks at. */
void on_yield(void) {
    Waiting *waiting = &self->waiting;
    if (!self->library_stack) {
        note_sign(WAY_YIELDING);
        waiting->has_yielded = True;
    }
    if (!waiting->is_confirmed && ++waiting->yields % 4 == 0)
        give_way(True);
}

/* A futex is the word that it waits for, unless it has just met another. */
void waiting_before_sleep(Way way, const MemoryWord *futex) {
    Waiting *waiting = &self->waiting;
    ULong spun = waiting->is_confirmed ? waiting->spun : 0;
    if (futex && !has_contact() && is_held_by_another(futex->key))
        waiting_note_contact(*futex);
    if (waiting->is_confirmed) { /* the sleep is the rest of the same wait */
        log_rewind(waiting->began);
        waiting->is_confirmed = waiting->has_yielded = False;
    }
    waiting_note_progress();

    waiting->has_spun_first = spun > CONTACT_STEPS;
    if (has_contact()) {
        log_contact();
        takes_note_wait(waiting->contact.key, way, spun);
    }
    if (futex) {
        takes_forget_recent(futex->key);
        await(*futex, False);
    }
}

static ULong state_at(Addr code) {
    ULong registers[(REGISTER(CC_NDEP) - REGISTER(RAX)) / sizeof(ULong)];
    ULong vectors[32];
    VG_(get_shadow_regs_area)(self->id, (UChar *)registers, 0, REGISTER(RAX), sizeof registers);
    VG_(get_shadow_regs_area)(self->id, (UChar *)vectors, 0, REGISTER(YMM0), sizeof vectors);
    for (SizeT i = 0; i < sizeof registers / sizeof *registers; i++)
        code = code * 0x9e3779b97f4a7c15 + registers[i];
    for (SizeT i = 0; i < sizeof vectors / sizeof *vectors; i++)
        code = code * 0x9e3779b97f4a7c15 + vectors[i];
    return code;
}

/* Unless it has just met a held word, it is not known when in the last gap the loop began. */
static void found_loop(void) {
    Waiting *waiting = &self->waiting;
    waiting->probe_blocks = 0;
    waiting->has_looked_again = True;
    if (!waiting->is_confirmed)
        waiting->began = larger(waiting->last_active, running.clock - waiting->probe_gap / 2);
    note_sign(WAY_READING);
    waiting->is_patient = False;
    waiting->is_looping = True;
}

static void probe(Addr code) {
    Waiting *waiting = &self->waiting;
    if (waiting->look_count > 0 && state_at(code) == waiting->probe_state)
        found_loop();
    else if (--waiting->probe_blocks == 0)
        waiting_note_progress();
}

void waiting_tick(Addr code) {
    Waiting *waiting = &self->waiting;
    if (waiting->probe_blocks > 0) {
        probe(code);
    } else if (waiting->is_confirmed && waiting->is_looping &&
               state_at(code) == waiting->probe_state) {
        found_loop();
    } else if (waiting->is_attentive) {
        if (running.clock >=
            waiting->last_sign + (waiting->is_looping ? FIRST_PROBE_GAP : CONTACT_STEPS))
            waiting_note_progress();
    } else if (running.clock >= waiting->next_probe && spaces_are_shared()) {
        waiting->probe_gap = smaller(waiting->probe_gap * 3 / 2 + FIRST_PROBE_GAP, LAST_PROBE_GAP);
        waiting->next_probe = running.clock + waiting->probe_gap;
        waiting->probe_state = state_at(code);
        waiting->probe_blocks = PROBE_BLOCKS;
        pay_attention(running.clock);
    }
}

ULong waiting_next_tick(void) {
    const Waiting *waiting = &self->waiting;
    if (waiting->probe_blocks > 0 || (waiting->is_confirmed && waiting->is_looping))
        return 0;
    if (waiting->is_attentive)
        return waiting->last_sign + CONTACT_STEPS;
    return spaces_are_shared() ? waiting->next_probe : NEVER;
}
