/* Thins the flood in one log.
 *
 * A piece is a flooded hold with all that nests in it, and a block is a few pieces in a row. Of
 * each window of `factor` blocks one is kept, at random, and stretched over the time of them all.
 * So the thread's work stays exact, and so does the time that it holds each site's locks. Any
 * other event is a border: it stays as it is, and ends the window early. The trace then divides
 * all times by the factor, which gives the kept holds their true lengths back. */
#pragma once

#include "base/random.h"
#include "capture/sources/preload/flood.h"

/* Work is shared out by the site of the innermost hold, hashed. The first is for no hold. */
enum { STRATA = 32 };

typedef struct {
    Log chosen;
    bool is_choosing;      /* the present block */
    int32_t room_in_block; /* for entries of locks, and commits */
    uint32_t blocks, commits;
    int64_t work;      /* to be shared out */
    int64_t long_work; /* between holds, which stays in one lump */
    bool is_open;
} BlockWindow;

typedef struct {
    const Flood *flood;
    Log kept;
    bool thins_again; /* its input has been thinned before, and is now halved */
    BlockWindow window;
    int64_t owed[STRATA];
    uint64_t time;
    uint64_t borders;
    int64_t dropped_cost; /* the recorder's, in ticks, of the entries that have gone */
    Random random;
    bool has_failed;
} Thinner;

/* Returns how many entries it has used. Unless they are the last, it leaves any piece that has yet
 * to end, to be given again with what follows. */
size_t thinner_add(Thinner *thinner, const LogEntry *entries, size_t count, bool are_last);

/* Halves the flood in what it has kept. To follow a doubling of the factor, from 2 on. */
void thinner_halve(Thinner *thinner);

void thinner_free(Thinner *thinner);
