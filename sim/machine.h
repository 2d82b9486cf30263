/* The simulated hardware, and what its operating system's basic actions cost. */
#pragma once

#include <stdbool.h>

#include "sim/ticks.h"

typedef struct {
    const char *name;
    bool is_changed; /* from the preset or file of that name */
    double step_ns;
    Ticks lock_cost;     /* an uncontended lock and unlock */
    Ticks line_transfer; /* moving a lock's cache line to another CPU */
    Ticks wake_cost;
    Ticks ipi_latency;
    Ticks context_switch;
} Machine;
