/* glibc's default mutex. Its word is 0 when free, 1 when held, and 2 when someone may be asleep.
 *
 * A release frees the lock for anyone, so a running thread usually barges in before the one that
 * was woken. A thread that has had to wait always leaves 2 behind, so many wake calls find no
 * sleeper, and a wait call returns at once if the word has changed. With `spin` it first spins that
 * long, like PTHREAD_MUTEX_ADAPTIVE_NP.
 *
 * Both calls queue for the kernel's lock on the futex's hash bucket. However many threads contend,
 * they come back from there one by one, which is why the cost levels off.
 */
#include "locks/spinners.h"

enum { FREE, HELD, CONTENDED };
enum {
    PHASE_MUST_MARK = PHASE_OWN,
    PHASE_MARKED,
    PHASE_IN_WAIT_CALL,
    PHASE_IN_BUCKET,
    PHASE_CHECKED,
    PHASE_IN_WAKE_CALL,
    PHASE_WAKING
};

/* A turn at the bucket moves its lock, a queue node and the word itself. */
enum { TRANSFERS_IN_BUCKET = 3 };

/* The kernel looks at the word in the middle of a wait call. The sooner it does, the likelier the
 * lock is still held, so this decides whether waiters sleep. */
static Ticks half_of_call(LockWorld *world) {
    return lock_syscall_time(world) / 2;
}

static LockStep enter_bucket(LockWorld *world, Lock *lock, Contender *self, int phase) {
    Ticks wait = cache_take_turn(&world->cache, &lock->bucket, self->cpu, TRANSFERS_IN_BUCKET);
    return lock_pause(self, LOCK_SYSCALL, wait, phase);
}

static LockStep take(Lock *lock, Contender *self, uint32_t word) {
    lock->owner = self;
    lock->word = word;
    return lock_done_after(0);
}

static LockStep call_wait(LockWorld *world, Lock *lock, Contender *self) {
    lock->word = CONTENDED;
    self->deadline = 0;
    return lock_pause(self, LOCK_SYSCALL, half_of_call(world), PHASE_IN_WAIT_CALL);
}

static LockStep after_marking(LockWorld *world, Lock *lock, Contender *self) {
    return lock->word == FREE ? take(lock, self, CONTENDED) : call_wait(world, lock, self);
}

static LockStep mark_contended(LockWorld *world, Lock *lock, Contender *self) {
    self->deadline = 0; /* it spins no more */
    bool is_settled = lock_is_settled(world, lock);
    LockStep stall = lock_write(world, lock, self);
    self->phase = PHASE_MARKED;
    return lock_run_ahead(world, lock, stall, is_settled) ? after_marking(world, lock, self)
                                                          : stall;
}

static LockStep spin_or_give_up(LockWorld *world, Lock *lock, Contender *self) {
    if (!self->has_contended)
        self->deadline = world->cache.now + lock->spec->spin;
    self->has_contended = true;
    if (self->deadline > world->cache.now)
        return spinners_watch(world, lock, self, self->deadline - world->cache.now);
    return lock->word == CONTENDED ? call_wait(world, lock, self)
                                   : mark_contended(world, lock, self);
}

static LockStep after_first_try(LockWorld *world, Lock *lock, Contender *self) {
    return lock->word == FREE ? take(lock, self, HELD) : spin_or_give_up(world, lock, self);
}

/* For a write that is known to lead to another, which must wait for its own time. */
static LockStep then_mark(Lock *lock, Contender *self, LockStep stall) {
    lock_note_decided(lock);
    self->phase = PHASE_MUST_MARK;
    return stall;
}

static LockStep try_first(LockWorld *world, Lock *lock, Contender *self) {
    bool is_settled = lock_is_settled(world, lock) && (lock->word == FREE || lock->spec->spin == 0);
    LockStep stall = lock_write(world, lock, self);
    if (is_settled && lock->word == HELD && world->horizon >= 0)
        return then_mark(lock, self, stall);
    return lock_run_ahead(world, lock, stall, is_settled) ? after_first_try(world, lock, self)
                                                          : stall;
}

/* The kernel's look at the word takes the line, as a write does. */
static LockStep check_word(LockWorld *world, Lock *lock, Contender *self) {
    bool will_return =
        lock_is_settled(world, lock) && lock->word != CONTENDED && world->horizon >= 0;
    LockStep stall =
        lock_pause(self, LOCK_SYSCALL, lock_write(world, lock, self).duration, PHASE_CHECKED);
    if (!will_return)
        return stall;
    stall.duration += half_of_call(world);
    return then_mark(lock, self, stall);
}

static LockStep acquire(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_START)
        return try_first(world, lock, self);
    switch (self->phase) {
    case PHASE_WRITTEN:
        return after_first_try(world, lock, self);
    case PHASE_WAITING: /* it has spun in vain */
        spinners_stop_watching(world, self);
        return mark_contended(world, lock, self);
    case PHASE_ROUSED:
        return self->deadline > 0 ? lock_write(world, lock, self)
                                  : mark_contended(world, lock, self);
    case PHASE_MUST_MARK:
        self->has_contended = true;
        return mark_contended(world, lock, self);
    case PHASE_MARKED:
        return after_marking(world, lock, self);
    case PHASE_IN_WAIT_CALL:
        return enter_bucket(world, lock, self, PHASE_IN_BUCKET);
    case PHASE_IN_BUCKET:
        return check_word(world, lock, self);
    case PHASE_CHECKED:
        if (lock->word != CONTENDED)
            return lock_pause(self, LOCK_SYSCALL, half_of_call(world), PHASE_MUST_MARK);
        lock_wait_in(&lock->sleepers, self);
        return lock_sleep();
    }
    UNREACHABLE();
}

static LockStep release(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_START) {
        bool is_settled = lock_is_settled(world, lock);
        LockStep stall = lock_write(world, lock, self);
        if (!lock_run_ahead(world, lock, stall, is_settled))
            return stall;
    }
    if (self->phase == PHASE_IN_WAKE_CALL)
        return lock->sleepers.first || lock->bucket.written_at > world->cache.now
                   ? enter_bucket(world, lock, self, PHASE_WAKING)
                   : lock_done_after(0);
    if (self->phase == PHASE_WAKING) {
        lock_rouse(world, wait_queue_pop(&lock->sleepers), 0);
        return lock_done_after(0);
    }
    bool may_have_sleepers = lock->word == CONTENDED;
    lock->owner = NULL;
    lock->word = FREE;
    Contender *spinner = lock->crowd ? spinners_any(world, lock) : NULL;
    if (spinner)
        lock_rouse(world, spinner, cache_reread(&world->cache, &lock->line, spinner->cpu, 0));
    if (!may_have_sleepers)
        return lock_done_after(0);
    return lock_pause(self, LOCK_SYSCALL, lock_syscall_time(world), PHASE_IN_WAKE_CALL);
}

const LockKind FUTEX_LOCK = {
    .name = "futex",
    .summary = "glibc's mutex: waiters sleep, newcomers barge; optional `spin`",
    .acquire = acquire,
    .release = release,
    .may_sleep = true,
    .has_crowd = true,
};
