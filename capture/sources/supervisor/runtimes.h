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

/* What a routine's name says of its atomics. */
typedef enum { ATOMICS_UNKNOWN, ATOMICS_OF_NO_LOCK, ATOMICS_OF_GO_MUTEX, ATOMICS_END_READING } AtomicsSort;

AtomicsSort runtime_atomics_in(const char *routine);

/* The low bits of Go's sync.Mutex. While it starves, it goes straight from holder to holder. */
enum { GO_MUTEX_LOCKED = 1, GO_MUTEX_STARVES = 4 };

/* The routine that stands for all of it; or NULL. */
const char *runtime_task_name(RuntimeTask task);
