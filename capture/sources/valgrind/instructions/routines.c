#include "capture/sources/valgrind/instructions/routines.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

enum { MOST_OWN_ROUTINES = 128 };

#define GLIBC_ROUTINE(name, effect, object, patience, ...)                                         \
    {#name, DOES_##effect, OBJECT_##object, WAITS_##patience, .position = 1},

static const Routine GLIBC_ROUTINES[] = {{"confstr", DOES_MARK, .type = OBJECT_MUTEX},
                                         EACH_PTHREAD_CALL(GLIBC_ROUTINE)};

bool routines_add_own(Routines *routines, const char *text, CallEffect effect, Error *error) {
    Routine routine = {.effect = effect, OBJECT_OWN_LOCK, WAITS_FOREVER, .position = 1};
    size_t length = strlen(text);
    if (length >= 2 && text[length - 2] == ':' && isdigit((unsigned char)text[length - 1])) {
        if (text[length - 1] > '0' + WIRE_ARGUMENTS)
            return FAIL(error, ERROR_INPUT, "%s: only the first %d arguments can be the lock", text,
                        WIRE_ARGUMENTS);
        routine.position = (uint8_t)(text[length - 1] - '0');
        length -= 2;
    }
    if (length == 0 || length >= sizeof routine.name)
        return FAIL(error, ERROR_INPUT, "expected a routine's name of 1 to 255 bytes");
    memcpy(routine.name, text, length);
    for (uint32_t i = 0; i < routines->count; i++)
        if (strcmp(routines->items[i].name, routine.name) == 0)
            return FAIL(error, ERROR_INPUT, "\"%s\" is named twice", routine.name);
    if (routines->count == MOST_OWN_ROUTINES)
        return FAIL(error, ERROR_INPUT, "there are more routines than the limit of %d",
                    MOST_OWN_ROUTINES);
    routines->items[routines->count++] = routine;
    return true;
}

void routines_add_glibc(Routines *routines) {
    _Static_assert(MOST_OWN_ROUTINES + COUNT_OF(GLIBC_ROUTINES) <= MOST_WATCHED_ROUTINES,
                   "all routines fit");
    for (size_t i = 0; i < COUNT_OF(GLIBC_ROUTINES); i++) {
        Routine routine = GLIBC_ROUTINES[i];
        if (routine.effect == DOES_WAIT)
            routine.position = 2;
        /* pthread_spin_init is the same code as the unlock, which may go by either name. */
        if (routine.effect == DOES_MAKE && routine.type == OBJECT_SPIN)
            routine.effect = DOES_RELEASE;
        routines->items[routines->count++] = routine;
    }
}
