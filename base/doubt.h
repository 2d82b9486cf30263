/* A warning that opens with these words says that a replay leaves out something that may limit the
 * program. Its results are then an upper bound, and their headline says so. */
#pragma once

#define DOUBT_OPENING "smpsim cannot tell how this scales"

/* A hint that opens with these is dropped from results that something else holds back. */
#define FEW_THREADS_OPENING "The recording has fewer threads"
