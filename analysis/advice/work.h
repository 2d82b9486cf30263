/* Changes to the work itself: spreading a routine over the CPUs, and easing the memory. */
#pragma once

#include "analysis/trials.h"

typedef ARRAY(Advice) AdviceList;

/* Tries them on the first trial's model, and adds them to the list. Fills in the results' serial
 * routines. */
bool try_changes_to_work(Trials *trials, AdviceList *list, Results *results);
