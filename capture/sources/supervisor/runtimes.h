/* What a language's runtime does besides the program's own work. */
#pragma once

#include "capture/sources/supervisor/state.h"

typedef enum {
    TASK_NONE,
    TASK_COLLECTING,
    TASK_COMPILING,
    TASK_SEARCHING, /* for work, which it would not do on one CPU */
    TASK_STARTING,  /* a goroutine */
    TASK_WATCHING,  /* over the other threads */
} RuntimeTask;

/* Java's threads say it by their names. */
RuntimeTask runtime_task_of(const Thread *thread);

RuntimeTask runtime_task_in(const char *routine);

/* The routine that stands for all of it; or NULL. */
const char *runtime_task_name(RuntimeTask task);
