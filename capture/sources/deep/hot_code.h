/* Where the traced threads spent their steps. */
#pragma once

#include "capture/sources/deep/census.h"
#include "capture/sources/preload/export.h"

/* Names the routine in which each busy thread did much of its work. Returns false if memory runs
 * out. */
bool name_traced_routines(const DeepLog *log, TracedRun *run);
