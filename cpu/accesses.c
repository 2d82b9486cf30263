#include "cpu/accesses.h"

#include "cpu/holds.h"
#include "cpu/kernel.h"

static Access access_shard(Simulation *sim, const Cpu *cpu, Line *line, const Site *site, Op op) {
    Cache *cache = &world_at(sim, site)->cache;
    if (line->user != NO_CPU && line->user != cpu->number) {
        const Place *places = cache->topology.places;
        site->row->cpu_changes++;
        site->row->socket_changes += places[line->user].socket != places[cpu->number].socket;
    }
    line->user = cpu->number;
    return op.code == OP_ATOMIC  ? cache_atomic(cache, line, cpu->number)
           : op.code == OP_WRITE ? cache_store(cache, line, cpu->number)
                                 : cache_load(cache, line, cpu->number);
}

/* Data that only moves under a lock is that lock's fault. */
static void blame_lock(Simulation *sim, const Thread *thread, const Site *site, Ticks stall) {
    const Hold *hold = thread->holds_end - 1;
    if (thread->holds_end == thread->holds || !hold->lock || hold->is_shared)
        return;
    sim->stalls_under[hold->site->row - sim->run->locks] += steps_from_ticks(stall);
    sim->stalls_under[site->row - sim->run->locks] -= steps_from_ticks(stall);
}

static void count(Simulation *sim, const Thread *thread, Site *site, Access access, Ticks cost) {
    site->counted.acquisitions++;
    site->by_thread[thread->number]++;
    hold_add_duration(sim, site->holds, &site->counted.hold_total, cost);
    if (!access.has_missed && access.stall == 0)
        return;
    site->counted.contentions++;
    hold_add_duration(sim, site->waits, &site->counted.wait_total, access.stall);
    blame_lock(sim, thread, site, access.stall);
}

/* What an atomic costs on any line counts as work, and only a stall as overhead. */
void access_line(Simulation *sim, Cpu *cpu, Thread *thread, Op op) {
    Site *site = &thread->sites[op.operand];
    Ticks cost = op.code == OP_ATOMIC && site->row
                     ? time_outside(site->spec, sim->model->machine.atomic_cost)
                     : 0;
    Access access = {0};
    if (site->row && site->lines)
        access = access_shard(sim, cpu, site->lines + draw_shard(thread, site), site, op);
    access.stall = time_outside(site->spec, access.stall);
    access.stall = access.stall < LONGEST_DURATION ? access.stall : LONGEST_DURATION;
    if (site->row)
        count(sim, thread, site, access, cost);
    Ticks work = draw_work(sim, thread, op.value) + cost;
    if (access.stall > 0) {
        thread->stage = STAGE_STALLED;
        thread->drawn_work = work;
    }
    cpu_proceed(sim, cpu, access.stall > 0 ? ACTIVITY_OVERHEAD : thread->working_as,
                access.stall > 0 ? access.stall : work);
    kernel_poll(sim, cpu);
}
