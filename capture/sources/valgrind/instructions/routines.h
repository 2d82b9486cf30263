/* The routines that the instruction tracer watches: the C library's, and the user's own. */
#pragma once

#include "base/error.h"
#include "capture/sources/pthread_calls.h"
#include "capture/sources/valgrind/tool/branches/wire.h"

typedef struct {
    char name[256];
    CallEffect effect;
    ObjectType type;
    CallPatience patience;
    uint8_t position; /* of the argument that is the lock, from 1; or 0 to go by its stores */
} Routine;

static inline bool routine_is_own(const Routine *routine) {
    return routine->type == OBJECT_OWN_LOCK;
}

typedef struct {
    Routine items[MOST_WATCHED_ROUTINES];
    uint32_t count;
} Routines;

/* `text` is NAME or NAME:POSITION. The caller puts the place before an error. */
bool routines_add_own(Routines *routines, const char *text, CallEffect effect, Error *error);

/* Call this last, so that a user's --acquire or --release overrides glibc's routine of that name.
 */
void routines_add_glibc(Routines *routines);
