/* Chooses the CPU counts that a curve needs: a few at first, and then more where it bends. */
#pragma once

#include "results/results.h"

/* The experiments are one variant's, by rising CPU count. Marks the powers of two, and the ends. */
void bends_choose_first(const Experiment *experiments, size_t count, bool *is_chosen);

/* Marks a count between any two chosen ones that leave too much open, going by their runs. Returns
 * whether it marked any. */
bool bends_choose_more(const Run *runs, size_t count, bool *is_chosen);
