/* glibc's pthread_rwlock_t since 2.25. Entering and leaving each write one word once, and waiters
 * sleep.
 *
 * The lock is in a read phase or a write phase. One writer, the `chosen` one, may wait for the
 * readers to leave, and the last of them hands it the lock. A writer that leaves hands the lock to
 * all the readers in the `queue`, asleep or not. Other writers are `sleepers`, and a newcomer may
 * beat the one that is woken. `prefer` changes that:
 *
 *   readers  they join a read phase even while a writer waits, so writers can starve
 *   writers  they do not, and a writer hands the lock to the next writer, so readers can starve
 *   neither  they do not, and the phases take turns. glibc has no such setting
 *
 * It leaves out the retries of a leaving reader's compare-and-swap. */
#include "locks/spinners.h"

/* A sleeper's wait call is paid for once it is back, so that it can be handed the lock at any time.
 */
enum { PHASE_BACK_FROM_WAIT_CALL = PHASE_OWN };

static bool may_read(const Lock *lock) {
    return !lock->owner && (!lock->chosen || lock->spec->prefer == PREFER_READERS);
}

static LockStep enter(Lock *lock, Contender *self) {
    if (self->is_reader && may_read(lock)) {
        lock->readers++;
        return lock_done_after(0);
    }
    bool is_first_writer = !self->is_reader && !lock->owner && !lock->chosen;
    if (is_first_writer && lock->readers == 0) {
        lock->owner = self;
        return lock_done_after(0);
    }
    if (is_first_writer) {
        lock->chosen = self;
        self->phase = PHASE_WAITING;
        self->has_contended = true;
    } else {
        lock_wait_in(self->is_reader ? &lock->queue : &lock->sleepers, self);
    }
    return lock_sleep();
}

static LockStep acquire(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_WRITTEN)
        return enter(lock, self);
    if (self->phase == PHASE_ROUSED)
        return lock_pause(self, LOCK_SYSCALL, lock_syscall_time(world), PHASE_BACK_FROM_WAIT_CALL);
    bool was_handed_it =
        self->phase == PHASE_BACK_FROM_WAIT_CALL && (self->is_reader || lock->owner == self);
    if (was_handed_it)
        return lock_done_after(cache_reread(&world->cache, &lock->line, self->cpu, 0));
    return lock_write_unwatched(world, lock, self);
}

/* These two return how many wake calls they make. */
static int leave_read_phase(LockWorld *world, Lock *lock) {
    if (--lock->readers > 0 || !lock->chosen)
        return 0;
    lock->owner = lock->chosen;
    lock->chosen = NULL;
    lock_rouse(world, lock->owner, 0);
    return 1;
}

static int leave_write_phase(LockWorld *world, Lock *lock) {
    Contender *writer = wait_queue_pop(&lock->sleepers);
    lock->owner = lock->spec->prefer == PREFER_WRITERS ? writer : NULL;
    int calls = (writer != NULL) + (!lock->owner && lock->queue.first);
    for (; !lock->owner && lock->queue.first; lock->readers++)
        lock_rouse(world, wait_queue_pop(&lock->queue), 0);
    lock_rouse(world, writer, 0);
    return calls;
}

static LockStep release(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_START)
        return lock_write_unwatched(world, lock, self);
    int calls = self->is_reader ? leave_read_phase(world, lock) : leave_write_phase(world, lock);
    return lock_done_after(calls > 0 ? calls * lock_syscall_time(world) : 0);
}

const LockKind RWLOCK_LOCK = {
    .name = "rwlock",
    .summary = "today's glibc reader-writer lock; `prefer` says who goes first",
    .acquire = acquire,
    .release = release,
    .may_sleep = true,
    .admits_readers = true,
};
