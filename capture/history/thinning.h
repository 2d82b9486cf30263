/* Finishes a history that has only a share of each thread's work. */
#pragma once

#include "capture/history/history.h"

/* To follow history_resolve, which needs holds that are no part of the sample.  */
void thin_sample(History *history);

/* For a history whose flood was thinned, once its locks are named. */
void find_unsampled_rows(History *history);
