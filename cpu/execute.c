#include "cpu/execute.h"

#include "cpu/accesses.h"
#include "cpu/blocking.h"
#include "cpu/holds.h"
#include "cpu/kernel.h"
#include "cpu/locking.h"
#include "cpu/measure.h"
#include "cpu/replay.h"
#include "cpu/turn.h"
#include "locks/fifo.h"

/* The functions that return bool say whether the thread goes straight on. If it does not, they have
 * arranged the CPU's next event. */

/* A duty may be waiting for the op to end, and then needs its work as an event. */
static void end_op_slowly(Simulation *sim, Cpu *cpu, Thread *thread) {
    cpu_proceed(sim, cpu, thread->working_as, draw_work(sim, thread, thread->next_op[-1].value));
    kernel_poll(sim, cpu);
}

HOT_INLINE bool commit(Turn *turn, uint32_t flags, uint32_t next_work) {
    Simulation *sim = turn->sim;
    Thread *thread = turn->thread;
    thread->commits++;
    if (LIKELY(thread->only_entry)) {
        thread->next_op = thread->only_entry;
        if (LIKELY(--sim->commits_to_milestone > 0))
            return true;
    } else {
        if ((flags & COMMIT_MOVES_ON) && replay_loops(thread))
            replay_draw_transaction(sim, thread);
        sim->commits_to_milestone -= flags & thread->counted_flags;
        if (LIKELY(sim->commits_to_milestone > 0 && thread->counted_flags))
            return true;
    }
    /* A background thread yields here too, so the watchdog sees one that loops in no time. */
    if (turn_hand_out(turn)->commits_to_milestone == 0)
        measure_milestone(sim);
    cpu_proceed(sim, turn->cpu, thread->working_as, draw_work(sim, thread, next_work));
    return turn_take_back(turn);
}

/* A commit may be counted a moment early, unless it could be the one that reaches a milestone. */
HOT_INLINE bool may_run_ahead_of_time(const Turn *turn, Op op) {
    return op.code == OP_WORK ||
           (op.code == OP_COMMIT && turn->thread->counted_flags &&
            turn->sim->commits_to_milestone > 2 * (uint64_t)turn->sim->cpu_count);
}

/* The CPU has run ahead to the end of its op. It may begin work then, but anything that other CPUs
 * could notice waits for an event. */
HOT_INLINE void end_op_ahead(Turn *turn) {
    enum { MOST_OPS = 3 };
    Thread *thread = turn->thread;
    cpu_begin_ahead(turn->sim, turn->cpu, thread->working_as);
    uint32_t value = thread->next_op[-1].value;
    for (int i = 0; value == 0 && i < MOST_OPS && may_run_ahead_of_time(turn, *thread->next_op);
         i++) {
        Op op = *thread->next_op++;
        value = op.value;
        if (op.code == OP_COMMIT)
            commit(turn, op.operand, op.value);
    }
    turn_proceed_ahead(turn, draw_work(turn->sim, thread, value));
    turn->cpu->upcoming = *thread->next_op;
}

HOT_INLINE bool end_op(Turn *turn) {
    Cpu *cpu = turn->cpu;
    if (UNLIKELY(cpu->has_pending)) {
        end_op_slowly(turn->sim, cpu, turn->thread);
        return turn_take_back(turn);
    }
    turn_set_activity(turn, cpu, turn->thread->working_as);
    if (UNLIKELY(cpu_changes_pace(turn->sim, cpu)))
        pace_prepare_work(turn->sim, cpu);
    return !turn_take_back(turn);
}

HOT_INLINE bool take_step_here(Turn *turn, Step step) {
    Cpu *cpu = turn->cpu;
    if (step.activity == STEP_ENDS_OP) {
        if (UNLIKELY(cpu->ahead_until == turn->now))
            return end_op(turn);
        end_op_ahead(turn);
        return false;
    }
    if (UNLIKELY(step.activity == STEP_SLEEPS)) {
        kernel_block(turn->sim, cpu);
        return turn_take_back(turn);
    }
    cpu_set_activity(cpu, cpu->ahead_until, (Activity)step.activity);
    if (turn->is_observed)
        observe_activity(turn->sim, cpu, (Activity)step.activity, cpu->ahead_until);
    cpu->upcoming.code = OP_UNKNOWN;
    if (step.duration == NEVER)
        turn_replace(turn, NO_EVENT);
    else
        turn_proceed_ahead(turn, step.duration);
    if (LIKELY(!cpu->has_pending && !cpu_changes_pace(turn->sim, cpu)))
        return false;
    if (turn->sim->has_slowdown)
        pace_update(turn->sim, cpu);
    kernel_poll(turn->sim, cpu);
    return turn_take_back(turn);
}

__attribute__((noinline)) static bool take_step_apart(Simulation *sim, Cpu *cpu, uint64_t key,
                                                      Step step) {
    Turn turn = {sim,          sim->events, .outside_tree = NO_EVENT, .key = key, sim->now, cpu,
                 cpu->running, true,        sim->observer != NULL};
    return take_step_here(&turn, step);
}

/* For what a lock's algorithm has asked for, once the turn has been handed out. Among plain locks
 * that is rare, and would crowd their loop's registers. */
HOT_INLINE bool take_step(Turn *turn, Step step) {
    if (!turn->has_plain_locks)
        return take_step_here(turn, step);
    bool goes_on = take_step_apart(turn->sim, turn->cpu, turn->key, step);
    turn_take_back(turn);
    return goes_on;
}

HOT_INLINE bool acquire(Turn *turn, Op op) {
    Thread *thread = turn->thread;
    const Hold *hold = hold_open(thread, &thread->sites[op.operand], turn->now);
    if (!turn->has_plain_locks || UNLIKELY(!hold->is_plain))
        return take_step(turn, locking_acquire(turn_hand_out(turn), turn->cpu, thread,
                                               op.code == OP_ACQUIRE_SHARED));
    if (fifo_take_or_queue(hold->lock, &thread->contender))
        return true;
    turn_suspend(turn);
    thread->drawn_work = draw_work(turn->sim, thread, op.value);
    thread->stage = STAGE_ACQUIRING;
    turn->cpu->upcoming.code = OP_UNKNOWN;
    turn_set_activity(turn, turn->cpu, ACTIVITY_SPIN);
    return false;
}

/* A spinner that is on its CPU starts its hold without an event of its own. */
HOT_INLINE void hand_over(Turn *turn, Thread *heir) {
    Cpu *cpu = heir->cpu;
    if (UNLIKELY(cpu->running != heir)) {
        heir->paused_with = 0;
        return;
    }
    turn_rouse(turn, cpu, heir, heir->drawn_work);
    cpu->upcoming = *heir->next_op;
    heir->stage = STAGE_READY;
    heir->holds_end[-1].acquired = turn->now;
    if (turn->is_observed)
        heir->holds_end[-1].acquired_on = cpu->number;
    turn_set_activity(turn, cpu, heir->working_as);
}

/* The turn ends here even if no work follows. A CPU that has the lock's line could otherwise run
 * the whole workload in no time, before any other has asked for it. */
HOT_INLINE bool release_real_lock(Turn *turn) {
    if (!take_step(turn, locking_release(turn_hand_out(turn), turn->cpu, turn->thread)))
        return false;
    if (LIKELY(turn->thread->next_op[-1].value != 0))
        return true;
    turn_proceed(turn, 0, false);
    turn->cpu->upcoming = *turn->thread->next_op;
    return false;
}

HOT_INLINE bool release(Turn *turn) {
    Thread *thread = turn->thread;
    const Hold *hold = thread->holds_end - 1;
    if (!turn->has_plain_locks || UNLIKELY(!hold->is_plain))
        return release_real_lock(turn);
    Contender *heir = fifo_pass_on(hold->lock);
    if (heir)
        hand_over(turn, thread_of_contender(heir));
    thread->holds_end--;
    hold_record(turn->sim, turn->cpu, thread, hold, turn->now);
    if (turn->is_observed)
        observe_release(turn->sim, turn->cpu, hold);
    if (LIKELY(!turn->cpu->has_pending))
        return true;
    end_op_slowly(turn_hand_out(turn), turn->cpu, thread);
    return turn_take_back(turn);
}

HOT_INLINE bool work(Turn *turn, Op op, bool may_be_short) {
    if (op.value == 0)
        return true;
    turn_proceed(turn, draw_work(turn->sim, turn->thread, op.value), may_be_short);
    turn->cpu->upcoming = *turn->thread->next_op;
    return false;
}

HOT_INLINE void jump_if(Thread *thread, Op op, bool jumps) {
    if (jumps)
        thread->next_op = thread->ops + op.operand;
}

HOT_INLINE void end_round(Thread *thread, Op op) {
    bool has_more = --thread->rounds_end[-1] > 0;
    thread->rounds_end -= !has_more;
    jump_if(thread, op, has_more);
}

/* Returns false if the op is not one of control flow. */
HOT_INLINE bool steer(Thread *thread, Op op) {
    if (op.code == OP_MAYBE)
        jump_if(thread, op, random_bits(&thread->sampler.random) >> 32 >= op.value);
    else if (op.code == OP_JUMP)
        jump_if(thread, op, true);
    else if (op.code == OP_AGAIN)
        end_round(thread, op);
    else if (op.code == OP_REPEAT)
        *thread->rounds_end++ = op.value;
    else
        return false;
    return true;
}

/* Goes on with whatever a slower path left the thread doing. */
HOT_INLINE bool resume(Turn *turn) {
    Thread *thread = turn->thread;
    if (thread->stage == STAGE_READY)
        return true;
    Simulation *sim = turn_hand_out(turn);
    if (thread->stage == STAGE_KERNEL) {
        kernel_continue(sim, turn->cpu);
        return turn_take_back(turn);
    }
    Step step = {.activity = STEP_ENDS_OP};
    turn->cpu->ahead_until = turn->now;
    if (thread->stage == STAGE_FETCHED)
        thread->stage = STAGE_READY;
    else
        step = locking_continue(sim, turn->cpu, thread);
    return take_step(turn, step) && work(turn, thread->next_op[-1], false);
}

HOT_INLINE bool acquire_without_waiting(Turn *turn, Op op) {
    Hold *hold = hold_open(turn->thread, &turn->thread->sites[op.operand], turn->now);
    hold->lock = NULL;
    hold->is_plain = false;
    return take_step(turn, locking_acquire(turn_hand_out(turn), turn->cpu, turn->thread, false));
}

static void end_program(Simulation *sim, Cpu *cpu, Thread *thread) {
    if (thread == cpu->kernel)
        kernel_continue(sim, cpu);
    else
        blocking_exit(sim, cpu, thread);
}

static void describe_work(Simulation *sim, Cpu *cpu, Thread *thread, Op op) {
    if (op.code == OP_ROUTINE)
        routines_enter(sim, thread, op.operand);
    else
        thread->stream = op.operand ? &thread->streams[op.operand - 1] : NULL;
    cpu_proceed(sim, cpu, thread->working_as, draw_work(sim, thread, op.value));
    kernel_poll(sim, cpu);
}

/* The switch names every op, so that the compiler refuses one that nothing executes. */
static void execute_slow_op(Simulation *sim, Cpu *cpu, Thread *thread, Op op) {
    switch ((OpCode)op.code) {
    case OP_ATOMIC:
    case OP_WRITE:
    case OP_READ:
        access_line(sim, cpu, thread, op);
        return;
    case OP_IOWAIT:
        blocking_wait_for_timer(sim, cpu, thread, op, TIMER_IO);
        return;
    case OP_SLEEP:
        blocking_wait_for_timer(sim, cpu, thread, op, TIMER_SLEEP);
        return;
    case OP_POST:
        blocking_post(sim, cpu, thread, op);
        return;
    case OP_WAIT:
        blocking_wait(sim, cpu, thread, op);
        return;
    case OP_BARRIER:
        blocking_meet(sim, cpu, thread, op);
        return;
    case OP_ITEM:
    case OP_LEAVE:
        replay_take_item(thread, op);
        cpu_proceed(sim, cpu, thread->working_as, 0);
        return;
    case OP_TRAFFIC:
    case OP_ROUTINE:
        describe_work(sim, cpu, thread, op);
        return;
    case OP_END:
        end_program(sim, cpu, thread);
        return;
    case OP_WORK: /* the hot loop executes the rest itself */
    case OP_ACQUIRE:
    case OP_ACQUIRE_SHARED:
    case OP_ACQUIRE_NOWAIT:
    case OP_RELEASE:
    case OP_RELEASE_BENEATH:
    case OP_COMMIT:
    case OP_JUMP:
    case OP_MAYBE:
    case OP_REPEAT:
    case OP_AGAIN:
        break;
    }
    UNREACHABLE();
}

HOT_INLINE bool execute_other_op(Turn *turn, Op op) {
    Thread *thread = turn->thread;
    if (op.code == OP_WORK)
        return work(turn, op, false);
    if (steer(thread, op))
        return true;
    if (op.code == OP_ACQUIRE_NOWAIT)
        return acquire_without_waiting(turn, op) && work(turn, op, false);
    if (op.code == OP_END && replay_loops(thread)) /* a clone of a thread with no commit marks */
        return commit(turn, COMMIT_COUNTS | COMMIT_MOVES_ON, 0);
    execute_slow_op(turn_hand_out(turn), turn->cpu, thread, op);
    return turn_take_back(turn);
}

HOT_INLINE bool execute_op(Turn *turn, Op op) {
    if (!turn->has_plain_locks && op.code == OP_UNKNOWN)
        return resume(turn);
    if (op.code == OP_ACQUIRE || op.code == OP_ACQUIRE_SHARED) {
        turn->thread->next_op++;
        return acquire(turn, op) && work(turn, op, true);
    }
    if (op.code == OP_COMMIT) {
        turn->thread->next_op++;
        return commit(turn, op.operand, op.value) && work(turn, op, false);
    }
    if (op.code == OP_UNKNOWN)
        return resume(turn);
    turn->thread->next_op++;
    if (op.code == OP_RELEASE_BENEATH)
        hold_move_to_top(turn->thread, &turn->thread->sites[op.operand]);
    bool releases = op.code == OP_RELEASE || op.code == OP_RELEASE_BENEATH;
    return releases ? release(turn) && work(turn, op, false) : execute_other_op(turn, op);
}

/* An event that was kept outside the tree is most often a release. */
HOT_INLINE void execute_ops(Turn *turn) {
    Op op = turn->cpu->upcoming;
    if (!turn->is_in_tree && LIKELY(op.code == OP_RELEASE)) {
        turn->thread->next_op++;
        if (!release(turn) || !work(turn, op, false))
            return;
        op = *turn->thread->next_op;
    }
    while (execute_op(turn, op))
        op = *turn->thread->next_op;
}

/* Returns false if the event is for later. */
HOT_INLINE bool take_turn(Turn *turn, uint64_t key, bool is_in_tree) {
    Ticks time = event_queue_time_in(&turn->events, key);
    if (UNLIKELY(time > turn->sim->pause_after))
        return false;
    turn->key = key;
    turn->now = time;
    turn->is_in_tree = is_in_tree;
    turn->outside_tree = is_in_tree ? turn->outside_tree : NO_EVENT;
    turn->cpu =
        is_in_tree ? &turn->sim->cpus[event_queue_leaf_of(&turn->events, key)] : turn->outside_cpu;
    turn->thread = is_in_tree ? turn->cpu->running : turn->outside_thread;
    if (turn->is_observed)
        turn->sim->now = time;
    execute_ops(turn);
    return true;
}

HOT_INLINE uint32_t execute(Simulation *sim, uint32_t budget, uint32_t cpu_bits, bool is_observed,
                            bool has_plain_locks) {
    Turn turn = {sim,
                 sim->events,
                 event_queue_first(&sim->events),
                 NO_EVENT,
                 .now = sim->now,
                 .is_observed = is_observed,
                 has_plain_locks};
    turn.events.cpu_bits = cpu_bits;
    uint32_t left = budget;
    while (left > 0 && (has_plain_locks && turn.outside_tree < turn.first
                            ? take_turn(&turn, turn.outside_tree, false)
                            : take_turn(&turn, turn.first, true)))
        left--;
    turn_hand_out(&turn);
    return budget - left;
}

/* The loop is compiled for each depth of the event queue, so that its climbs unroll; and for plain
 * locks and without, since each makes the other's code cold. One more serves an observer. */
#define EACH_DEPTH(DO) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(10) DO(11) DO(12)
#define DEFINE_LOOPS(depth)                                                                        \
    static uint32_t execute_real_##depth(Simulation *sim, uint32_t budget) {                       \
        return execute(sim, budget, depth, false, false);                                          \
    }                                                                                              \
    static uint32_t execute_plain_##depth(Simulation *sim, uint32_t budget) {                      \
        return execute(sim, budget, depth, false, true);                                           \
    }
#define LIST_LOOPS(depth) [depth] = {execute_real_##depth, execute_plain_##depth},

EACH_DEPTH(DEFINE_LOOPS)

static uint32_t execute_observed(Simulation *sim, uint32_t budget) {
    return execute(sim, budget, sim->events.cpu_bits, true, true);
}

uint32_t execute_events(Simulation *sim, uint32_t budget) {
    static uint32_t (*const loops[][2])(Simulation *, uint32_t) = {
        {execute_observed, execute_observed}, EACH_DEPTH(LIST_LOOPS)};
    _Static_assert(MAX_CPUS <= 1 << (COUNT_OF(loops) - 1), "every depth has a loop");
    return loops[sim->observer ? 0 : sim->events.cpu_bits][sim->has_plain_locks](sim, budget);
}
