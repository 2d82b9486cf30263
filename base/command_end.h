/* How a recorded command ended. The recording of one that failed is no answer. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

typedef enum {
    ENDING_UNKNOWN,
    ENDING_RUNNING, /* it outlived the window that was recorded */
    ENDING_EXITED,
    ENDING_KILLED,
    ENDING_INTERRUPTED, /* by the user, before the recording was complete */
    ENDING_STOPPED,     /* by the user, after that */
    ENDING_COUNT
} Ending;

/* As traces spell them. Ends with NULL. */
extern const char *const ENDING_NAMES[ENDING_COUNT + 1];

typedef struct {
    Ending how;
    uint64_t status; /* as a shell would give it */
    uint32_t signal; /* that ended or interrupted it, or 0 */
} CommandEnd;

static inline bool command_has_ended(CommandEnd end) {
    return end.how >= ENDING_EXITED;
}

static inline bool command_has_failed(CommandEnd end) {
    return end.how == ENDING_KILLED || end.how == ENDING_INTERRUPTED ||
           (end.how == ENDING_EXITED && end.status != 0);
}

/* For a status from waitpid. */
CommandEnd command_end_from_wait(int status);

/* A sentence that says how it failed, and what to do. NULL if memory runs out. */
char *describe_failure(CommandEnd end, Arena *arena);
