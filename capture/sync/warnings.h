/* Reasons not to trust what was seen of a program, each with the next step. */
#pragma once

#include "base/memory.h"
#include "capture/preload/shared.h"

enum { MOST_DOUBTS = 8 };

typedef struct {
    const char *items[MOST_DOUBTS];
    size_t count;
} Doubts;

/* `text` may be NULL. */
void doubts_add(Doubts *doubts, const char *text);

/* Those that the recorder and the monitor have in common. */
Doubts doubts_about(const char *command, const Shared *shared, bool has_lock_events);
