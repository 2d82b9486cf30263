#include "cpu/state.h"

static uint32_t lock_of(const Simulation *sim, const Hold *hold) {
    return (uint32_t)(hold->site->spec - sim->model->locks);
}

void observe_release(const Simulation *sim, const Cpu *cpu, const Hold *hold) {
    ObservedHold observed = {
        .lock = lock_of(sim, hold),
        .member = hold->site->member,
        .shard = hold->lock ? (uint32_t)(hold->lock - hold->site->locks) : 0,
        .thread = cpu->running->number,
        .is_shared = hold->is_shared,
        .requested = hold->requested,
        .acquired = hold->acquired,
        .released = sim->now,
        .acquired_on = hold->acquired_on,
        .released_on = cpu->number,
    };
    sim->observer->on_release(sim->observer->context, &observed);
}

void observe_activity(const Simulation *sim, const Cpu *cpu, Activity activity, Ticks from) {
    static const char *const duties[] = {[DUTY_INTERRUPT] = "interrupt",
                                         [DUTY_WAKE_COST] = "wake",
                                         [DUTY_WAKE_PATH] = "wake",
                                         [DUTY_DISPATCH] = "dispatch",
                                         [DUTY_SWITCH] = "switch"};
    const Thread *thread = cpu->running;
    ObservedActivity observed = {
        .time = from,
        .cpu = cpu->number,
        .thread = thread ? thread->number : 0,
        .lock = thread && activity == ACTIVITY_SPIN ? lock_of(sim, thread->holds_end - 1) : 0,
        .activity = activity,
        .duty = thread == cpu->kernel ? duties[cpu->duty] : NULL,
    };
    if (sim->observer->on_activity)
        sim->observer->on_activity(sim->observer->context, &observed);
}

void observe_ipi(const Simulation *sim, uint32_t from, uint32_t to) {
    if (sim->observer->on_ipi)
        sim->observer->on_ipi(sim->observer->context, from, to, sim->now);
}

void observe_measuring(const Simulation *sim, bool has_ended) {
    if (sim->observer->on_measuring)
        sim->observer->on_measuring(sim->observer->context, sim->now, has_ended);
}
