#include "cpu/locking.h"

#include "cpu/holds.h"
#include "cpu/kernel.h"
#include "locks/spinners.h"

/* One visit of a thread to the lock on top of its stack. It is a local that never escapes. */
typedef struct {
    Simulation *sim;
    Cpu *cpu;
    Thread *thread;
    Hold *hold;
    Ticks at; /* how far it has got */
    /* The compiler knows these wherever it has inlined a visit. */
    bool is_acquiring;
    bool is_usual; /* as its site is, or else false */
} Visit;

HOT_INLINE Visit visit_of(Simulation *sim, Cpu *cpu, Thread *thread, bool is_acquiring,
                          bool is_usual) {
    return (Visit){sim, cpu, thread, thread->holds_end - 1, sim->now, is_acquiring, is_usual};
}

HOT_INLINE Step step_of(const Visit *visit, int activity, Ticks duration) {
    visit->cpu->ahead_until = visit->at;
    return (Step){activity, UNLIKELY(duration > LONGEST_DURATION && duration != NEVER)
                                ? LONGEST_DURATION
                                : duration};
}

/* The latest time to which the CPU may run ahead: no timer or duty can come before it. */
HOT_INLINE Ticks horizon_of(const Simulation *sim, const Cpu *cpu) {
    return UNLIKELY(cpu->has_pending | sim->is_step_by_step) ? -1 : sim->pause_after;
}

/* Books time that the CPU's present activity is to be without. */
HOT_INLINE void pass_time(Visit *visit, Activity activity, Ticks duration) {
    if (UNLIKELY(visit->sim->observer) && duration > 0)
        observe_activity(visit->sim, visit->cpu, activity, visit->at);
    visit->cpu->spent[activity] += duration;
    visit->cpu->spent[visit->cpu->activity] -= duration;
    visit->at += duration;
}

/* Spends the duration without an event, if it may. */
HOT_INLINE bool run_ahead(Visit *visit, Activity activity, Ticks duration) {
    if (UNLIKELY(duration > horizon_of(visit->sim, visit->cpu) - visit->at))
        return duration == 0;
    pass_time(visit, activity, duration);
    return true;
}

HOT_INLINE Step finish_op(const Visit *visit) {
    visit->thread->stage = STAGE_READY;
    return step_of(visit, STEP_ENDS_OP, 0);
}

HOT_INLINE Step do_drawn_work(const Visit *visit) {
    visit->thread->stage = STAGE_READY;
    return step_of(visit, visit->thread->working_as, visit->thread->drawn_work);
}

HOT_INLINE Ticks cost_in_trace(const Visit *visit, Ticks cost) {
    const LockSpec *spec = visit->hold->site->spec;
    if (visit->is_usual || cost == NEVER)
        return cost;
    return spec->shortening > 1 ? cost / spec->shortening : time_outside(spec, cost);
}

/* The lines that a lock guards move together, so one stands for all. They miss one by one. */
HOT_INLINE Ticks fetch_data(const Visit *visit) {
    const Hold *hold = visit->hold;
    if ((!visit->is_usual && !hold->lock) || !hold->lock->data)
        return 0;
    Ticks transfer = cache_fetch(&visit->sim->world.cache, hold->lock->data, visit->cpu->number,
                                 !hold->is_shared);
    uint64_t lines = hold->site->spec->lines;
    return cost_in_trace(visit, LIKELY(lines == 1)
                                    ? transfer
                                    : round_ticks((double)transfer * (double)(int64_t)lines));
}

HOT_INLINE Step finish_acquire(Visit *visit) {
    Hold *hold = visit->hold;
    hold->acquired = visit->at;
    hold->acquired_on = visit->cpu->number;
    hold->requested = visit->thread->contender.has_contended ? hold->requested : visit->at;
    if (!visit->is_usual && hold->site->spec->hold_scale != 1)
        thread_rescale_work(visit->sim, visit->thread);
    if (!visit->is_usual && hold->is_plain)
        return do_drawn_work(visit);
    Ticks fetching = fetch_data(visit);
    if (LIKELY(run_ahead(visit, ACTIVITY_OVERHEAD, fetching)))
        return finish_op(visit);
    visit->thread->stage = STAGE_FETCHED;
    return step_of(visit, ACTIVITY_OVERHEAD, fetching);
}

HOT_INLINE Step finish_release(const Visit *visit) {
    visit->thread->holds_end--;
    if (!visit->is_usual && visit->hold->site->spec->hold_scale != 1)
        thread_rescale_work(visit->sim, visit->thread);
    return finish_op(visit);
}

/* What it costs a spinner to get the lock is more spinning. Any other cost is overhead. A waiter
 * that may sleep is a spinner only while it spins. */
HOT_INLINE Activity activity_of_stall(const Visit *visit) {
    if (!visit->is_acquiring || !visit->thread->contender.has_contended ||
        visit->hold->was_suspended)
        return ACTIVITY_OVERHEAD;
    return visit->hold->site->may_sleep && visit->cpu->activity != ACTIVITY_SPIN ? ACTIVITY_OVERHEAD
                                                                                 : ACTIVITY_SPIN;
}

/* Only in the simulation's own time may an algorithm run ahead. */
HOT_INLINE LockWorld *enter_world(const Visit *visit) {
    Simulation *sim = visit->sim;
    const Site *site = visit->hold->site;
    LockWorld *world = visit->is_usual ? &sim->world : world_at(sim, site);
    if (visit->is_usual)
        world->cache.now = sim->now;
    bool has_own_time = !visit->is_usual && (world != &sim->world || site->spec->shortening > 1);
    world->horizon = has_own_time ? -1 : horizon_of(sim, visit->cpu);
    sim->signaller = visit->cpu;
    return world;
}

HOT_INLINE LockStep ask_algorithm(Visit *visit) {
    const Site *site = visit->hold->site;
    Contender *contender = &visit->thread->contender;
    if (!visit->is_usual && !visit->hold->lock)
        return lock_done_after(
            visit->is_acquiring && site->row ? visit->sim->model->machine.lock_cost : 0);
    Activity stalled_as = activity_of_stall(visit);
    LockWorld *world = enter_world(visit);
    Ticks began = world->cache.now;
    LockStep step;
    do
        step = (visit->is_acquiring ? site->acquire : site->release)(world, visit->hold->lock,
                                                                     contender);
    while (
        UNLIKELY((step.action == LOCK_STALL || step.action == LOCK_SYSCALL) && step.duration == 0));
    pass_time(visit, stalled_as, world->cache.now - began);
    if (!visit->is_usual && visit->is_acquiring && step.action == LOCK_DONE &&
        !contender->is_reader)
        step.duration += site->spec->hand_over;
    return step;
}

HOT_INLINE Step advance(Visit visit) {
    LockStep step = ask_algorithm(&visit);
    Ticks duration = cost_in_trace(&visit, step.duration);
    if (LIKELY(step.action == LOCK_DONE)) {
        if (duration == 0 || run_ahead(&visit, activity_of_stall(&visit), duration))
            return visit.is_acquiring ? finish_acquire(&visit) : finish_release(&visit);
        visit.thread->stage = visit.is_acquiring ? STAGE_ACQUIRED : STAGE_RELEASED;
    }
    if (UNLIKELY(step.action == LOCK_SLEEP)) {
        visit.hold->was_suspended = visit.thread->is_asleep = true;
        visit.sim->sleeps += visit.hold->site->spec->shortening == 1;
        return (Step){.activity = STEP_SLEEPS};
    }
    Activity activity = step.action == LOCK_SPIN      ? ACTIVITY_SPIN
                        : step.action == LOCK_SYSCALL ? ACTIVITY_OVERHEAD
                                                      : activity_of_stall(&visit);
    return step_of(&visit, (int)activity, duration);
}

/* For any site, and any stage. */
__attribute__((noinline)) static Step continue_anywhere(Simulation *sim, Cpu *cpu, Thread *thread) {
    Visit visit = visit_of(sim, cpu, thread, thread->stage == STAGE_ACQUIRING, false);
    if (thread->stage == STAGE_ACQUIRING || thread->stage == STAGE_RELEASING)
        return advance(visit);
    if (thread->stage == STAGE_ACQUIRED)
        return finish_acquire(&visit);
    return thread->stage == STAGE_STALLED ? do_drawn_work(&visit) : finish_release(&visit);
}

Step locking_continue(Simulation *sim, Cpu *cpu, Thread *thread) {
    if (thread->stage == STAGE_ACQUIRING && thread->holds_end[-1].site->is_usual)
        return advance(visit_of(sim, cpu, thread, true, true));
    if (thread->stage == STAGE_RELEASING && thread->holds_end[-1].site->is_usual)
        return advance(visit_of(sim, cpu, thread, false, true));
    return continue_anywhere(sim, cpu, thread);
}

HOT_INLINE Step start_algorithm(Simulation *sim, Cpu *cpu, Thread *thread, Stage stage) {
    const Hold *hold = thread->holds_end - 1;
    thread->stage = (uint8_t)stage;
    thread->contender.phase = PHASE_START;
    thread->contender.has_contended = false;
    thread->contender.is_reader = hold->is_shared;
    return LIKELY(hold->site->is_usual && hold->lock)
               ? advance(visit_of(sim, cpu, thread, stage == STAGE_ACQUIRING, true))
               : continue_anywhere(sim, cpu, thread);
}

Step locking_acquire(Simulation *sim, Cpu *cpu, Thread *thread, bool shared) {
    Hold *hold = thread->holds_end - 1;
    hold->is_shared = UNLIKELY(shared) && hold->site->spec->kind->admits_readers;
    return start_algorithm(sim, cpu, thread, STAGE_ACQUIRING);
}

HOT_INLINE void record(Simulation *sim, const Cpu *cpu, const Thread *thread, const Hold *hold) {
    LockResult *row = hold->site->row;
    const Topology *topology = &sim->world.cache.topology;
    if (topology->spans_sockets && hold->lock && hold->lock->last_cpu != NO_CPU)
        row->socket_changes +=
            topology->places[hold->lock->last_cpu].socket != topology->places[cpu->number].socket;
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

/* When a signal takes effect. Its sender may have run ahead, and so may the thread. */
HOT_INLINE Ticks time_of_signal(LockWorld *world, Thread *thread, Ticks delay) {
    const Simulation *sim = world->owner;
    if (thread->contender.watched)
        spinners_stop_watching(world, &thread->contender);
    if (UNLIKELY(world != &sim->world))
        return sim->now + time_outside(thread->holds_end[-1].site->spec, delay);
    Ticks due = world->cache.now + (delay < LONGEST_DURATION ? delay : LONGEST_DURATION);
    return thread->cpu->running == thread && thread->cpu->ahead_until > due
               ? thread->cpu->ahead_until
               : due;
}

HOT_INLINE void go_on_at(Simulation *sim, Thread *thread, Ticks due) {
    if (thread->is_asleep) {
        thread->is_asleep = false;
        kernel_request_wake(sim->signaller, thread);
    } else if (LIKELY(thread->cpu->running == thread)) {
        event_queue_set(&sim->events, thread->cpu->leaf, due);
    } else {
        thread->paused_with = due - sim->now;
    }
}

void locking_signal(LockWorld *world, Contender *contender, Ticks delay) {
    Thread *thread = thread_of_contender(contender);
    go_on_at(world->owner, thread, time_of_signal(world, thread, delay));
}

/* An heir that is on its CPU needs no event until its hold's first work ends. */
void locking_grant(LockWorld *world, Contender *contender, Ticks delay) {
    Simulation *sim = world->owner;
    Thread *thread = thread_of_contender(contender);
    Cpu *cpu = thread->cpu;
    const Site *site = thread->holds_end[-1].site;
    Ticks due = time_of_signal(world, thread, delay + site->spec->hand_over);
    thread->stage = STAGE_ACQUIRED;
    if (UNLIKELY(!site->is_usual || cpu->running != thread || due > horizon_of(sim, cpu))) {
        go_on_at(sim, thread, due);
        return;
    }
    Visit visit = {sim, cpu, thread, thread->holds_end - 1, due, true, .is_usual = true};
    Step step = finish_acquire(&visit);
    bool works = LIKELY(step.activity == STEP_ENDS_OP);
    cpu_begin_ahead(sim, cpu, works ? thread->working_as : ACTIVITY_OVERHEAD);
    if (works) {
        step.duration = draw_work(sim, thread, thread->next_op[-1].value);
        cpu->upcoming = *thread->next_op;
    }
    event_queue_set(&sim->events, cpu->leaf, cpu->ahead_until + step.duration);
}
