/* The routines that the instruction tracer watches: the C library's, and the user's own. */
#pragma once

#include "capture/history/event.h"
#include "capture/sources/valgrind/tool/branches/wire.h"
#include "traces/formats/record.h"

typedef enum {
    DOES_LOCKING, /* as its role says */
    DOES_MAKE,    /* an object of its type */
    DOES_SIGNAL,
    DOES_BROADCAST,

    DOES_POST,
    DOES_TAKE,

    DOES_BARRIER,
    DOES_JOIN,
    DOES_MARK,
} RoutineEffect;

typedef struct {
    char name[256];
    RoutineEffect effect;
    LockRole role;
    ObjectType type;
    uint8_t position; /* of the argument that is the lock, from 1; or 0 to go by its stores */
    bool is_own, may_give_up;
} Routine;

typedef struct {
    Routine items[MOST_WATCHED_ROUTINES];
    uint32_t count;
} Routines;

/* `text` is NAME or NAME:POSITION. The caller puts the place before an error. */
bool routines_add_own(Routines *routines, const char *text, LockRole role, Error *error);

/* Call this last, so that a user's --acquire or --release overrides glibc's routine of that name.
 */
void routines_add_glibc(Routines *routines);
