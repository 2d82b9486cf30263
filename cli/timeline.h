/* --timeline and --window */
#pragma once

#include "cli/options.h"

/* Fails now if writing would, so that a long sweep is not wasted. */
bool timeline_check(const Options *options, Error *error);

/* Repeats the first replication of the base variant's largest CPU count, and watches it. */
bool timeline_write(const Options *options, const Scenario *scenario, Error *error);
