/* A warning that opens with these words says that a replay leaves out something that may limit the
 * program. Its results are then an upper bound, and their headline says so. */
#pragma once

#define DOUBT_OPENING "smpsim cannot tell how this scales"
