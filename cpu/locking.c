#include "cpu/locking.h"

#include "cpu/holds.h"
#include "cpu/kernel.h"
#include "locks/spinners.h"

HOT_INLINE Step step_of(Activity activity, Ticks duration) {
    return (Step){(int)activity,
                  duration > LONGEST_DURATION && duration != NEVER ? LONGEST_DURATION : duration};
}

HOT_INLINE Step finish_op(Thread *thread) {
    thread->stage = STAGE_READY;
    return (Step){.activity = STEP_ENDS_OP};
}

HOT_INLINE Step do_drawn_work(Thread *thread) {
    thread->stage = STAGE_READY;
    return step_of(thread->working_as, thread->drawn_work);
}

HOT_INLINE Ticks cost_in_trace(const Hold *hold, Ticks cost) {
    const LockSpec *spec = hold->site->spec;
    return UNLIKELY(spec->shortening > 1) && cost != NEVER ? cost / spec->shortening
                                                         : time_outside(spec, cost);
}

/* The lines that a lock guards move together, so one stands for all. They miss one by one. */
static Ticks fetch_data(const Simulation *sim, const Cpu *cpu, const Hold *hold) {
    Line *line = &hold->site->lines[hold->lock - hold->site->locks];
    Ticks transfer = cache_fetch(&sim->world.cache, line, cpu->number, !hold->is_shared);
    return round_ticks((double)transfer * (double)(int64_t)hold->site->spec->lines);
}

HOT_INLINE Step finish_acquire(Simulation *sim, Cpu *cpu, Thread *thread) {
    Hold *hold = thread->holds_end - 1;
    hold->acquired = sim->now;
    hold->acquired_on = cpu->number;
    if (!thread->contender.has_contended)
        hold->requested = sim->now;
    if (hold->site->spec->hold_scale != 1)
        thread_rescale_work(sim, thread);
    if (hold->site->lines && hold->lock) {
        thread->stage = STAGE_FETCHED;
        Ticks fetching = cost_in_trace(hold, fetch_data(sim, cpu, hold));
        return fetching > 0 ? step_of(ACTIVITY_OVERHEAD, fetching) : finish_op(thread);
    }
    return hold->is_plain ? do_drawn_work(thread) : finish_op(thread);
}

HOT_INLINE Step finish_release(Simulation *sim, Thread *thread) {
    thread->holds_end--;
    if (thread->holds_end->site->spec->hold_scale != 1)
        thread_rescale_work(sim, thread);
    return finish_op(thread);
}

HOT_INLINE LockStep ask_algorithm(Simulation *sim, Cpu *cpu, Thread *thread, const Hold *hold,
                                  bool is_acquiring) {
    const LockSpec *spec = hold->site->spec;
    if (!hold->lock)
        return lock_done_after(is_acquiring && !spec->is_removed ? sim->model->machine.lock_cost
                                                                 : 0);
    sim->signaller = cpu;
    LockWorld *world = world_at(sim, hold->site);
    LockRoutine *routine = is_acquiring ? spec->kind->acquire : spec->kind->release;
    LockStep step;
    do
        step = routine(world, hold->lock, &thread->contender);
    while (step.duration == 0 && (step.action == LOCK_STALL || step.action == LOCK_SYSCALL));
    if (is_acquiring && UNLIKELY(spec->hand_over) && step.action == LOCK_DONE &&
        !thread->contender.is_reader)
        step.duration += spec->hand_over;
    return step;
}

/* What it costs a spinner to get the lock is more spinning. Any other cost is overhead. */
HOT_INLINE Step advance(Simulation *sim, Cpu *cpu, Thread *thread, bool is_acquiring) {
    Hold *hold = thread->holds_end - 1;
    LockStep step = ask_algorithm(sim, cpu, thread, hold, is_acquiring);
    Ticks duration = cost_in_trace(hold, step.duration);
    if (step.action == LOCK_DONE && duration == 0)
        return is_acquiring ? finish_acquire(sim, cpu, thread) : finish_release(sim, thread);
    if (step.action == LOCK_SLEEP) {
        hold->was_suspended = thread->is_asleep = true;
        return (Step){.activity = STEP_SLEEPS};
    }
    if (step.action == LOCK_DONE)
        thread->stage = is_acquiring ? STAGE_ACQUIRED : STAGE_RELEASED;
    bool is_spinner = is_acquiring && thread->contender.has_contended && !hold->was_suspended;
    bool spins = step.action == LOCK_SPIN || (is_spinner && step.action != LOCK_SYSCALL);
    return step_of(spins ? ACTIVITY_SPIN : ACTIVITY_OVERHEAD, duration);
}

Step locking_continue(Simulation *sim, Cpu *cpu, Thread *thread) {
    if (thread->stage == STAGE_ACQUIRING)
        return advance(sim, cpu, thread, true);
    if (thread->stage == STAGE_RELEASING)
        return advance(sim, cpu, thread, false);
    if (thread->stage == STAGE_ACQUIRED)
        return finish_acquire(sim, cpu, thread);
    return thread->stage == STAGE_STALLED ? do_drawn_work(thread) : finish_release(sim, thread);
}

HOT_INLINE Step start_algorithm(Simulation *sim, Cpu *cpu, Thread *thread, Stage stage) {
    thread->stage = (uint8_t)stage;
    thread->contender.phase = PHASE_START;
    thread->contender.has_contended = false;
    thread->contender.is_reader = thread->holds_end[-1].is_shared;
    return advance(sim, cpu, thread, stage == STAGE_ACQUIRING);
}

Step locking_acquire(Simulation *sim, Cpu *cpu, Thread *thread, bool shared) {
    Hold *hold = thread->holds_end - 1;
    hold->is_shared = shared && hold->site->spec->kind->admits_readers;
    return start_algorithm(sim, cpu, thread, STAGE_ACQUIRING);
}

static void record(Simulation *sim, const Cpu *cpu, const Thread *thread, const Hold *hold) {
    LockResult *row = hold->site->row;
    const Place *places = sim->world.cache.topology.places;
    uint32_t last = hold->lock ? hold->lock->last_cpu : NO_CPU;
    row->socket_changes += last != NO_CPU && places[last].socket != places[cpu->number].socket;
    row->suspensions += hold->was_suspended;
    hold_record(sim, cpu, thread, hold, sim->now);
    if (UNLIKELY(sim->observer))
        observe_release(sim, cpu, hold);
}

Step locking_release(Simulation *sim, Cpu *cpu, Thread *thread) {
    const Hold *hold = thread->holds_end - 1;
    if (hold->site->row)
        record(sim, cpu, thread, hold);
    return start_algorithm(sim, cpu, thread, STAGE_RELEASING);
}

void locking_note_switch(Simulation *sim, Thread *thread, bool is_on_cpu) {
    thread->contender.is_on_cpu = is_on_cpu;
    if (thread->contender.watched)
        spinners_note_switch(thread->holds_end[-1].site->world, &thread->contender);
    if (!sim->has_switch_watchers)
        return;
    for (const Hold *hold = thread->holds; hold < thread->holds_end; hold++)
        if (hold->lock && hold->site->spec->kind->on_switch)
            hold->site->spec->kind->on_switch(world_at(sim, hold->site), hold->lock,
                                              &thread->contender);
}

void locking_signal(LockWorld *world, Contender *contender, Ticks delay) {
    Simulation *sim = world->owner;
    Thread *thread = thread_of_contender(contender);
    if (UNLIKELY(world != &sim->world))
        delay = time_outside(thread->holds_end[-1].site->spec, delay);
    delay = delay < LONGEST_DURATION ? delay : LONGEST_DURATION;
    if (contender->watched)
        spinners_stop_watching(world, contender);
    if (thread->is_asleep) {
        thread->is_asleep = false;
        kernel_request_wake(sim->signaller, thread);
    } else if (thread->cpu->running == thread) {
        event_queue_set(&sim->events, thread->cpu->leaf, sim->now + delay);
    } else {
        thread->paused_with = delay;
    }
}
