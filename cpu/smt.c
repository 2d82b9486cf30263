#include "cpu/smt.h"

#include "cpu/holds.h"

static Cpu *next_sibling(const Simulation *sim, const Cpu *cpu) {
    return cpu_numbered(sim, sim->world.cache.topology.places[cpu->number].next_sibling);
}

static bool has_busy_sibling(const Simulation *sim, const Cpu *cpu) {
    for (const Cpu *other = next_sibling(sim, cpu); other != cpu; other = next_sibling(sim, other))
        if (other->activity == ACTIVITY_WORK || other->activity == ACTIVITY_OVERHEAD)
            return true;
    return false;
}

static void update_pace(Simulation *sim, Cpu *cpu) {
    if (cpu->activity != ACTIVITY_WORK)
        return;
    Thread *thread = cpu->running;
    double slowdown = has_busy_sibling(sim, cpu) ? sim->model->machine.smt_slowdown : 1;
    if (slowdown == thread->slowdown)
        return;
    double left = (double)(event_queue_time_of(&sim->events, cpu->leaf) - sim->now);
    event_queue_set(&sim->events, cpu->leaf,
                    sim->now + round_ticks(left * slowdown / thread->slowdown));
    thread->slowdown = slowdown;
    thread_rescale_work(sim, thread);
}

void smt_update(Simulation *sim, Cpu *cpu) {
    Cpu *sibling = cpu;
    do {
        update_pace(sim, sibling);
        sibling = next_sibling(sim, sibling);
    } while (sibling != cpu);
}
