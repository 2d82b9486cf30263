/* One run of a results file. */
#pragma once

#include "report/json_fields.h"
#include "sim/results.h"

/* The run must be freed either way. */
void json_read_run(const JsonPlace *place, double usual_step_ns, Run *run);
