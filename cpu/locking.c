#include "cpu/locking.h"

#include "cpu/holds.h"
#include "cpu/kernel.h"

static void take_step(Simulation *sim, Cpu *cpu, Activity activity, Ticks duration) {
    bool is_too_long = duration > LONGEST_DURATION && duration != NEVER;
    cpu_proceed(sim, cpu, activity, is_too_long ? LONGEST_DURATION : duration);
    kernel_poll(sim, cpu);
}

void locking_finish_op(Simulation *sim, Cpu *cpu, Thread *thread) {
    thread->stage = STAGE_READY;
    take_step(sim, cpu, thread->working_as, draw_work(sim, thread, thread->next_op[-1].value));
}

static void do_drawn_work(Simulation *sim, Cpu *cpu, Thread *thread) {
    thread->stage = STAGE_READY;
    take_step(sim, cpu, thread->working_as, thread->drawn_work);
}

static Ticks share_in_sample(const Simulation *sim, const Hold *hold, Ticks cost) {
    return UNLIKELY(hold->site->spec->is_unsampled) && cost != NEVER
               ? cost / sim->model->sample_factor
               : cost;
}

/* Readers keep their copies of the data until a writer comes. Misses are taken one by one. */
static Ticks fetch_data(const Simulation *sim, const Cpu *cpu, const Hold *hold) {
    size_t words = sim->world.cache.copy_words;
    uint64_t *copies = hold->site->data_copies + (size_t)(hold->lock - hold->site->locks) * words;
    uint64_t own_bit = UINT64_C(1) << cpu->number % 64;
    bool has_copy = copies[cpu->number / 64] & own_bit;
    copies[cpu->number / 64] &= ~own_bit;
    uint32_t source = NO_CPU;
    for (uint32_t word = 0; word < words; word++) {
        if (copies[word])
            source = word * 64 + (uint32_t)__builtin_ctzll(copies[word]);
        copies[word] = hold->is_shared ? copies[word] : 0;
    }
    copies[cpu->number / 64] |= own_bit;
    if (has_copy && hold->is_shared)
        return 0;
    Ticks transfer = topology_transfer(&sim->world.cache.topology, source, cpu->number);
    return round_ticks((double)transfer * (double)hold->site->spec->lines);
}

static void finish_acquire(Simulation *sim, Cpu *cpu, Thread *thread) {
    Hold *hold = thread->holds_end - 1;
    hold->acquired = sim->now;
    hold->acquired_on = cpu->number;
    if (!thread->contender.has_contended)
        hold->requested = sim->now;
    if (hold->site->spec->hold_scale != 1)
        thread_rescale_work(sim, thread);
    if (hold->site->data_copies && hold->lock) {
        thread->stage = STAGE_FETCHED;
        take_step(sim, cpu, ACTIVITY_OVERHEAD,
                  share_in_sample(sim, hold, fetch_data(sim, cpu, hold)));
    } else if (hold->is_plain) {
        do_drawn_work(sim, cpu, thread);
    } else {
        locking_finish_op(sim, cpu, thread);
    }
}

static void finish_release(Simulation *sim, Cpu *cpu, Thread *thread) {
    thread->holds_end--;
    if (thread->holds_end->site->spec->hold_scale != 1)
        thread_rescale_work(sim, thread);
    locking_finish_op(sim, cpu, thread);
}

static LockStep ask_algorithm(Simulation *sim, Cpu *cpu, Thread *thread, const Hold *hold) {
    const LockSpec *spec = hold->site->spec;
    bool is_acquiring = thread->stage == STAGE_ACQUIRING;
    if (!hold->lock)
        return lock_done_after(is_acquiring && !spec->is_removed ? sim->model->machine.lock_cost
                                                                 : 0);
    sim->signaller = cpu;
    sim->world.cache.now = sim->now;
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
    LockStep step;
    do
        step = ask_algorithm(sim, cpu, thread, hold);
    while (step.duration == 0 && (step.action == LOCK_STALL || step.action == LOCK_SYSCALL));
    step.duration = share_in_sample(sim, hold, step.duration);
    Activity activity = activity_of_cost(thread, hold);
    switch (step.action) {
    case LOCK_DONE:
        thread->stage = thread->stage == STAGE_ACQUIRING ? STAGE_ACQUIRED : STAGE_RELEASED;
        if (step.duration == 0)
            return true;
        take_step(sim, cpu, activity, step.duration);
        break;
    case LOCK_STALL:
    case LOCK_SYSCALL:
        take_step(sim, cpu, step.action == LOCK_STALL ? activity : ACTIVITY_OVERHEAD,
                  step.duration);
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
    else if (thread->stage == STAGE_STALLED)
        do_drawn_work(sim, cpu, thread);
    else if (thread->stage == STAGE_FETCHED)
        locking_finish_op(sim, cpu, thread);
    else
        finish_release(sim, cpu, thread);
}

static void start_algorithm(Simulation *sim, Cpu *cpu, Thread *thread, Stage stage) {
    thread->stage = (uint8_t)stage;
    thread->contender.phase = PHASE_START;
    thread->contender.has_contended = false;
    thread->contender.is_reader = thread->holds_end[-1].is_shared;
    locking_continue(sim, cpu, thread);
}

void locking_acquire(Simulation *sim, Cpu *cpu, Thread *thread, bool shared) {
    Hold *hold = thread->holds_end - 1;
    hold->is_shared = shared && hold->site->spec->kind->admits_readers;
    start_algorithm(sim, cpu, thread, STAGE_ACQUIRING);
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

void locking_release(Simulation *sim, Cpu *cpu, Thread *thread) {
    const Hold *hold = thread->holds_end - 1;
    if (hold->site->row)
        record(sim, cpu, thread, hold);
    start_algorithm(sim, cpu, thread, STAGE_RELEASING);
}

void locking_note_switch(Simulation *sim, Thread *thread, bool is_on_cpu) {
    thread->contender.is_on_cpu = is_on_cpu;
    if (!sim->has_switch_watchers)
        return;
    sim->world.cache.now = sim->now;
    for (const Hold *hold = thread->holds; hold < thread->holds_end; hold++)
        if (hold->lock && hold->site->spec->kind->on_switch)
            hold->site->spec->kind->on_switch(&sim->world, hold->lock, &thread->contender);
}

void locking_signal(LockWorld *world, Contender *contender, Ticks delay) {
    Simulation *sim = CONTAINER_OF(world, Simulation, world);
    Thread *thread = thread_of_contender(contender);
    delay = delay < LONGEST_DURATION ? delay : LONGEST_DURATION;
    if (thread->is_asleep) {
        thread->is_asleep = false;
        kernel_request_wake(sim->signaller, thread);
    } else if (thread->cpu->running == thread) {
        event_queue_set(&sim->events, thread->cpu->leaf, sim->now + delay);
    } else {
        thread->paused_with = delay;
    }
}
