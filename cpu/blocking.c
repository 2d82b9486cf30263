#include "cpu/blocking.h"

#include "cpu/kernel.h"
#include "cpu/measure.h"

static bool wake_first(Cpu *cpu, Signal *signal) {
    Task *task = task_list_pop(&signal->waiters);
    if (!task)
        return false;
    Thread *waiter = thread_of_task(task);
    waiter->awaited = NULL;
    kernel_request_wake(cpu, waiter);
    return true;
}

/* Returns whether the thread gets past the op without waiting. */
static bool passes(Cpu *cpu, Signal *signal, Op op) {
    if (op.code == OP_POST) {
        signal->level += !wake_first(cpu, signal);
        return true;
    }
    if (op.code == OP_WAIT) {
        bool is_posted = signal->level > 0;
        signal->level -= is_posted;
        return is_posted;
    }
    if (++signal->level < (op.value ? op.value : signal->users))
        return false;
    signal->level = 0;
    while (signal->waiters.first)
        wake_first(cpu, signal);
    return true;
}

static void use_signal(Simulation *sim, Cpu *cpu, Thread *thread, Op op) {
    Signal *signal = &sim->signals[thread->code->signals[op.operand]];
    bool is_ignored =
        op.code != OP_BARRIER && op.value == ORDERS_THREADS && thread->entry_count > 0;
    if (is_ignored || passes(cpu, signal, op)) {
        cpu_proceed(sim, cpu, thread->working_as, 0);
        kernel_poll(sim, cpu);
    } else {
        thread->awaited = signal;
        task_list_push(&signal->waiters, &thread->task);
        kernel_block(sim, cpu);
    }
}

/* In a recorded replay without commit marks, each wait that is skipped ends a transaction. */
static void skip_wait(Simulation *sim, Cpu *cpu, Thread *thread) {
    const Group *group = thread->group;
    if (group->replay == REPLAY_RECORDED && !group->code.program->has_commits &&
        !group->is_background && --sim->commits_to_milestone == 0)
        measure_milestone(sim);
    cpu_proceed(sim, cpu, thread->working_as, 0);
}

void blocking_execute(Simulation *sim, Cpu *cpu, Thread *thread, Op op) {
    if (op.code != OP_IOWAIT && op.code != OP_SLEEP) {
        use_signal(sim, cpu, thread, op);
        return;
    }
    if (thread->group->is_saturated) {
        skip_wait(sim, cpu, thread);
        return;
    }
    Ticks due = sim->now + draw_duration(sim, thread, op.value);
    kernel_set_timer(sim, due, op.code == OP_IOWAIT ? TIMER_IO : TIMER_SLEEP, thread->number);
    kernel_block(sim, cpu);
}

void blocking_exit(Simulation *sim, Cpu *cpu, Thread *thread) {
    thread->stage = STAGE_FINISHED;
    kernel_block(sim, cpu);
    if (!thread->group->is_background && --sim->unfinished == 0)
        measure_end(sim);
}
