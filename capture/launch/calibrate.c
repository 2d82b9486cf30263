#include "capture/launch/calibrate.h"

#include "capture/launch/host.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

/* Processors buffer about 60 stores, and ordinary code makes one in each nanosecond or so. */
enum { STORE_SLACK_NS = 60 };

enum { ASSUMED_TRANSFER_NS = 45 };

static Ticks ticks_of(double ns) {
    return ticks_from_steps(fmax(ns, 0));
}

/* One way of a rally is two transfers: the writer fetches the line, and the reader fetches it back.
 */
static Ticks transfer_at(const LoopTimes *times, int distance, Ticks otherwise) {
    double rally = times->ns[LOOP_RALLY + distance];
    return rally > 0 ? ticks_of(rally / 2) : otherwise;
}

/* Each transfer brings one atomic, and then those that start within the stay. So there is at least
 * one more, if there is any stay at all. */
static Ticks stay_for(double transfer, double alone, double shared) {
    double more = transfer / fmax(shared - alone, alone / 10) - 1;
    return more < 0.4 ? 0 : ticks_of(fmax(more - 0.5, 0.5) * alone);
}

static void fit_lines(const LoopTimes *times, Machine *machine) {
    machine->sibling_transfer = transfer_at(times, SIBLING, 0);
    machine->socket_transfer = transfer_at(times, STRANGER, 0);
    Ticks otherwise =
        machine->socket_transfer ? machine->socket_transfer : ticks_of(ASSUMED_TRANSFER_NS);
    machine->line_transfer = machine->cluster_transfer = transfer_at(times, NEIGHBOUR, otherwise);
    machine->socket_transfer = transfer_at(times, STRANGER, machine->line_transfer);
    machine->line_read = machine->line_transfer / 3; /* about as on the presets */
    double transfer = steps_from_ticks(machine->line_transfer);
    double shared = machine->is_changed ? transfer / 3 : times->ns[LOOP_SHARED_ATOMIC];
    machine->line_stay = stay_for(transfer, times->ns[LOOP_ATOMIC], shared);
    machine->atomic_cost = ticks_of(times->ns[LOOP_ATOMIC]);
    machine->store_slack = ticks_of(STORE_SLACK_NS);
    machine->lock_cost = ticks_of(times->ns[LOOP_LOCK]);
}

/* One way of the sleeping rally is a call that wakes, a call that waits, and a switch. */
static void fit_scheduler(const LoopTimes *times, Machine *machine) {
    double call = times->ns[LOOP_CALL];
    double switching = fmax(times->ns[LOOP_SLEEPING_RALLY] - 2 * call, 0);
    double wake_call = machine->is_changed ? call + switching : times->ns[LOOP_WAKE_CALL];
    double wake_up = machine->is_changed ? call + 3 * switching : times->ns[LOOP_WAKE_UP];
    machine->syscall_cost = machine->local_wake_cost = ticks_of(call);
    machine->context_switch = ticks_of(switching);
    machine->wake_cost = ticks_of(wake_call - call);
    machine->ipi_latency = ticks_of(wake_up - wake_call - switching);
}

Machine machine_for_loops(const LoopTimes *times) {
    Machine machine = {.is_changed = times->ns[LOOP_SHARED_ATOMIC] == 0,
                       .step_ns = 1,
                       .sockets = times->sockets,
                       .smt = times->smt,
                       .cores = times->cores};
    fit_lines(times, &machine);
    fit_scheduler(times, &machine);
    return machine;
}

/* Each loop's time is the one at that share of its sorted rounds. */
static Machine machine_at(const Calibration *calibration, double share_for_lines, double share) {
    LoopTimes times = calibration->rounds[0];
    for (Loop loop = 0; loop < LOOP_COUNT; loop++) {
        double sorted[MOST_ROUNDS] = {0};
        for (size_t i = 0; i < calibration->count; i++)
            sorted[i] = calibration->rounds[i].ns[loop];
        sort_times(sorted, calibration->count);
        bool moves_line = loop < LOOP_ATOMIC || loop == LOOP_SHARED_ATOMIC;
        double place = (moves_line ? share_for_lines : share) * (double)(calibration->count - 1);
        times.ns[loop] = sorted[lround(place)];
    }
    return machine_for_loops(&times);
}

/* Most pairs of a large machine's CPUs are far apart, so a transfer is usually at its far cost. */
CostRange calibration_range(const Calibration *calibration) {
    return (CostRange){.usual = machine_at(calibration, 0.9, 0.5),
                       .cheap = machine_at(calibration, 0.1, 0.25),
                       .dear = machine_at(calibration, 0.9, 0.75),
                       .cpus = host_usable_cpu_count()};
}

bool calibrate(size_t rounds, int trials, Machine *machine, Error *error) {
    Calibration calibration = {.count = 0};
    if (!calibrate_rounds(&calibration, rounds, trials, error))
        return false;
    *machine = calibration_range(&calibration).usual;
    return true;
}

double calibrate_instruction_ns(void) {
    return fmax(round(calibrate_cycle_ns() / USUAL_INSTRUCTIONS_PER_CYCLE * 100), 1) / 100;
}
