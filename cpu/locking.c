#include "cpu/locking.h"

#include "cpu/holds.h"
#include "cpu/kernel.h"

static void rescale_work(Thread *thread) {
    thread->work_scale = 1;
    for (const Hold *hold = thread->holds; hold < thread->holds_end; hold++)
        thread->work_scale *= hold->site->spec->hold_scale;
    thread->is_scaled = thread->work_scale != 1;
}

static void take_step(Simulation *sim, Cpu *cpu, Activity activity, Ticks duration) {
    cpu_proceed(sim, cpu, activity, duration);
    kernel_poll(sim, cpu);
}

void locking_finish_op(Simulation *sim, Cpu *cpu, Thread *thread) {
    thread->stage = STAGE_READY;
    take_step(sim, cpu, thread->working_as, draw_work(sim, thread, thread->next_op[-1].value));
}

static void finish_acquire(Simulation *sim, Cpu *cpu, Thread *thread) {
    Hold *hold = thread->holds_end - 1;
    if (thread->contender.has_contended)
        hold_begin_after_wait(hold, sim->now);
    else
        hold->requested = hold->acquired = sim->now;
    if (hold->site->spec->hold_scale != 1)
        rescale_work(thread);
    locking_finish_op(sim, cpu, thread);
}

static void finish_release(Simulation *sim, Cpu *cpu, Thread *thread) {
    hold_close(thread);
    if (thread->holds_end->site->spec->hold_scale != 1)
        rescale_work(thread);
    locking_finish_op(sim, cpu, thread);
}

static LockStep ask_algorithm(Simulation *sim, Cpu *cpu, Thread *thread, const Hold *hold) {
    const LockSpec *spec = hold->site->spec;
    bool is_acquiring = thread->stage == STAGE_ACQUIRING;
    if (!hold->lock)
        return lock_done_after(is_acquiring && !spec->is_removed ? sim->model->machine.lock_cost
                                                                 : 0);
    sim->signaller = cpu;
    LockRoutine *routine = is_acquiring ? spec->kind->acquire : spec->kind->release;
    return routine(&sim->world, hold->lock, &thread->contender);
}

/* What it costs a spinner to get the lock is more spinning. Any other cost is overhead. */
static Activity activity_of_cost(const Thread *thread, const Hold *hold) {
    bool is_spinner =
        thread->stage == STAGE_ACQUIRING && thread->contender.has_contended && !hold->was_suspended;
    return is_spinner ? ACTIVITY_SPIN : ACTIVITY_OVERHEAD;
}

/* Returns true if the algorithm has finished, with nothing left to pay. */
static bool advance_algorithm(Simulation *sim, Cpu *cpu, Thread *thread) {
    Hold *hold = thread->holds_end - 1;
    LockStep step = ask_algorithm(sim, cpu, thread, hold);
    Activity activity = activity_of_cost(thread, hold);
    switch (step.action) {
    case LOCK_DONE:
        thread->stage = thread->stage == STAGE_ACQUIRING ? STAGE_ACQUIRED : STAGE_RELEASED;
        if (step.duration == 0)
            return true;
        take_step(sim, cpu, activity, step.duration);
        break;
    case LOCK_SPIN:
        take_step(sim, cpu, ACTIVITY_SPIN, step.duration);
        break;
    case LOCK_SLEEP:
        hold->was_suspended = thread->is_asleep = true;
        kernel_block(sim, cpu);
        break;
    }
    return false;
}

void locking_continue(Simulation *sim, Cpu *cpu, Thread *thread) {
    bool is_in_algorithm = thread->stage == STAGE_ACQUIRING || thread->stage == STAGE_RELEASING;
    if (is_in_algorithm && !advance_algorithm(sim, cpu, thread))
        return;
    if (thread->stage == STAGE_ACQUIRED)
        finish_acquire(sim, cpu, thread);
    else
        finish_release(sim, cpu, thread);
}

static void start_algorithm(Simulation *sim, Cpu *cpu, Thread *thread, Stage stage) {
    thread->stage = (uint8_t)stage;
    thread->contender.phase = 0;
    thread->contender.has_contended = false;
    thread->contender.is_reader = thread->holds_end[-1].is_shared;
    locking_continue(sim, cpu, thread);
}

void locking_acquire(Simulation *sim, Cpu *cpu, Thread *thread, bool shared) {
    Hold *hold = thread->holds_end - 1;
    hold->is_shared = shared && hold->site->spec->kind->admits_readers;
    start_algorithm(sim, cpu, thread, STAGE_ACQUIRING);
}

void locking_release(Simulation *sim, Cpu *cpu, Thread *thread) {
    const Hold *hold = thread->holds_end - 1;
    if (hold->site->row) {
        hold_record(sim, thread, hold);
        hold->site->row->suspensions += hold->was_suspended;
    }
    start_algorithm(sim, cpu, thread, STAGE_RELEASING);
}

void locking_signal(LockWorld *world, Contender *contender) {
    Simulation *sim = CONTAINER_OF(world, Simulation, world);
    Thread *thread = thread_of_contender(contender);
    if (thread->is_asleep) {
        thread->is_asleep = false;
        kernel_request_wake(sim->signaller, thread);
    } else if (sim->cpus[contender->cpu].running == thread) {
        event_queue_set(&sim->events, contender->cpu, sim->now);
    } else {
        thread->paused_with = 0;
    }
}
