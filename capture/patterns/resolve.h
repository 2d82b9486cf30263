/* Works out what a history's events mean: who woke whom, and what the program has built from them.
 */
#pragma once

#include "capture/history/history.h"

/* To follow the last event. Returns false if memory has run out. */
bool history_resolve(History *history);

/* For a resolved history that has each access to a line. A unit of its work takes `work_ns`. */
void overlap_fetches(History *history, double work_ns);
