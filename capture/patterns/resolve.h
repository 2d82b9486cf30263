/* Works out what a history's events mean: who woke whom, and what the program has built from them.
 */
#pragma once

#include "capture/history/history.h"

/* To follow the last event. Returns false if memory has run out. */
bool history_resolve(History *history);
