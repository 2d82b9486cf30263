/* Replays a recording as its doubts may be read, for the speed-up between two CPU counts. */
#pragma once

#include "analysis/trials.h"

typedef struct {
    Trials trials;
    const Program *recording;
    uint32_t from_cpus, to_cpus;
    double usual; /* the speed-up of the trace as it stands */
} Replays;

/* It takes what it can from the results. It must be freed either way. */
bool replays_init(Replays *replays, const Scenario *scenario, SweepOptions options,
                  uint32_t from_cpus, uint32_t to_cpus, Results *results, Error *error);

/* With `varies_costs`, the readings also have the cheapest and the dearest costs that the
 * recording's calibration met, if the machine is the one that made it. */
bool replay_range(Replays *replays, const Doubt *doubts, size_t count, bool varies_costs,
                  SpeedupRange *range);

void replays_free(Replays *replays);
