/* What a language's runtime does besides the program's own work. */
#pragma once

#include "capture/sources/supervisor/state.h"

typedef enum {
    TASK_NONE,
    TASK_COLLECTING,
    TASK_COMPILING,
    TASK_SEARCHING, /* for work, which it would not do on one CPU */
    TASK_STARTING,  /* a goroutine, or a Java thread */
    TASK_UNLOCKING, /* a mutex for which a goroutine waits */
    TASK_AWAITING,  /* other threads, by Java's own means */
    TASK_WATCHING,  /* over the other threads */
} RuntimeTask;

/* Java's threads say it by their names. */
RuntimeTask runtime_task_of(const Tracee *thread);

/* Those that are at work beside it, and itself; or 1. A JVM on few CPUs has only one of each sort,
 * and compiles that much less. */
uint32_t runtime_count_like_compilers(const Tracee *thread);

RuntimeTask runtime_task_in(const char *routine);

/* What a routine's name says of its atomics. */
typedef enum {
    ATOMICS_UNKNOWN,
    ATOMICS_OF_NO_LOCK,
    ATOMICS_OF_GO_MUTEX,
    ATOMICS_END_READING,
    ATOMICS_SPREAD /* over more words, as soon as threads collide */
} AtomicsSort;

AtomicsSort runtime_atomics_in(const char *routine);

/* The low bits of Go's sync.Mutex. While it starves, it goes straight from holder to holder. */
enum { GO_MUTEX_LOCKED = 1, GO_MUTEX_STARVES = 4 };

/* The routine that stands for all of it; or NULL. */
const char *runtime_task_name(RuntimeTask task);
