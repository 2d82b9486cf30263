/* For wrappers that are made from the rows of pthread_calls.h: the parameters that a call has for
 * its deadline, the same as arguments, and whether they are valid. */
#pragma once

#include <time.h>

#include "capture/sources/pthread_calls.h"

#define DEADLINE_PARAMETERS_FOREVER
#define DEADLINE_PARAMETERS_NEVER
#define DEADLINE_PARAMETERS_TIMED , const struct timespec *deadline
#define DEADLINE_PARAMETERS_CLOCKED , clockid_t clock, const struct timespec *deadline

#define DEADLINE_ARGUMENTS_FOREVER
#define DEADLINE_ARGUMENTS_NEVER
#define DEADLINE_ARGUMENTS_TIMED , deadline
#define DEADLINE_ARGUMENTS_CLOCKED , clock, deadline

#define DEADLINE_IS_VALID_FOREVER true
#define DEADLINE_IS_VALID_NEVER true
#define DEADLINE_IS_VALID_TIMED is_valid_deadline(CLOCK_REALTIME, deadline)
#define DEADLINE_IS_VALID_CLOCKED is_valid_deadline(clock, deadline)

static inline bool is_valid_deadline(clockid_t clock, const struct timespec *deadline) {
    const struct timespec *volatile given = deadline; /* glibc allows NULL, though it says not to */
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && given &&
           deadline->tv_nsec >= 0 && deadline->tv_nsec < 1000000000;
}
