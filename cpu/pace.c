#include "cpu/pace.h"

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

static void set_slowdown(const Simulation *sim, Cpu *cpu) {
    cpu->slowdown = sim->crowding * (has_busy_sibling(cpu) ? sim->model->machine.smt_slowdown : 1);
}

static double crowding_of(Reading reading, uint32_t busy_cpus) {
    double others = busy_cpus > 0 ? busy_cpus - 1 : 0;
    return fmax(1 + others * reading.serial_share,
                others > 0 ? busy_cpus * reading.locked_share : 1);
}

/* Every CPU must hear of a change in the crowding, so one of under 2% waits for more. */
static void tell_others(Simulation *sim, Cpu *cpu) {
    if (cpu->is_busy == activity_is_busy(cpu->activity))
        return;
    cpu->is_busy = !cpu->is_busy;
    sim->busy_cpus = cpu->is_busy ? sim->busy_cpus + 1 : sim->busy_cpus - 1;
    double crowding = crowding_of(sim->model->reading, sim->busy_cpus);
    if (fabs(crowding - sim->crowding) > 0.02 * sim->crowding) {
        sim->crowding = crowding;
        for (Cpu *other = sim->cpus; other < sim->cpus + sim->cpu_count; other++) {
            set_slowdown(sim, other);
            if (other != cpu)
                stretch_work(sim, other);
        }
        return;
    }
    for (Cpu *other = cpu->sibling; other != cpu; other = other->sibling) {
        set_slowdown(sim, other);
        stretch_work(sim, other);
    }
}

void pace_update(Simulation *sim, Cpu *cpu) {
    tell_others(sim, cpu);
    stretch_work(sim, cpu);
}

void pace_prepare_work(Simulation *sim, Cpu *cpu) {
    tell_others(sim, cpu);
    if (cpu->activity == ACTIVITY_WORK)
        take_pace(sim, cpu);
}
