/* perf names a wait by its caller, or by a field, where a prediction names the lock. */
#pragma once

#include "results/results.h"

/* Gathers the measured rows under the names of the predicted locks that they belong to, as call
 * sites. The others stay as they are. Returns false if memory runs out. */
bool gather_callers(Run *measured, const Run *predicted);
