#include "cpu/kernel.h"

#include "cpu/locking.h"
#include "cpu/replay.h"

void kernel_set_timer(Simulation *sim, Ticks due, TimerKind kind, uint32_t subject) {
    if (!timers_add(&sim->timers, due, kind, subject))
        simulation_run_out_of_memory(sim);
    if (due < sim->pause_after)
        sim->pause_after = due;
}

/* A sampled trace has only a share of the work and of the holds, but all of the other waits. So
 * each of those costs only that share. One that spins costs nothing. */
HOT_INLINE Ticks share_of_cost(const Simulation *sim, const Thread *thread, Ticks cost) {
    if (UNLIKELY(thread->spins_on_event))
        return 0;
    if (LIKELY(!sim->scales_costs))
        return cost;
    bool is_at_lock = thread->stage != STAGE_READY && thread->holds_end > thread->holds;
    const LockSpec *lock = is_at_lock ? thread->holds_end[-1].site->spec : NULL;
    if (!lock || lock->shortening > 1)
        return cost / (lock ? lock->shortening : sim->model->sample_factor);
    return thread->stage == STAGE_ACQUIRING && thread->holds_end[-1].was_suspended
               ? time_outside(lock, cost)
               : cost;
}

/* On behalf of a thread. */
HOT_INLINE void send_ipis(Simulation *sim, const Cpu *from, const Thread *thread,
                          IpiTargets targets) {
    Ticks latency = share_of_cost(sim, thread, sim->model->machine.ipi_latency);
    sim->run->ipis += targets.count;
    for (uint32_t i = 0; UNLIKELY(sim->observer) && i < targets.count; i++)
        observe_ipi(sim, from->number, targets.cpus[i]);
    for (uint32_t i = 0; i < targets.count; i++)
        kernel_set_timer(sim, sim->now + latency, TIMER_IPI, targets.cpus[i]);
}

/* A CPU keeps one slice timer. If it fires for an earlier thread's slice, it is just set again. */
static void watch_slice(Simulation *sim, Cpu *cpu) {
    if (!cpu->has_slice_timer)
        kernel_set_timer(sim, cpu->slice_end, TIMER_SLICE, cpu->number);
    cpu->has_slice_timer = true;
}

static void begin_slice(Simulation *sim, Cpu *cpu) {
    cpu->slice_end = sim->now + sim->model->scheduler.quantum;
    cpu->sleeps_before_slice = sim->sleeps;
    watch_slice(sim, cpu);
}

HOT_INLINE void assign(Simulation *sim, Cpu *cpu, Thread *thread) {
    limit_note_switch(sim, cpu->thread, thread);
    if (cpu->thread)
        locking_note_switch(sim, cpu->thread, false);
    cpu->thread = thread;
    cpu->slice_end = NEVER;
    scheduler_set_state(&sim->scheduler, cpu->number, thread ? CPU_BUSY : CPU_LOOKING);
    if (!thread)
        return;
    thread->cpu = cpu;
    thread->task.cpu = thread->contender.cpu = cpu->number;
    locking_note_switch(sim, thread, true);
}

/* A dispatch displaces a running thread only if its slice is over. */
HOT_INLINE bool switch_threads(Simulation *sim, Cpu *cpu) {
    Thread *previous = cpu->thread;
    if (previous && cpu->slice_end > sim->now)
        return false;
    Task *task = scheduler_pick(&sim->scheduler, cpu->number);
    if (!task) {
        cpu->slice_end = NEVER;
        return false;
    }
    if (previous)
        scheduler_enqueue(&sim->scheduler, &previous->task);
    assign(sim, cpu, thread_of_task(task));
    send_ipis(sim, cpu, cpu->thread, scheduler_rebalance(&sim->scheduler, cpu->number));
    sim->run->context_switches++;
    return true;
}

/* A thread that holds one of the wake path's own locks puts its wake-ups off until it lets go, as
 * kernels do; the path would wait for it forever. */
static bool may_wake(const Thread *thread) {
    if (!thread)
        return true;
    for (const Hold *hold = thread->holds; hold < thread->holds_end; hold++)
        if (hold->lock && hold->site->spec->is_in_wake_path)
            return false;
    return true;
}

/* A thread that only defers preemption may be waiting for a lock of the very sleeper that is due.
 */
static bool may_end_sleep(const Cpu *cpu, const Thread *thread) {
    return (cpu->alarms.first || cpu->completions.first) && thread->stage == STAGE_ACQUIRING &&
           !thread_is_shielded(thread);
}

HOT_INLINE Duty next_duty(const Simulation *sim, Cpu *cpu) {
    if (cpu->to_wake.first && may_wake(cpu->thread))
        return DUTY_WAKE_COST;
    if (cpu->thread && thread_keeps_cpu(cpu->thread) && !may_end_sleep(cpu, cpu->thread))
        return DUTY_NONE;
    if (cpu->completions.first)
        return DUTY_INTERRUPT;
    if (cpu->alarms.first) {
        task_list_push(&cpu->to_wake, task_list_pop(&cpu->alarms));
        return DUTY_WAKE_COST;
    }
    if (cpu->must_dispatch || (!cpu->thread && scheduler_has_task(&sim->scheduler, cpu->number)))
        return DUTY_DISPATCH;
    return DUTY_NONE;
}

/* Most of a wake-up's cost is in rousing a CPU that is idle. */
HOT_INLINE Ticks cost_of_waking(const Simulation *sim, Task *task) {
    const Machine *machine = &sim->model->machine;
    bool is_local = machine->local_wake_cost < machine->wake_cost &&
                    (sim->cpu_count == 1 || scheduler_must_queue(&sim->scheduler, task));
    return share_of_cost(sim, thread_of_task(task),
                         is_local ? machine->local_wake_cost : machine->wake_cost);
}

/* As in Linux, a thread that has slept for longer than it ran is owed the CPU. One that another
 * thread woke leaves the running thread a quarter of a slice, so that the two do not thrash. */
static bool may_preempt(const Simulation *sim, const Thread *woken) {
    if (!sim->model->scheduler.wakes_preempt || woken->stage != STAGE_READY ||
        sim->now - woken->switched_at <= woken->last_burst ||
        !scheduler_must_queue(&sim->scheduler, &woken->task))
        return false;
    const Thread *running = cpu_numbered(sim, woken->task.cpu)->thread;
    return woken->path.state == STRETCH_BLOCKED ||
           sim->now - running->switched_at >= sim->model->scheduler.quantum / 4;
}

HOT_INLINE void wake(Simulation *sim, Cpu *cpu, Thread *thread) {
    thread->waking_cpu = NULL;
    if (LIKELY(!may_preempt(sim, thread))) {
        send_ipis(sim, cpu, thread, scheduler_wake(&sim->scheduler, &thread->task, cpu->number));
        return;
    }
    Cpu *target = cpu_numbered(sim, thread->task.cpu);
    target->slice_end = sim->now;
    cpu->must_dispatch |= target == cpu;
    send_ipis(sim, cpu, thread, scheduler_preempt(&sim->scheduler, &thread->task, cpu->number));
}

/* Gives the duty its effect, and returns the one that follows. */
HOT_INLINE Duty finish_duty(Simulation *sim, Cpu *cpu) {
    switch (cpu->duty) {
    case DUTY_INTERRUPT:
        task_list_push(&cpu->to_wake, task_list_pop(&cpu->completions));
        break;
    case DUTY_WAKE_COST:
        return DUTY_WAKE_PATH;
    case DUTY_WAKE_PATH:
        wake(sim, cpu, thread_of_task(task_list_pop(&cpu->to_wake)));
        break;
    case DUTY_DISPATCH:
        if (switch_threads(sim, cpu))
            return DUTY_SWITCH;
        break;
    case DUTY_SWITCH:
    case DUTY_NONE:
        break;
    }
    return next_duty(sim, cpu);
}

HOT_INLINE bool pay(Simulation *sim, Cpu *cpu, Ticks cost) {
    if (cost == 0)
        return false;
    cpu->kernel->stage = STAGE_KERNEL;
    cpu_proceed(sim, cpu, ACTIVITY_OVERHEAD, cost);
    return true;
}

HOT_INLINE bool run_path(Simulation *sim, Cpu *cpu, KernelPath path) {
    if (!sim->model->paths[path].program)
        return false;
    thread_load(cpu->kernel, &sim->model->paths[path], sim->path_sites[path]);
    replay_choose_run_of_path(cpu->kernel);
    cpu_proceed(sim, cpu, ACTIVITY_OVERHEAD, 0);
    return true;
}

/* A slice starts only when its thread runs. Else interrupts could use up every slice. */
static void leave_kernel(Simulation *sim, Cpu *cpu) {
    Thread *thread = cpu->running = cpu->thread;
    cpu->has_pending =
        cpu->to_wake.first || cpu->completions.first || cpu->alarms.first || cpu->must_dispatch;
    if (thread) {
        thread->spins_on_event = false;
        if (sim->needs_slices && cpu->slice_end == NEVER)
            begin_slice(sim, cpu);
        cpu_proceed(sim, cpu, (Activity)thread->paused_in, thread->paused_with);
    } else {
        scheduler_set_state(&sim->scheduler, cpu->number, CPU_IDLE);
        cpu_proceed(sim, cpu, ACTIVITY_IDLE, NEVER);
    }
}

/* Returns false if the duty is free, and so is over already. */
HOT_INLINE bool start_duty(Simulation *sim, Cpu *cpu) {
    switch (cpu->duty) {
    case DUTY_INTERRUPT:
        return run_path(sim, cpu, PATH_INTERRUPT);
    case DUTY_WAKE_COST:
        return pay(sim, cpu, cost_of_waking(sim, cpu->to_wake.first));
    case DUTY_WAKE_PATH:
        return run_path(sim, cpu, PATH_WAKE);
    case DUTY_DISPATCH:
        cpu->must_dispatch = false;
        return run_path(sim, cpu, PATH_DISPATCH);
    case DUTY_SWITCH:
        return pay(sim, cpu, share_of_cost(sim, cpu->thread, sim->model->machine.context_switch));
    case DUTY_NONE:
        leave_kernel(sim, cpu);
        break;
    }
    return true;
}

void kernel_continue(Simulation *sim, Cpu *cpu) {
    do
        cpu->duty = finish_duty(sim, cpu);
    while (!start_duty(sim, cpu));
}

static void enter_kernel(Simulation *sim, Cpu *cpu) {
    cpu->running = cpu->kernel;
    cpu->ahead_until = 0;
    cpu->has_pending = false; /* leaving the kernel sets it again */
    kernel_continue(sim, cpu);
}

void kernel_enter_if_allowed(Simulation *sim, Cpu *cpu) {
    Thread *thread = cpu->running;
    if (thread == cpu->kernel)
        return;
    if (!thread) {
        scheduler_set_state(&sim->scheduler, cpu->number, CPU_LOOKING);
    } else if (!thread_keeps_cpu(thread) || (cpu->to_wake.first && may_wake(thread)) ||
               may_end_sleep(cpu, thread)) {
        Ticks due = event_queue_time_of(&sim->events, cpu->leaf);
        thread->paused_with = due == NEVER ? NEVER : due - sim->now;
        thread->paused_in = cpu->activity;
    } else {
        return;
    }
    enter_kernel(sim, cpu);
}

void kernel_block(Simulation *sim, Cpu *cpu) {
    cpu->thread->paused_with = 0;
    cpu->thread->paused_in = ACTIVITY_WORK;
    assign(sim, cpu, NULL);
    cpu->must_dispatch = true;
    enter_kernel(sim, cpu);
}

static void hand_to_cpu(Cpu *cpu, TaskList *list, Thread *sleeper) {
    task_list_push(list, &sleeper->task);
    sleeper->waking_cpu = cpu;
    cpu->has_pending = true;
}

void kernel_request_wake(Cpu *cpu, Thread *sleeper) {
    hand_to_cpu(cpu, &cpu->to_wake, sleeper);
}

void kernel_start_thread(Simulation *sim, Cpu *cpu, Thread *thread) {
    assign(sim, cpu, thread);
    leave_kernel(sim, cpu);
}

static void interrupt(Simulation *sim, Cpu *cpu) {
    cpu->has_pending = true;
    kernel_enter_if_allowed(sim, cpu);
}

static void interrupt_to_dispatch(Simulation *sim, Cpu *cpu) {
    cpu->must_dispatch = true;
    interrupt(sim, cpu);
}

/* A thread that spins for a whole slice may be keeping the lock's holder off the CPU. */
static void limit_sparing(Simulation *sim, Cpu *cpu) {
    Thread *thread = cpu->thread;
    if (!thread || !thread_keeps_cpu(thread) || thread_is_shielded(thread))
        return;
    Ticks quantum = sim->model->scheduler.quantum;
    if (thread->stage == STAGE_ACQUIRING && sim->now - thread->holds_end[-1].requested >= quantum) {
        for (Hold *hold = thread->holds; hold < thread->holds_end; hold++)
            hold->has_overstayed = true;
    } else {
        cpu->has_slice_timer = true;
        kernel_set_timer(sim, sim->now + quantum, TIMER_SLICE, cpu->number);
    }
}

/* A sample's slices are short only so that its threads take turns. While they sleep on locks they
 * do that anyway, and further switches would disturb them more than in the whole run. */
static bool needs_no_turn(const Simulation *sim, const Cpu *cpu) {
    return sim->sleeps > cpu->sleeps_before_slice && cpu->running == cpu->thread && cpu->thread &&
           !cpu->must_dispatch && sim->now - cpu->thread->switched_at < sim->model->whole_quantum;
}

static void check_slice(Simulation *sim, Cpu *cpu) {
    cpu->has_slice_timer = false;
    if (cpu->slice_end <= sim->now || cpu->slice_end == NEVER)
        limit_sparing(sim, cpu);
    if (cpu->slice_end == NEVER)
        return;
    if (cpu->slice_end > sim->now) {
        watch_slice(sim, cpu);
    } else if (needs_no_turn(sim, cpu)) {
        begin_slice(sim, cpu);
    } else if (scheduler_has_task(&sim->scheduler, cpu->number)) {
        interrupt_to_dispatch(sim, cpu);
    } else { /* a free visit to the kernel, whose end starts the next slice */
        cpu->slice_end = NEVER;
        interrupt(sim, cpu);
    }
}

static void complete_io(Simulation *sim, Thread *thread) {
    Cpu *cpu = cpu_numbered(sim, sim->next_io_cpu);
    sim->next_io_cpu = (sim->next_io_cpu + 1) % sim->cpu_count;
    hand_to_cpu(cpu, &cpu->completions, thread);
    kernel_poll(sim, cpu);
}

static void end_sleep(Simulation *sim, Thread *thread) {
    Cpu *cpu = cpu_numbered(sim, thread->task.cpu);
    hand_to_cpu(cpu, &cpu->alarms, thread);
    kernel_poll(sim, cpu);
}

void kernel_fire_timer(Simulation *sim, Timer timer) {
    switch ((TimerKind)timer.kind) {
    case TIMER_IPI:
        interrupt_to_dispatch(sim, cpu_numbered(sim, timer.subject));
        break;
    case TIMER_SLICE:
        check_slice(sim, cpu_numbered(sim, timer.subject));
        break;
    case TIMER_IO:
        complete_io(sim, &sim->threads[timer.subject]);
        break;
    case TIMER_SLEEP:
        end_sleep(sim, &sim->threads[timer.subject]);
        break;
    }
}
