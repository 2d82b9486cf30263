/* A warning that opens with these words says that a replay leaves out something that may limit the
 * program. Its results are then an upper bound, and their headline says so. */
#pragma once

#define DOUBT_OPENING "smpsim cannot tell how this scales"

/* One that opens with these says that the command failed, and comes before any other. */
#define FAILURE_OPENING "the run failed"

/* A hint that opens with these is dropped from results that something else holds back. */
#define FEW_THREADS_OPENING "The recording has fewer threads"
