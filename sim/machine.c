#include "sim/machine.h"

#include <string.h>

void list_measured_costs(const Machine *machine, NamedCost costs[MEASURED_COST_COUNT]) {
#define COST(member)                                                                               \
    { #member, steps_from_ticks(machine->member) * machine->step_ns }
    const NamedCost all[MEASURED_COST_COUNT] = {
        COST(lock_cost),   COST(line_transfer), COST(line_read),      COST(syscall_cost),
        COST(wake_cost),   COST(ipi_latency),   COST(context_switch), COST(line_stay),
        COST(store_slack), COST(atomic_cost)};
    memcpy(costs, all, sizeof all);
}
