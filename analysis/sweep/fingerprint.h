/* Tells whether two shards come from the same sweep. */
#pragma once

#include "sim/model.h"

/* Covers the programs, settings and CPU counts, but no file's name or folder. */
uint64_t fingerprint_of(const Scenario *scenario);
