#include "cpu/smt.h"

#include "cpu/holds.h"

static bool has_busy_sibling(const Cpu *cpu) {
    for (const Cpu *other = cpu->sibling; other != cpu; other = other->sibling)
        if (other->is_busy)
            return true;
    return false;
}

static void take_pace(const Simulation *sim, const Cpu *cpu) {
    cpu->running->slowdown = cpu->slowdown;
    thread_rescale_work(sim, cpu->running);
}

static void stretch_work(Simulation *sim, Cpu *cpu) {
    if (cpu->activity != ACTIVITY_WORK || cpu->slowdown == cpu->running->slowdown)
        return;
    double left = (double)(event_queue_time_of(&sim->events, cpu->leaf) - sim->now);
    event_queue_set(&sim->events, cpu->leaf,
                    sim->now + round_ticks(left * cpu->slowdown / cpu->running->slowdown));
    take_pace(sim, cpu);
}

static void tell_siblings(Simulation *sim, Cpu *cpu) {
    if (cpu->is_busy == activity_is_busy(cpu->activity))
        return;
    cpu->is_busy = !cpu->is_busy;
    for (Cpu *other = cpu->sibling; other != cpu; other = other->sibling) {
        other->slowdown =
            cpu->is_busy || has_busy_sibling(other) ? sim->model->machine.smt_slowdown : 1;
        stretch_work(sim, other);
    }
}

void smt_update(Simulation *sim, Cpu *cpu) {
    tell_siblings(sim, cpu);
    stretch_work(sim, cpu);
}

void smt_prepare_work(Simulation *sim, Cpu *cpu) {
    tell_siblings(sim, cpu);
    if (cpu->activity == ACTIVITY_WORK)
        take_pace(sim, cpu);
}
