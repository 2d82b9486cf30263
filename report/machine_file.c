#include "report/machine_file.h"

#include <inttypes.h>
#include <math.h>

static void put_cost(FILE *out, const char *key, double nanoseconds) {
    fprintf(out, "  %s = \"%gns\",\n", key, round(10 * nanoseconds) / 10);
}

void machine_file_write(FILE *out, const Machine *machine) {
    fputs("-- Made by smpsim calibrate. Each cost is a median of trials, but a transfer is one of "
          "the\n"
          "-- slowest, and line_read is taken to be a third of line_transfer. store_slack is\n"
          "-- assumed. SMT siblings' slowdown is not measured: set smt_slowdown.\n"
          "return {\n",
          out);
    if (machine->is_changed)
        fputs("  warning = \"This machine had one core, so its costs between cores were "
              "assumed.\",\n",
              out);
    fprintf(out, "  sockets = %" PRIu64 ",\n  cores = %" PRIu64 ",\n  smt = %" PRIu64 ",\n",
            machine->sockets, machine->cores, machine->smt);
    fprintf(out, "  fill = \"cores\",\n  extend = \"%s\",\n",
            machine->sockets > 1 ? "sockets" : "cores");
    NamedCost costs[MEASURED_COST_COUNT];
    list_measured_costs(machine, costs);
    for (size_t i = 0; i < MEASURED_COST_COUNT; i++)
        put_cost(out, costs[i].key, costs[i].nanoseconds);
    put_cost(out, "local_wake_cost", steps_from_ticks(machine->local_wake_cost));
    if (machine->smt > 1)
        put_cost(out, "sibling_transfer", steps_from_ticks(machine->sibling_transfer));
    if (machine->sockets > 1)
        put_cost(out, "socket_transfer", steps_from_ticks(machine->socket_transfer));
    fprintf(out,
            "  memory_bandwidth = \"%.1fGB/s\", -- all that these CPUs could draw\n"
            "  core_bandwidth = \"%.1fGB/s\",\n  cache_size = \"%.0fKiB\",\n}\n",
            machine->memory_bandwidth / 1e9, machine->core_bandwidth / 1e9,
            machine->cache_size / 1024);
}
