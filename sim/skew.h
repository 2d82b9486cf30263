/* How much of a lock's load is a single key's, and so stays together when the lock is sharded. */
#pragma once

#include <math.h>

/* Many keys load a family's members about alike. What one has beyond the usual member's load, and
 * beyond chance, is taken to be a single key's. */
static inline double skew_of(double load, double usual) {
    return load > 2 * usual + 3 * sqrt(usual) ? 1 - usual / load : 0;
}
