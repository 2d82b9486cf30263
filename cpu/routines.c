#include "cpu/routines.h"

#include <stdlib.h>

#include "cpu/state.h"

bool routines_init(Simulation *sim) {
    const Program *program = sim->model->groups->code.program;
    Run *run = sim->run;
    if (!group_runs_once(sim->model->groups) ||
        (!program_is_recording(program) && program->routines.count == 0))
        return true;
    size_t count = program->routines.count;
    sim->routines = ARENA_NEW(&sim->arena, RoutineWatch, count + 1);
    run->routines = calloc(count + 1, sizeof *run->routines);
    sim->occupancy.slice = TICKS_PER_STEP;
    if (!sim->routines || !run->routines)
        return false;
    run->routine_count = count;
    for (size_t i = 0; i < count; i++) {
        run->routines[i] = (RoutineUse){.routine = program->routines.items[i]};
        sim->routines[i + 1].use = &run->routines[i];
    }
    return true;
}

double routines_seconds(const Simulation *sim, double ticks) {
    return ticks / TICKS_PER_STEP * sim->model->sample_factor * sim->model->machine.step_ns / 1e9;
}

static void change_count(Simulation *sim, const Thread *thread, int change) {
    if (!thread || !thread->routine || thread->group != sim->model->groups)
        return;
    RoutineWatch *watch = &sim->routines[thread->routine];
    RoutineUse *use = watch->use;
    double vacancy = limit_vacancy(sim);
    if (watch->inside > 0 && sim->now > watch->since) {
        double seconds = routines_seconds(sim, (double)(sim->now - watch->since));
        use->start = use->seconds > 0 ? use->start : routines_seconds(sim, (double)watch->since);
        use->end = routines_seconds(sim, (double)sim->now);
        use->seconds += watch->inside * seconds;
        use->span += seconds;
        use->vacancy += routines_seconds(sim, vacancy - watch->vacancy_seen);
        use->most_threads = watch->inside > use->most_threads ? watch->inside : use->most_threads;
    }
    *watch = (RoutineWatch){use, watch->inside + (uint32_t)change, sim->now, vacancy};
}

void routines_enter(Simulation *sim, Thread *thread, uint32_t routine) {
    if (sim->routines)
        change_count(sim, thread, -1);
    thread->routine = routine;
    thread->is_spread = routine && routine == thread->group->spread_routine;
    if (sim->routines)
        change_count(sim, thread, 1);
}

static void count_occupancy(Simulation *sim) {
    Occupancy *occupancy = &sim->occupancy;
    while (sim->now > occupancy->slice * 2 * RUN_SLICES) {
        for (size_t i = 0; i < COUNT_OF(occupancy->taken); i++)
            occupancy->taken[i] =
                i < RUN_SLICES ? occupancy->taken[2 * i] + occupancy->taken[2 * i + 1] : 0;
        occupancy->slice *= 2;
    }
    while (occupancy->counted_until < sim->now) {
        Ticks slice = occupancy->counted_until / occupancy->slice;
        Ticks end =
            (slice + 1) * occupancy->slice < sim->now ? (slice + 1) * occupancy->slice : sim->now;
        occupancy->taken[slice] +=
            (double)(end - occupancy->counted_until) * sim->vacancy.taken_cpus;
        occupancy->counted_until = end;
    }
}

void routines_note_switch(Simulation *sim, const Thread *leaving, const Thread *coming) {
    count_occupancy(sim);
    change_count(sim, leaving, -1);
    change_count(sim, coming, 1);
}

/* The mean number of CPUs taken between two moments, as far as the slices tell. */
static double taken_between(const Simulation *sim, double start, double end) {
    double length = (double)sim->occupancy.slice;
    double taken = 0;
    for (size_t i = (size_t)(start / length);
         (double)i * length < end && i < COUNT_OF(sim->occupancy.taken); i++) {
        double from = (double)i * length;
        double to = fmin(from + length, (double)sim->now);
        taken += to > from
                     ? sim->occupancy.taken[i] * (fmin(to, end) - fmax(from, start)) / (to - from)
                     : 0;
    }
    return taken / (end - start);
}

void routines_collect(Simulation *sim) {
    count_occupancy(sim);
    for (const Cpu *cpu = sim->cpus; cpu < sim->cpus + sim->cpu_count; cpu++)
        change_count(sim, cpu->thread, 0);
    double length = (double)sim->now / RUN_SLICES;
    for (size_t i = 0; i < RUN_SLICES; i++)
        sim->run->busy_cpus[i] =
            (float)taken_between(sim, (double)i * length, (double)(i + 1) * length);
}
