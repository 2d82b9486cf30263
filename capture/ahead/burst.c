#include "capture/ahead/burst.h"

#include "base/random.h"

enum { MOST_TESTS_IN_BURST = 4, RESULTS_WANTED = 3, MOST_TRIES = 64, STEPS_INTO_A_WAIT = 400 };

/* Code that is further off than this is taken to be another module's. */
static const uint64_t FAR_BYTES = 1 << 24;

/* What the copy has done lately, for when it comes to a wait. */
typedef struct {
    Touch atomic, look;
    uint32_t atomic_step, looks, waits;
    int tests;
} Recent;

/* A lock's readers and writers may use one instruction, and differ only in what they add. */
static uint64_t key_of_atomic(const Burst *burst, ThreadCopy *copy, LockTestResult *known) {
    CopyMark before;
    copy_mark(copy, &before);
    uint64_t change = copy_step(copy) == STEP_DONE ? copy->touch.after - copy->touch.before : 0;
    *known = change != 0 && burst->know_atomic ? burst->know_atomic(copy) : TEST_SHOWS_NOTHING;
    copy_rewind(copy, &before);
    return scramble(copy->registers.pc + scramble(change));
}

static TestedAtomic *test_atomic(Burst *burst, ThreadCopy *copy, Recent *recent) {
    LockTestResult known;
    uint64_t key = key_of_atomic(burst, copy, &known);
    TestedAtomic *atomic = &burst->atomics[key % TESTED_ATOMICS];
    if (atomic->key != key)
        *atomic = (TestedAtomic){key, .spreads = burst->would_spread && burst->would_spread(copy)};
    if (atomic->spreads)
        return atomic;
    if (known == TEST_SHOWS_NO_LOCK)
        *atomic = (TestedAtomic){key, .others = RESULTS_WANTED};
    if (known == TEST_SHOWS_LOCK)
        *atomic = (TestedAtomic){key, .locks = RESULTS_WANTED, .type = OBJECT_HEIR_LOCK};
    if (atomic->locks + atomic->others >= RESULTS_WANTED || atomic->tries >= MOST_TRIES ||
        recent->tests >= MOST_TESTS_IN_BURST)
        return atomic;
    ObjectType type = OBJECT_MUTEX;
    LockTestResult result = test_for_lock(copy, &type);
    recent->tests += result == TEST_SHOWS_LOCK || atomic->tries > 0;
    atomic->tries++;
    if (result != TEST_SHOWS_NOTHING)
        ++*(result == TEST_SHOWS_LOCK ? &atomic->locks : &atomic->others);
    atomic->type = result == TEST_SHOWS_LOCK ? (uint8_t)type : atomic->type;
    return atomic;
}

/* NULL unless the copy has come to an atomic. */
static const TestedAtomic *test_next(Burst *burst, ThreadCopy *copy, Recent *recent) {
    MemoryOperand next = copy_peek(copy)->memory;
    return next.size && next.is_atomic && next.base != SP ? test_atomic(burst, copy, recent) : NULL;
}

static void follow_calls(Burst *burst, const ThreadCopy *copy) {
    if (copy->last->action == DO_CALL) {
        burst->entries[burst->depth % DEEPEST_CALLS] = copy->registers.pc;
        burst->calls[burst->depth++ % DEEPEST_CALLS] = copy->last->pc + copy->last->length;
    } else if (copy->last->action == DO_JUMP && burst->depth > 0 &&
               burst->entries[(burst->depth - 1) % DEEPEST_CALLS] == copy->last->pc) {
        burst->entries[(burst->depth - 1) % DEEPEST_CALLS] = copy->registers.pc; /* a stub */
    } else if (copy->last->action == DO_RETURN && burst->depth > 0) {
        burst->depth--;
    }
}

static void find_caller(const Burst *burst, const ThreadCopy *copy, SampledAccess *access) {
    for (uint32_t depth = burst->depth; depth > 0 && burst->depth - depth < DEEPEST_CALLS;
         depth--) {
        uint64_t caller = burst->calls[(depth - 1) % DEEPEST_CALLS];
        if (burst->is_library ? burst->is_library(copy, caller - 1)
                              : caller - access->pc + FAR_BYTES <= 2 * FAR_BYTES)
            continue;
        access->caller = caller;
        access->entry = burst->is_library ? burst->entries[(depth - 1) % DEEPEST_CALLS] : 0;
        return;
    }
}

static void add_access(Burst *burst, const ThreadCopy *copy, const TestedAtomic *atomic) {
    Touch touch = copy->touch;
    bool changes = touch.after != touch.before;
    bool takes = atomic && changes && atomic->locks > atomic->others;
    SampledAccess *access = &burst->accesses[burst->access_count++];
    *access = (SampledAccess){touch.address,
                              copy->last->pc,
                              .ns = burst->ns,
                              touch.size,
                              touch.sort,
                              takes ? (uint8_t)(atomic->type + 1) : 0,
                              changes,
                              .joins = atomic && touch.after > touch.before &&
                                       atomic->others > atomic->locks,
                              .address_load = burst->pipeline.run.address_load};
    find_caller(burst, copy, access);
    if (takes && atomic->type != OBJECT_TICKET_LOCK && burst->open_take.size == 0)
        burst->open_take = touch;
    else if (changes && touch.address == burst->open_take.address)
        burst->open_take.size = 0;
}

/* A pause now and then is no wait, and nor is a loop that reads its bound again and again. */
static bool is_waiting(Recent *recent, const Burst *burst, Touch touch, StepEnd end) {
    uint32_t step = burst->pipeline.run.count;
    if (touch_may_be_shared(touch)) {
        bool is_same = touch.address == recent->look.address && touch.after == recent->look.after;
        recent->looks = is_same ? recent->looks + 1 : 0;
        recent->waits = touch.after != touch.before ? 0 : recent->waits;
        recent->look = touch;
    }
    if (touch_may_be_shared(touch) && touch.sort == ACCESS_ATOMIC) {
        recent->atomic = touch;
        recent->atomic_step = step;
    }
    if (step - recent->atomic_step > STEPS_INTO_A_WAIT)
        recent->atomic.size = 0;
    recent->waits += step_waits(end);
    return end == STEP_SLEPT || recent->waits > 1 ||
           (recent->looks > 8 && recent->atomic.size &&
            recent->atomic.after == recent->atomic.before &&
            recent->atomic.address == recent->look.address);
}

/* A long string is not run, so its first lines stand for it. */
static void add_string(Burst *burst, const ThreadCopy *copy) {
    enum { LINES = 8 };
    const uint64_t *general = copy->registers.general;
    bool copies = copy->last->action == DO_COPY_STRING;
    if (!copies && copy->last->action != DO_FILL_STRING)
        return;
    for (uint64_t line = 0; line < LINES; line++) {
        SampledAccess access = {general[DI] + line * LINE_BYTES, copy->last->pc, .ns = ++burst->ns,
                                1, ACCESS_WRITE};
        burst->accesses[burst->access_count++] = access;
        if (copies)
            burst->accesses[burst->access_count++] = (SampledAccess){
                general[SI] + line * LINE_BYTES, access.pc + 1, .ns = access.ns, 1, ACCESS_READ};
    }
}

/* Returns whether it ended at a wait. */
static bool run_once(Burst *burst, ThreadCopy *copy, Recent *recent) {
    *recent = (Recent){.tests = 0};
    burst->ns = 0;
    burst->next_call = NO_CALL;
    burst->access_count = burst->depth = burst->open_take.size = 0;
    odometer_begin(&burst->odometer, &copy->registers);
    pipeline_begin(&burst->pipeline, burst->atomic_ns / burst->cycle_ns);
    for (int step = 0; step < BURST_STEPS && burst->access_count < MOST_ACCESSES; step++) {
        uint64_t pc = copy->registers.pc;
        const TestedAtomic *atomic = test_next(burst, copy, recent);
        StepEnd end = copy_step(copy);
        if (end == STEP_STUCK) {
            if (step == 0)
                add_string(burst, copy);
            burst->next_call = copy->last->action == DO_SYSTEM_CALL
                                   ? (int32_t)copy->registers.general[AX]
                                   : NO_CALL;
            return false;
        }
        follow_calls(burst, copy);
        odometer_note(&burst->odometer, &copy->registers);
        if (pc >= burst->own_code_start && pc < burst->own_code_end)
            continue;
        bool is_kept = touch_may_be_shared(copy->touch) && !(atomic && atomic->spreads);
        pipeline_add(&burst->pipeline, copy, is_kept ? (uint16_t)(burst->access_count + 1) : 0);
        burst->ns = burst->pipeline.run.cycles * burst->cycle_ns;
        if (is_kept)
            add_access(burst, copy, atomic);
        if (is_waiting(recent, burst, copy->touch, end))
            return true;
    }
    return false;
}

/* glibc asserts that a free mutex has no owner, and the copy would go on to report that. */
static void disown_if_mutex(ThreadCopy *copy, Touch word) {
    enum { MOST_THREAD_ID = 1 << 22 };
    struct {
        uint32_t word, count, owner, users;
    } mutex;
    if (word.size == sizeof mutex.word &&
        copied_memory_read(&copy->memory, word.address, &mutex, sizeof mutex) && mutex.count <= 1 &&
        mutex.owner <= MOST_THREAD_ID && mutex.users <= UINT16_MAX)
        copy_set_word(copy, (Touch){word.address + 2 * sizeof mutex.word, .size = word.size}, 0);
}

/* A rival that lost its CPU may hold a lock. So if the copy comes to wait, it starts again with
 * that lock free: first as most locks are, and then as a ticket lock is. */
void burst_run(Burst *burst, ThreadCopy *copy) {
    CopyMark start;
    copy_mark(copy, &start);
    Recent first;
    Recent later;
    if (!run_once(burst, copy, &first))
        return;
    copy_rewind(copy, &start);
    disown_if_mutex(copy, first.atomic);
    if (copy_set_word(copy, first.atomic.size ? first.atomic : first.look, 0) &&
        !run_once(burst, copy, &later))
        return;
    copy_rewind(copy, &start);
    if (first.atomic.size && first.look.address != first.atomic.address)
        copy_set_word(copy, first.look, first.atomic.before);
    run_once(burst, copy, &later);
}

bool burst_run_to_take(Burst *burst, ThreadCopy *copy, int *steps) {
    Recent recent = {.tests = 0};
    burst->ns = 0;
    burst->access_count = burst->depth = 0;
    for (int sleeps = 0; sleeps < 2 && --*steps > 0;) {
        const TestedAtomic *atomic = test_next(burst, copy, &recent);
        StepEnd end = copy_step(copy);
        if (end == STEP_STUCK)
            return false;
        sleeps += end == STEP_SLEPT;
        if (atomic && atomic->locks > atomic->others && copy->touch.after != copy->touch.before) {
            add_access(burst, copy, atomic);
            return true;
        }
    }
    return false;
}

bool burst_moves_data(Burst *burst) {
    enum { MANY_LINES = 32 };
    find_walks(&burst->walks, burst->accesses, burst->access_count);
    for (const Walk *walk = burst->walks.items; walk < burst->walks.items + MOST_WALKS; walk++)
        if (is_stream(walk, burst->ns) ||
            (walk->lines >= MANY_LINES && odometer_counts(&burst->odometer)))
            return true;
    return false;
}

float burst_look_again(Burst *burst, ThreadCopy *copy, Odometer *odometer, float most_progress) {
    enum { STEPS = 300, ACCESSES = 96 };
    float progress = 0;
    bool has_read = !odometer_counts(odometer);
    burst->access_count = burst->depth = 0;
    for (int step = 0; step < STEPS && (burst->access_count < ACCESSES || !has_read); step++) {
        if (!has_read && (has_read = copy->registers.pc == odometer->pc))
            progress = odometer_read(odometer, &copy->registers, most_progress);
        if (copy_step(copy) == STEP_STUCK) {
            add_string(burst, copy);
            break;
        }
        if (touch_may_be_shared(copy->touch) && burst->access_count < ACCESSES)
            add_access(burst, copy, NULL);
    }
    return progress;
}
