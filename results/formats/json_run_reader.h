/* One run of a results file. */
#pragma once

#include "results/formats/json_fields.h"
#include "results/results.h"

/* The run must be freed either way. */
void json_read_run(const JsonPlace *place, double usual_step_ns, Run *run);
