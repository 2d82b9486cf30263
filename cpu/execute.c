#include "cpu/execute.h"

#include "cpu/blocking.h"
#include "cpu/holds.h"
#include "cpu/kernel.h"
#include "cpu/locking.h"
#include "cpu/measure.h"
#include "locks/fifo.h"

/* The functions that return bool say whether the thread goes straight on. If it does not, they have
 * arranged the CPU's next event. */

HOT_INLINE bool acquire(Simulation *sim, Cpu *cpu, Thread *thread, Op op) {
    Site *site = &thread->sites[op.operand];
    Hold *hold = hold_open(sim, thread, site);
    if (UNLIKELY(!site->is_plain)) {
        locking_acquire(sim, cpu, thread, op.code == OP_ACQUIRE_SHARED);
        return false;
    }
    if (fifo_take_or_queue(hold->lock, &thread->contender))
        return true;
    thread->stage = STAGE_ACQUIRING;
    cpu_proceed(sim, cpu, ACTIVITY_SPIN, NEVER);
    return false;
}

/* A spinner that is on its CPU starts its hold without an event of its own. */
HOT_INLINE void hand_over(Simulation *sim, Thread *heir) {
    Cpu *cpu = &sim->cpus[heir->contender.cpu];
    if (UNLIKELY(cpu->running != heir)) {
        heir->paused_with = 0;
        return;
    }
    hold_begin_after_wait(heir->holds_end - 1, sim->now);
    heir->stage = STAGE_READY;
    cpu_set_activity(cpu, sim->now, heir->working_as);
    Ticks work = draw_work(sim, heir, heir->next_op[-1].value);
    event_queue_set(&sim->events, cpu->number, sim->now + work);
}

HOT_INLINE bool release(Simulation *sim, Cpu *cpu, Thread *thread, Op op) {
    const Site *site = &thread->sites[op.operand];
    const Hold *hold = hold_select(thread, site->spec);
    if (UNLIKELY(!site->is_plain)) {
        locking_release(sim, cpu, thread);
        return false;
    }
    hold_record(sim, thread, hold);
    hold_close(thread);
    Contender *heir = fifo_pass_on(hold->lock);
    if (heir)
        hand_over(sim, thread_of_contender(heir));
    if (LIKELY(!cpu->has_pending))
        return true;
    locking_finish_op(sim, cpu, thread);
    return false;
}

HOT_INLINE bool commit(Simulation *sim, Cpu *cpu, Thread *thread, uint32_t flags) {
    if ((flags & COMMIT_MOVES_ON) && thread->entry_count > 0)
        draw_transaction(sim, thread);
    sim->commits_to_milestone -= flags & thread->counted_flags;
    if (LIKELY(sim->commits_to_milestone > 0 && thread->counted_flags))
        return true;
    /* A background thread yields here too, so the watchdog sees one that loops in no time. */
    if (sim->commits_to_milestone == 0)
        measure_milestone(sim);
    cpu_proceed(sim, cpu, thread->working_as, 0);
    return false;
}

HOT_INLINE void steer(Thread *thread, Op op) {
    if (op.code == OP_REPEAT) {
        *thread->rounds_end++ = op.value;
    } else if (op.code == OP_AGAIN && --thread->rounds_end[-1] == 0) {
        thread->rounds_end--;
    } else if (op.code != OP_MAYBE || random_bits(&thread->random) >> 32 >= op.value) {
        thread->next_op = thread->ops + op.operand;
    }
}

static bool end(Simulation *sim, Cpu *cpu, Thread *thread) {
    if (thread->entry_count > 0) /* a clone of a thread with no commit marks */
        return commit(sim, cpu, thread, COMMIT_COUNTS | COMMIT_MOVES_ON);
    if (thread == cpu->kernel)
        kernel_continue(sim, cpu);
    else
        blocking_exit(sim, cpu, thread);
    return false;
}

/* Executes ops until one takes time. */
HOT_INLINE void execute_ops(Simulation *sim, Cpu *cpu, Thread *thread) {
    for (;;) {
        Op op = *thread->next_op++;
        if (op.code == OP_ACQUIRE || op.code == OP_ACQUIRE_SHARED) {
            if (!acquire(sim, cpu, thread, op))
                return;
        } else if (op.code == OP_RELEASE) {
            if (!release(sim, cpu, thread, op))
                return;
        } else if (op.code == OP_COMMIT) {
            if (!commit(sim, cpu, thread, op.operand))
                return;
        } else if (op.code == OP_END) {
            if (!end(sim, cpu, thread))
                return;
        } else if (op.code >= OP_IOWAIT) {
            blocking_execute(sim, cpu, thread, op);
            return;
        } else if (op.code != OP_WORK) {
            steer(thread, op);
            continue;
        }
        Ticks work = draw_work(sim, thread, op.value);
        if (work > 0) {
            event_queue_set(&sim->events, cpu->number, sim->now + work);
            return;
        }
    }
}

uint32_t execute_events(Simulation *sim, uint32_t budget) {
    uint32_t handled = 0;
    for (; handled < budget; handled++) {
        Ticks time = event_queue_first_time(&sim->events);
        if (UNLIKELY(time > sim->pause_after))
            break;
        sim->now = time;
        Cpu *cpu = &sim->cpus[event_queue_first_cpu(&sim->events)];
        Thread *thread = cpu->running;
        if (LIKELY(thread->stage == STAGE_READY))
            execute_ops(sim, cpu, thread);
        else if (thread->stage == STAGE_KERNEL)
            kernel_continue(sim, cpu);
        else
            locking_continue(sim, cpu, thread);
    }
    return handled;
}
