/* Tells which holds are part of a flood: so many that a sample of them says as much as all. */
#pragma once

#include "base/memory.h"
#include "capture/sources/preload/shared.h"

typedef ARRAY(LogEntry) Log;

typedef struct {
    uint32_t user;      /* the one thread that has taken it, or SEVERAL_THREADS */
    bool has_condition; /* the patterns need each of its holds, to see who waits for whom */
} FloodLock;

typedef struct {
    uint32_t holds; /* in this epoch */
    bool is_flooded;
} FloodSite;

typedef struct {
    const Object *objects;
    FloodLock *locks;
    FloodSite *sites;
    double ns_per_tick;
    uint32_t event_cost, long_work; /* in ticks */
    uint32_t factor;                /* one part in so many is kept */
    uint32_t last_site;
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

/* To be given each entry once, before it is thinned. */
void flood_survey(Flood *flood, FloodReader *reader, const LogEntry *entries, size_t count);

static inline FloodLock *flood_lock_of(const Flood *flood, LogEntry entry) {
    return &flood->locks[entry.object % MOST_OBJECTS];
}

static inline bool flood_includes(const Flood *flood, LogEntry acquisition) {
    return flood->sites[acquisition.detail % MOST_SITES].is_flooded &&
           !flood_lock_of(flood, acquisition)->has_condition;
}
