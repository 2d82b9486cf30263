#include "capture/sources/supervisor/holds.h"

#include <sys/uio.h>

#include "capture/sources/supervisor/runtimes.h"
#include "capture/sources/supervisor/sampler.h"

/* After so long the others had better wait, as they really would. */
enum { LONGEST_HOLD_NS = 50 * MILLISECOND, LONGEST_SHORT_HOLDS_NS = 2 * MILLISECOND };
enum { LOOKS_TO_FORGET = 4096, BURSTS_TO_FORGET = 16, STEPS_OF_A_SHORT_HOLD = 400 };

void holds_free(Holds *holds) {
    if (holds)
        number_map_free(&holds->releases);
    free(holds);
}

/* A word may count its waiters or its readers too. A take from 0 does not show which bits those
 * are, but a flag is small and an owner is large. */
static void learn_take(WatchedLock *lock, const Tracee *thread, Touch take) {
    const uint64_t low_byte = 0xff;
    const uint64_t two_states = take.after < 4 ? 3 : 0; /* held, and held with sleepers */
    if (thread->process->is_go && take.size == sizeof(uint32_t) && (take.after & GO_MUTEX_LOCKED))
        lock->mask = GO_MUTEX_LOCKED | GO_MUTEX_STARVES;
    else if (take.before != 0)
        lock->mask = take.after & ~take.before;
    else if (!lock->knows_mask)
        lock->mask = take.after <= low_byte ? take.after | two_states : ~low_byte;
    lock->knows_mask |= take.before != 0;
    if (thread->process->is_go &&
        (lock->mask & take.before & GO_MUTEX_STARVES)) { /* so it may never be seen free */
        lock->is_held = lock->is_shared = true;
        lock->own_releases += 2;
        lock->holder = thread->id;
        lock->last_seen = thread->supervisor->holds->looks;
    }
}

bool holds_watch(Holds *holds, const Tracee *thread, Touch take) {
    if (take.size > sizeof take.after || !(take.after & ~take.before) ||
        (take.before != 0 && take.size == 8 && (take.before & 1)))
        return false;
    WatchedLock *stalest = holds->locks;
    for (WatchedLock *lock = holds->locks; lock < holds->locks + MOST_WATCHED; lock++) {
        if (lock->image == thread->process->image && lock->address == take.address) {
            learn_take(lock, thread, take);
            return false;
        }
        stalest = !lock->image || (stalest->image && lock->last_seen < stalest->last_seen)
                      ? lock
                      : stalest;
    }
    *stalest =
        (WatchedLock){thread->process->image, take.address, .size = take.size, .is_held = true,
                      .last_seen = time_until(holds->looks, LOOKS_TO_FORGET / 4)};
    learn_take(stalest, thread, take);
    return true;
}

/* A word that only counts signals may pass for a lock, but whoever sets it does not clear it. */
static bool is_trusted(const WatchedLock *lock) {
    return lock->is_shared && lock->own_releases > 4 * lock->other_releases + 1;
}

bool holds_know_take(const Tracee *thread, Touch touch) {
    const Holds *holds = thread->supervisor->holds;
    for (const WatchedLock *lock = holds->locks; lock < holds->locks + MOST_WATCHED; lock++)
        if (lock->image == thread->process->image && lock->address == touch.address &&
            is_trusted(lock))
            return touch.before == 0 && (touch.after & lock->mask);
    return false;
}

static uint64_t key_of_code(const Tracee *thread, uint64_t pc) {
    return scramble(thread->process->image) + pc;
}

void holds_learn_release(Holds *holds, const Tracee *thread, uint64_t pc) {
    number_map_add(&holds->releases, key_of_code(thread, pc));
    holds->bursts_since_take = 0;
}

void holds_learn_from(Holds *holds, const Tracee *thread, const Burst *burst) {
    const SampledAccess *end = burst->accesses + burst->access_count;
    holds->bursts_since_take++;
    for (const SampledAccess *take = burst->accesses; take < end; take++) {
        const SampledAccess *next = take + 1;
        while (take->takes && next < end && !(next->address == take->address && next->changes))
            next++;
        if (take->takes && next < end && !next->takes)
            holds_learn_release(holds, thread, next->pc);
    }
    if (burst->open_take.size > 0)
        holds_watch(holds, thread, burst->open_take);
}

/* A goroutine takes its own locks along from thread to thread. */
static uint64_t user_of(const Tracee *thread) {
    Registers registers;
    return thread->process->is_go && traced_registers(thread->id, &registers)
               ? registers.general[R14]
               : (uint64_t)thread->id;
}

/* One look may find the runtime at work for the holder. */
static void check_holder(WatchedLock *lock, const Tracee *thread, uint64_t value) {
    bool is_handed_on = lock->mask & value & GO_MUTEX_STARVES;
    lock->looks_by_others =
        is_handed_on || user_of(thread) == lock->user ? 0 : lock->looks_by_others + 1;
    lock->holder = lock->looks_by_others > 1 ? 0 : lock->holder;
}

static void note_value(Holds *holds, WatchedLock *lock, const Tracee *thread, uint64_t value) {
    bool is_held = value & lock->mask;
    if (is_held && !lock->is_held) {
        lock->user = user_of(thread);
        lock->first_user = lock->first_user ? lock->first_user : lock->user;
        lock->is_shared |= lock->first_user != lock->user;
        lock->holder = thread->id;
        lock->last_seen = holds->looks;
        lock->looks_by_others = 0;
    } else if (is_held && lock->holder == thread->id && thread->process->is_go) {
        check_holder(lock, thread, value);
    } else if (!is_held && lock->holder) {
        ++*(lock->holder == thread->id ? &lock->own_releases : &lock->other_releases);
    }
    lock->is_held = is_held;
    lock->holder = is_held ? lock->holder : 0;
    lock->image = holds->looks - lock->last_seen > LOOKS_TO_FORGET ? 0 : lock->image;
}

/* Reading stops at the first word that is no longer there. */
void holds_look(Supervisor *supervisor, Tracee *thread) {
    Holds *holds = supervisor->holds;
    WatchedLock *locks[MOST_WATCHED];
    uint64_t values[MOST_WATCHED] = {0};
    struct iovec own[MOST_WATCHED];
    struct iovec theirs[MOST_WATCHED];
    size_t count = 0;
    for (WatchedLock *lock = holds->locks; lock < holds->locks + MOST_WATCHED; lock++) {
        if (lock->image != thread->process->image || thread->state == THREAD_DEAD)
            continue;
        own[count] = (struct iovec){&values[count], lock->size};
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        theirs[count] = (struct iovec){(void *)lock->address, lock->size};
        locks[count++] = lock;
    }
    ssize_t left = count > 0 ? process_vm_readv(thread->id, own, count, theirs, count, 0) : 0;
    holds->looks++;
    for (size_t i = 0; i < count; i++) {
        if ((left -= locks[i]->size) < 0) {
            locks[i]->image = 0;
            break;
        }
        note_value(holds, locks[i], thread, values[i]);
    }
}

static bool is_holder(const WatchedLock *lock, const Tracee *thread) {
    return lock->image == thread->process->image && lock->holder == thread->id;
}

void holds_add_to_sample(const Holds *holds, const Tracee *thread, ThreadSample *sample) {
    for (const WatchedLock *lock = holds->locks; lock < holds->locks + MOST_WATCHED; lock++)
        if (is_holder(lock, thread) && is_trusted(lock) && sample->held_count < MOST_HELD_WORDS)
            sample->held[sample->held_count++] = (HeldLock){lock->address, .was_waited_for = true};
}

static bool is_about_to_release(Supervisor *supervisor, Tracee *thread) {
    ThreadCopy *copy = sampler_copy(supervisor, thread);
    for (int step = 0; copy && step < STEPS_OF_A_SHORT_HOLD && copy_step(copy) < STEP_PAUSED;
         step++) {
        if (!touch_may_be_shared(copy->touch) || copy->touch.after == copy->touch.before)
            continue;
        if (number_map_find(&supervisor->holds->releases, key_of_code(thread, copy->last->pc)) !=
            NO_NUMBER)
            return true;
        if (copy->touch.sort == ACCESS_ATOMIC)
            break;
    }
    return false;
}

bool holds_keep_turn(Supervisor *supervisor, Tracee *thread, uint64_t held_ns) {
    Holds *holds = supervisor->holds;
    bool holds_one = false;
    holds_look(supervisor, thread);
    for (WatchedLock *lock = holds->locks; lock < holds->locks + MOST_WATCHED; lock++) {
        lock->holder = is_holder(lock, thread) && held_ns > LONGEST_HOLD_NS ? 0 : lock->holder;
        holds_one |= is_holder(lock, thread) && is_trusted(lock);
    }
    return holds_one ||
           (thread->stop == AT_TICK && held_ns < LONGEST_SHORT_HOLDS_NS &&
            holds->releases.keys.count > 0 && holds->bursts_since_take < BURSTS_TO_FORGET &&
            is_about_to_release(supervisor, thread));
}
