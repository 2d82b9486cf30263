/* A wait is counted when its hold ends. That is fair while waits do end, since those that are open
 * at the end of a run balance those that began before it. A thread that starves breaks the balance.
 */
#pragma once

#include "cpu/state.h"

/* Counts the open waits of each lock that is starving a thread, as far as they have got. */
void starvation_count_open_waits(Simulation *sim);
