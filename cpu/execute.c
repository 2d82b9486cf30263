#include "cpu/execute.h"

#include "cpu/blocking.h"
#include "cpu/holds.h"
#include "cpu/kernel.h"
#include "cpu/locking.h"
#include "cpu/measure.h"
#include "locks/fifo.h"

/* One CPU's event. It is a local that never escapes, so the compiler keeps it in registers. */
typedef struct {
    Simulation *sim;
    EventQueue events; /* a copy that shares the simulation's nodes */
    Ticks now;
    Cpu *cpu;
    Thread *thread;
} Turn;

/* The functions that return bool say whether the thread goes straight on. If it does not, they have
 * arranged the CPU's next event. */

HOT_INLINE bool acquire(Turn *turn, Op op) {
    Thread *thread = turn->thread;
    Site *site = &thread->sites[op.operand];
    Hold *hold = hold_open(thread, site, turn->now);
    if (UNLIKELY(!site->is_plain)) {
        locking_acquire(turn->sim, turn->cpu, thread, op.code == OP_ACQUIRE_SHARED);
        return false;
    }
    if (fifo_take_or_queue(hold->lock, &thread->contender))
        return true;
    thread->stage = STAGE_ACQUIRING;
    turn->cpu->upcoming.code = OP_UNKNOWN;
    cpu_set_activity(turn->cpu, turn->now, ACTIVITY_SPIN);
    if (UNLIKELY(turn->sim->observer))
        observe_activity(turn->sim, turn->cpu);
    event_queue_clear(&turn->events, turn->cpu->leaf);
    return false;
}

/* A spinner that is on its CPU starts its hold without an event of its own. */
HOT_INLINE void hand_over(Turn *turn, Thread *heir) {
    Cpu *cpu = heir->cpu;
    if (UNLIKELY(cpu->running != heir)) {
        heir->paused_with = 0;
        return;
    }
    hold_begin_after_wait(heir->holds_end - 1, cpu, turn->now);
    heir->stage = STAGE_READY;
    cpu_set_activity(cpu, turn->now, heir->working_as);
    if (UNLIKELY(turn->sim->observer))
        observe_activity(turn->sim, cpu);
    Ticks work = draw_work(turn->sim, heir, heir->next_op[-1].value);
    cpu->upcoming = *heir->next_op;
    event_queue_set(&turn->events, cpu->leaf, turn->now + work);
}

HOT_INLINE bool release(Turn *turn, Op op) {
    Thread *thread = turn->thread;
    const Site *site = &thread->sites[op.operand];
    const Hold *hold = hold_select(thread, site);
    if (UNLIKELY(!site->is_plain || !hold->lock)) {
        locking_release(turn->sim, turn->cpu, thread);
        return false;
    }
    hold_close(thread);
    Contender *heir = fifo_pass_on(hold->lock);
    if (heir)
        hand_over(turn, thread_of_contender(heir));
    hold_record(turn->sim, thread, hold);
    hold_note_place(hold, turn->cpu);
    if (LIKELY(!turn->cpu->has_pending))
        return true;
    locking_finish_op(turn->sim, turn->cpu, thread);
    return false;
}

HOT_INLINE bool commit(Turn *turn, uint32_t flags, uint32_t next_work) {
    Simulation *sim = turn->sim;
    Thread *thread = turn->thread;
    if ((flags & COMMIT_MOVES_ON) && thread->entry_count > 0)
        draw_transaction(sim, thread);
    thread->commits++;
    sim->commits_to_milestone -= flags & thread->counted_flags;
    if (LIKELY(sim->commits_to_milestone > 0 && thread->counted_flags))
        return true;
    /* A background thread yields here too, so the watchdog sees one that loops in no time. */
    if (sim->commits_to_milestone == 0)
        measure_milestone(sim);
    cpu_proceed(sim, turn->cpu, thread->working_as, draw_work(sim, thread, next_work));
    return false;
}

HOT_INLINE void steer(Thread *thread, Op op) {
    if (op.code == OP_REPEAT) {
        *thread->rounds_end++ = op.value;
    } else if (op.code == OP_AGAIN && --thread->rounds_end[-1] == 0) {
        thread->rounds_end--;
    } else if (op.code != OP_MAYBE || random_bits(&thread->sampler.random) >> 32 >= op.value) {
        thread->next_op = thread->ops + op.operand;
    }
}

HOT_INLINE bool end(Turn *turn) {
    if (turn->thread->entry_count > 0) /* a clone of a thread with no commit marks */
        return commit(turn, COMMIT_COUNTS | COMMIT_MOVES_ON, 0);
    if (turn->thread == turn->cpu->kernel)
        kernel_continue(turn->sim, turn->cpu);
    else
        blocking_exit(turn->sim, turn->cpu, turn->thread);
    return false;
}

HOT_INLINE bool work(Turn *turn, Op op) {
    if (op.value == 0)
        return true;
    Ticks duration = draw_work(turn->sim, turn->thread, op.value);
    event_queue_set(&turn->events, turn->cpu->leaf, turn->now + duration);
    turn->cpu->upcoming = *turn->thread->next_op;
    return false;
}

/* Goes on with whatever a slower path left the thread doing. */
HOT_INLINE bool resume(Turn *turn) {
    if (turn->thread->stage == STAGE_READY)
        return true;
    if (turn->thread->stage == STAGE_KERNEL)
        kernel_continue(turn->sim, turn->cpu);
    else
        locking_continue(turn->sim, turn->cpu, turn->thread);
    return false;
}

HOT_INLINE bool execute_op(Turn *turn, Op op) {
    if (op.code == OP_UNKNOWN)
        return resume(turn);
    turn->thread->next_op++;
    if (op.code == OP_RELEASE)
        return release(turn, op) && work(turn, op);
    if (op.code == OP_ACQUIRE || op.code == OP_ACQUIRE_SHARED)
        return acquire(turn, op) && work(turn, op);
    if (op.code == OP_COMMIT)
        return commit(turn, op.operand, op.value) && work(turn, op);
    if (op.code == OP_WORK)
        return work(turn, op);
    if (op.code == OP_ACQUIRE_NOWAIT) {
        hold_open(turn->thread, &turn->thread->sites[op.operand], turn->now)->lock = NULL;
        locking_acquire(turn->sim, turn->cpu, turn->thread, false);
        return false;
    }
    if (op.code == OP_END)
        return end(turn);
    if (op.code < OP_IOWAIT) {
        steer(turn->thread, op);
        return true;
    }
    blocking_execute(turn->sim, turn->cpu, turn->thread, op);
    return false;
}

HOT_INLINE uint32_t execute_with_depth(Simulation *sim, uint32_t budget, uint32_t cpu_bits) {
    Turn turn = {.sim = sim, .events = sim->events};
    turn.events.cpu_bits = cpu_bits;
    uint32_t left = budget;
    for (; left > 0; left--) {
        turn.now = event_queue_first_time(&turn.events);
        if (UNLIKELY(turn.now > sim->pause_after))
            break;
        turn.cpu = &sim->cpus[event_queue_first_cpu(&turn.events)];
        turn.thread = turn.cpu->running;
        sim->now = turn.now;
        for (Op op = turn.cpu->upcoming; execute_op(&turn, op);)
            op = *turn.thread->next_op;
    }
    return budget - left;
}

/* The loop is compiled once for each depth of the event queue, so that its climbs unroll. */
#define EACH_DEPTH(DO) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(10) DO(11) DO(12)
#define DEFINE_LOOP(depth)                                                                         \
    static uint32_t execute_at_depth_##depth(Simulation *sim, uint32_t budget) {                   \
        return execute_with_depth(sim, budget, depth);                                             \
    }
#define LIST_LOOP(depth) [depth] = execute_at_depth_##depth,

EACH_DEPTH(DEFINE_LOOP)

uint32_t execute_events(Simulation *sim, uint32_t budget) {
    static uint32_t (*const loops[])(Simulation *, uint32_t) = {EACH_DEPTH(LIST_LOOP)};
    _Static_assert(MAX_CPUS <= 1 << (COUNT_OF(loops) - 1), "every depth has a loop");
    return loops[sim->events.cpu_bits](sim, budget);
}
