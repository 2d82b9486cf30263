/* One run of a results file, and any struct that a table of fields describes. */
#pragma once

#include "results/fields.h"
#include "results/formats/json_places.h"

void json_read_fields(const JsonPlace *object, ResultFields fields, void *owner);

/* The run must be freed either way. */
void json_read_run(const JsonPlace *place, double usual_step_ns, Run *run);
