#include "cpu/blocking.h"

#include "cpu/kernel.h"
#include "cpu/measure.h"
#include "cpu/replay.h"

static bool wake_first(Simulation *sim, Cpu *cpu, Signal *signal) {
    Task *task = task_list_pop(&signal->waiters);
    if (!task)
        return false;
    Thread *waiter = thread_of_task(task);
    waiter->awaited = NULL;
    limit_note_wake(sim, cpu->running, waiter);
    kernel_request_wake(cpu, waiter);
    return true;
}

static Signal *signal_of(const Simulation *sim, const Thread *thread, Op op) {
    return &sim->signals[thread->code->signals[op.operand]];
}

static void go_on(Simulation *sim, Cpu *cpu, const Thread *thread) {
    cpu_proceed(sim, cpu, thread->working_as, 0);
    kernel_poll(sim, cpu);
}

static void await(Simulation *sim, Cpu *cpu, Thread *thread, Signal *signal) {
    thread->awaited = signal;
    task_list_push(&signal->waiters, &thread->task);
    kernel_block(sim, cpu);
}

void blocking_post(Simulation *sim, Cpu *cpu, Thread *thread, Op op) {
    Signal *event = signal_of(sim, thread, op);
    if (!replay_skips_event(sim, thread, op))
        event->level += !wake_first(sim, cpu, event);
    go_on(sim, cpu, thread);
}

void blocking_wait(Simulation *sim, Cpu *cpu, Thread *thread, Op op) {
    Signal *event = signal_of(sim, thread, op);
    if (replay_skips_event(sim, thread, op)) {
        go_on(sim, cpu, thread);
    } else if (event->level > 0) {
        event->level--;
        go_on(sim, cpu, thread);
    } else {
        thread->spins_on_event = op.value == WAITER_SPINS;
        await(sim, cpu, thread, event);
    }
}

void blocking_meet(Simulation *sim, Cpu *cpu, Thread *thread, Op op) {
    Signal *barrier = signal_of(sim, thread, op);
    if (++barrier->level < (op.value ? op.value : barrier->users)) {
        await(sim, cpu, thread, barrier);
        return;
    }
    barrier->level = 0;
    while (barrier->waiters.first)
        wake_first(sim, cpu, barrier);
    go_on(sim, cpu, thread);
}

static void skip_wait(Simulation *sim, Cpu *cpu, Thread *thread) {
    if (replay_commits_at_skipped_wait(thread) && --sim->commits_to_milestone == 0)
        measure_milestone(sim);
    cpu_proceed(sim, cpu, thread->working_as, 0);
}

void blocking_wait_for_timer(Simulation *sim, Cpu *cpu, Thread *thread, Op op, TimerKind timer) {
    if (thread->group->is_saturated) {
        skip_wait(sim, cpu, thread);
        return;
    }
    if (timer == TIMER_IO && sim->model->reading.skips_io) {
        go_on(sim, cpu, thread);
        return;
    }
    Ticks due = sim->now + draw_duration(sim, thread, op.value);
    kernel_set_timer(sim, due, timer, thread->number);
    limit_note_timer(sim, thread);
    kernel_block(sim, cpu);
}

void blocking_exit(Simulation *sim, Cpu *cpu, Thread *thread) {
    thread->stage = STAGE_FINISHED;
    kernel_block(sim, cpu);
    if (!thread->group->is_background && --sim->unfinished == 0)
        measure_end(sim);
}
