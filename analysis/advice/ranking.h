/* Makes one list of the changes of every sort, and has the limit agree with it. */
#pragma once

#include "analysis/advice/work.h"

/* Gives the results the list, best first. A lock's change that gains nothing stays only if it
 * `keeps_failures`. Returns false if memory runs out. */
bool rank_changes(AdviceList list, bool keeps_failures, Results *results);

/* For results with a sweep, once they have their list. Returns false if memory runs out. */
bool reconcile_limit(Results *results);
