#include "capture/sources/preload/logs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The flooded entries that are kept. An answer has more for a longer run, whose user waits longer
 * anyway. */
static const double FEWEST_FOR_ANSWER = 400e3, FOR_EACH_SECOND = 1e6, MOST_FOR_ANSWER = 4e6,
                    MOST_FOR_TRACE = 16e6;

/* With fewer flooded entries than this for each border, too little would be left between them. So
 * it goes down to the lower figure only for lack of room. */
static const double GOOD_PER_BORDER = 32, LEAST_PER_BORDER = 4;

enum { HIGHEST_FACTOR = 1 << 16 };

bool logs_init(Logs *logs, Shared *shared, bool is_for_one_answer) {
    *logs = (Logs){shared, .is_for_one_answer = is_for_one_answer};
    return flood_init(&logs->flood, shared->objects, shared->ns_per_tick);
}

static double room_for_entries(const Logs *logs) {
    return (double)logs->shared->chunk_capacity * CHUNK_EVENTS;
}

static double flooded_entries_wanted(const Logs *logs, double borders) {
    double seconds = (double)logs->flood.work * logs->flood.shortening.ns_per_tick / 1e9;
    double wanted = logs->is_for_one_answer
                        ? fmin(fmax(FOR_EACH_SECOND * seconds, FEWEST_FOR_ANSWER), MOST_FOR_ANSWER)
                        : MOST_FOR_TRACE;
    wanted = fmax(wanted, fmin(GOOD_PER_BORDER * borders, 2 * MOST_FOR_ANSWER));
    wanted = logs->shared->has_given_room ? INFINITY : wanted;
    return fmax(fmin(wanted, room_for_entries(logs) / 2), LEAST_PER_BORDER * borders);
}

static double count_entries(const Logs *logs) {
    size_t count = 0;
    for (size_t lane = 0; lane < logs->lanes.count; lane++)
        count += logs_of_lane(logs, (uint32_t)lane)->count;
    return (double)count;
}

static bool has_too_many(const Logs *logs) {
    const Flood *flood = &logs->flood;
    double borders =
        flood->shortening.factor == 1 ? (double)flood->entries - (double)flood->flood_entries : 0;
    for (size_t lane = 0; lane < logs->lanes.count; lane++)
        borders += (double)logs->lanes.items[lane].shortener.borders;
    return flood->shortening.factor < HIGHEST_FACTOR &&
           count_entries(logs) - borders > flooded_entries_wanted(logs, borders);
}

static void thin_fresh(Logs *logs, LaneLog *log, bool is_last) {
    ThreadSteps *fresh = &log->fresh;
    flood_mark(&logs->flood, fresh->items, fresh->count);
    size_t used = shortener_add(&log->shortener, fresh->items, fresh->count, is_last);
    fresh->count -= used;
    if (used > 0)
        memmove(fresh->items, fresh->items + used, fresh->count * sizeof *fresh->items);
    logs->has_failed |= log->shortener.has_failed;
}

static void double_factor(Logs *logs) {
    logs->flood.shortening.factor *= 2;
    for (LaneLog *log = logs->lanes.items; log < logs->lanes.items + logs->lanes.count; log++) {
        if (logs->flood.shortening.factor > 2)
            shortener_halve(&log->shortener);
        thin_fresh(logs, log, false);
    }
}

static void take_entries(Logs *logs, LaneLog *log, const LogEntry *entries, size_t count) {
    ThreadSteps *fresh = &log->fresh;
    while (!logs->has_failed && fresh->capacity < fresh->count + count)
        logs->has_failed = !array_grow(&fresh->items, &fresh->capacity, sizeof(ThreadStep));
    if (logs->has_failed)
        return;
    flood_survey(&logs->flood, &log->reader, entries, count, fresh->items + fresh->count);
    fresh->count += count;
    log->taken += count;
    if (logs->flood.shortening.factor > 1)
        thin_fresh(logs, log, false);
}

/* The lane has moved on from a chunk once it has an entry in the next. */
static void take_lane(Logs *logs, uint32_t number) {
    Shared *shared = logs->shared;
    LaneLog *log = &logs->lanes.items[number];
    uint64_t count = shared->lanes[number].event_count;
    while (log->taken < count && !logs->has_failed) {
        size_t first = log->taken % CHUNK_EVENTS;
        if (first == 0) {
            uint32_t full = log->chunk;
            log->chunk = full ? shared->chunks[full].next : shared->lanes[number].first_chunk;
            log->chunk %= shared->chunk_capacity;
            if (full)
                shared_spare_chunk(shared, full);
        }
        size_t left = CHUNK_EVENTS - first;
        take_entries(logs, log, shared->chunks[log->chunk].events + first,
                     count - log->taken < left ? count - log->taken : left);
    }
}

void logs_collect(Logs *logs, bool is_last) {
    enum { ENTRIES_BETWEEN_LOOKS = 100000 };
    Shared *shared = logs->shared;
    logs->flood.shortening.step_cost = shared->event_cost;
    while (!logs->has_failed && logs->lanes.count <= shared->lane_count)
        logs->has_failed = !ARRAY_PUSH(
            logs->lanes,
            (LaneLog){.shortener = {&logs->flood.shortening, .random = {logs->lanes.count}}});
    uint64_t looked_at = logs->flood.entries;
    for (uint32_t lane = 1; lane < logs->lanes.count; lane++) {
        take_lane(logs, lane);
        if (lane + 1 < logs->lanes.count && logs->flood.entries < looked_at + ENTRIES_BETWEEN_LOOKS)
            continue;
        looked_at = logs->flood.entries;
        while (!logs->has_failed && has_too_many(logs))
            double_factor(logs);
    }
    for (size_t lane = 0; is_last && logs->flood.shortening.factor > 1 && lane < logs->lanes.count;
         lane++)
        thin_fresh(logs, &logs->lanes.items[lane], true);
    if (logs->has_failed || count_entries(logs) > room_for_entries(logs))
        shared_overflow(shared);
}

void logs_free(Logs *logs) {
    for (LaneLog *log = logs->lanes.items; log && log < logs->lanes.items + logs->lanes.count;
         log++) {
        free(log->fresh.items);
        shortener_free(&log->shortener);
    }
    free(logs->lanes.items);
    flood_free(&logs->flood);
    *logs = (Logs){0};
}
