/* Another process's memory, seen from outside. */
#pragma once

#include <sys/types.h>

#include "base/names.h"
#include "capture/names/places.h"

typedef struct {
    uint64_t start, end;
    uint64_t place;  /* of its first byte, the same for all who share it; 0 if it is private */
    uint64_t bias;   /* of its module's addresses */
    uint32_t module; /* 0 unless it is code from a file */
    bool is_vdso;    /* the kernel's code for reading the clock */
} MappedRange;

typedef ARRAY(MappedRange) MemoryMap;

/* Modules are numbered from 1, by their paths. The map stays as it is if the process has gone.
 * Returns false if memory runs out. */
bool memory_map_read(MemoryMap *map, pid_t process, Names *modules);

/* NULL if nothing is mapped there. */
const MappedRange *memory_map_find(const MemoryMap *map, uint64_t address);

bool read_process_memory(pid_t process, uint64_t address, void *bytes, size_t size);
