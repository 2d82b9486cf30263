/* Where in a program things are, as a source tells it for them to be named. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/random.h"

enum { MOST_MODULES = 4096, ORIGIN_FRAMES = 8 };

typedef struct {
    char path[1024];
} Module;

typedef struct {
    uint64_t module; /* 0 if the address is in none */
    uint64_t offset; /* as the module's own symbols have it */
} Location;

/* What like objects have in common.  */
typedef struct {
    bool was_made;                  /* by an init call */
    Location data;                  /* of a static object */
    Location frames[ORIGIN_FRAMES]; /* that made it, or first used it; innermost first */
    char name[96];                  /* that the program gave it */
    /* Not hashed: where the first such lock was first released, which shows what was a wrapper. */
    Location release_frames[ORIGIN_FRAMES];
    bool stands_for_many; /* members of an array, of which `data` is only the first */
    /* The deep tracer's, which are not hashed either. */
    bool was_traced, is_line;
    bool is_on_heap; /* then the frames allocated it, and data.offset is its place in the block */
} Origin;

static inline uint64_t hash_text(const char *text) {
    uint64_t hash = 0;
    while (*text)
        hash = hash * 131 + (unsigned char)*text++;
    return scramble(hash);
}

static inline uint64_t hash_location(uint64_t hash, Location location) {
    return scramble(hash + (location.module << 48) + location.offset);
}

static inline uint64_t origin_hash_of_frames(const Origin *origin, uint64_t hash) {
    for (size_t i = 0; i < ORIGIN_FRAMES; i++)
        hash = hash_location(hash, origin->frames[i]);
    return hash;
}

static inline uint64_t origin_hash(const Origin *origin) {
    return origin_hash_of_frames(
        origin, hash_location(hash_text(origin->name) + origin->was_made, origin->data));
}

/* A name that is too long ends with a hash of the whole, so that two names never become one. */
static inline void origin_set_name(Origin *origin, const char *name) {
    enum { DIGITS = 8, ROOM = sizeof origin->name - 1 };
    size_t length = 0;
    for (; name[length] && length < ROOM; length++)
        origin->name[length] = name[length];
    origin->name[length] = '\0';
    if (!name[length])
        return;
    uint64_t hash = hash_text(name);
    for (size_t i = 1; i <= DIGITS; i++, hash >>= 4)
        origin->name[ROOM - i] = "0123456789abcdef"[hash & 15];
    origin->name[ROOM - DIGITS - 1] = '~';
}

/* Entry 0 of each table stands for none. */
typedef struct {
    const Module *modules;
    const Origin *origins;
    const Location *sites;
    uint32_t origin_count, site_count;
} ProgramPlaces;
