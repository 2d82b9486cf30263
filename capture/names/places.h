/* Where in a program things are, as a back end tells it for them to be named. */
#pragma once

#include <stddef.h>
#include <string.h>

#include "base/random.h"

enum { MOST_MODULES = 4096, ORIGIN_FRAMES = 6 };

typedef struct {
    char path[1024];
} Module;

typedef struct {
    uint64_t module; /* 0 if the address is in none */
    uint64_t offset; /* as the module's own symbols have it */
} Location;

/* What like objects have in common. It has no padding, since it is hashed. */
typedef struct {
    uint64_t was_made;              /* by an init call */
    Location data;                  /* of a static object */
    Location frames[ORIGIN_FRAMES]; /* that made it, or first used it; innermost first */
    char name[96];                  /* that the program gave it */
} Origin;

/* Never 0. */
static inline uint64_t origin_hash(const Origin *origin) {
    uint64_t words[sizeof *origin / sizeof(uint64_t)];
    memcpy(words, origin, sizeof *origin);
    uint64_t hash = 0;
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        hash = scramble(hash + words[i]) | 1;
    return hash;
}

/* Entry 0 of each table stands for none. */
typedef struct {
    const Module *modules;
    const Origin *origins;
    const Location *sites;
    uint32_t origin_count, site_count;
} ProgramPlaces;
