/* Sets a profile beside the history of the same run. */
#pragma once

#include "capture/history/history.h"
#include "capture/names/ranges.h"
#include "capture/names/symbols.h"
#include "capture/samples/profile.h"

/* Something that was sampled, and the code where that happened most. */
typedef struct {
    uint64_t samples;
    const char *where; /* NULL if there are no samples */
} Hotspot;

typedef struct {
    Profile *profile;
    History *history;
    AddressRanges recorded; /* the objects whose insides a replay accounts for */
    NumberMap ids;          /* the kernel's, numbered like `threads` */
    ARRAY(uint32_t) threads;

    Symbols symbols;
} Findings;

/* The caller then fills `recorded`, and sorts it. All of these set the history's has_failed if
 * memory runs out. */
void findings_init(Findings *findings, Profile *profile, History *history);
void findings_free(Findings *findings);

/* The cache line with most samples on atomics by threads that lived at the same time. */
Hotspot find_shared_atomics(Findings *findings);
Hotspot find_spinning(Findings *findings);
Hotspot find_unseen_waiting(Findings *findings);

/* The routine in which a thread did much of its work, or NULL. */
const char *find_busiest_routine(Findings *findings, uint32_t thread);
