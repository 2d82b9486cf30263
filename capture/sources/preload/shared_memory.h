/* Makes the memory that smpsim shares with the program. */
#pragma once

#include "base/error.h"
#include "capture/sources/preload/shared.h"

typedef struct {
    Shared *shared; /* NULL if there is none */
    size_t bytes;
    int file;
    /* It is removed at the end, so it is not taken from memory that the program can write. */
    char pretence_folder[sizeof((Shared *)0)->pretence_folder];
} SharedMemory;

/* The caller fills in its options. It must be freed either way. */
bool shared_memory_make(SharedMemory *memory, WatchMode mode, uint32_t told_cpus, bool keeps_events,
                        Error *error);
void shared_memory_free(SharedMemory *memory);

/* Of clock_ticks. */
double measure_ns_per_tick(void);
