/* Tells which holds are part of a flood: so many that a sample of them says as much as all. */
#pragma once

#include "capture/sources/preload/shared.h"
#include "sim/shortener.h"

typedef struct {
    uint32_t user;      /* the one thread that has taken it, or SEVERAL_THREADS */
    bool has_condition; /* the patterns need each of its holds, to see who waits for whom */
} FloodLock;

typedef struct {
    uint32_t holds;   /* in this epoch */
    uint16_t account; /* in the shortener; 0 until it is flooded */
} FloodSite;

typedef struct {
    const Object *objects;
    FloodLock *locks;
    FloodSite *sites;
    Shortening shortening;
    uint32_t last_site, flooded_sites;
    uint64_t epoch_entries;
    uint64_t entries, work; /* all that it has seen */
    uint64_t flood_entries; /* of those, commits and the two ends of each flooded hold */
} Flood;

/* What it knows of the log that it is reading. */
typedef struct {
    uint32_t thread, released;
} FloodReader;

/* Returns false if memory runs out. It must be freed either way. */
bool flood_init(Flood *flood, const Object *objects, double ns_per_tick);
void flood_free(Flood *flood);

/* To be given each entry once. It makes a step of each. */
void flood_survey(Flood *flood, FloodReader *reader, const LogEntry *entries, size_t count,
                  ThreadStep *steps);

/* Says which of the steps may be left out, by all that it has seen so far. */
void flood_mark(const Flood *flood, ThreadStep *steps, size_t count);

/* The way back, for a step that has been kept or made by the shortener. */
Event event_of_step(ThreadStep step);
