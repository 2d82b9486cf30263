#include "capture/sources/preload/flood.h"

#include <stdlib.h>

/* A site is flooded from the moment when it has this many holds in one epoch. Epochs grow with the
 * factor, so a sample always has some hundreds of holds from a site that keeps that pace. */
enum { FLOOD_HOLDS = 512, EPOCH_ENTRIES = 1 << 17 };

/* Work beyond this is rare enough to keep, and may matter however rare it is. */
static const double LONG_WORK_NS = 100e3;

bool flood_init(Flood *flood, const Object *objects, double ns_per_tick) {
    *flood = (Flood){
        objects, calloc(MOST_OBJECTS, sizeof(FloodLock)), calloc(MOST_SITES, sizeof(FloodSite)),
        .shortening = {1, (uint32_t)(LONG_WORK_NS / ns_per_tick), .ns_per_tick = ns_per_tick}};
    return flood->locks && flood->sites;
}

void flood_free(Flood *flood) {
    free(flood->locks);
    free(flood->sites);
}

static FloodLock *lock_numbered(const Flood *flood, uint32_t object) {
    return &flood->locks[object % MOST_OBJECTS];
}

static void note_acquisition(Flood *flood, uint32_t thread, LogEntry entry) {
    FloodLock *lock = lock_numbered(flood, entry.object);
    lock->user = lock->user == 0 || lock->user == thread ? thread : SEVERAL_THREADS;
    uint32_t number = entry.detail % MOST_SITES;
    FloodSite *site = &flood->sites[number];
    if (++site->holds >= FLOOD_HOLDS && !site->account)
        site->account = account_for(flood->flooded_sites++);
    flood->last_site = number > flood->last_site ? number : flood->last_site;
    flood->flood_entries += site->account && !lock->has_condition ? 2 : 0;
}

static void end_epoch_if_due(Flood *flood) {
    if (flood->epoch_entries < (uint64_t)EPOCH_ENTRIES * flood->shortening.factor)
        return;
    flood->epoch_entries = 0;
    for (uint32_t site = 0; site <= flood->last_site; site++)
        flood->sites[site].holds = 0;
}

static ThreadStep step_of_entry(LogEntry entry) {
    static const uint8_t roles[UINT8_MAX + 1] = {
        [EVENT_WORK] = STEP_WORKS,     [EVENT_ACQUIRE] = STEP_TAKES,  [EVENT_RELEASE] = STEP_GIVES,
        [EVENT_COMMIT] = STEP_COMMITS, [LOG_CLOCK] = STEP_TELLS_TIME, [LOG_SAMPLE] = STEP_SAMPLES};
    bool is_foreign = entry.type == EVENT_RELEASE && entry.flags != 0;
    unsigned role = is_foreign ? STEP_BORDER : roles[entry.type];
    return (ThreadStep){entry.work, entry.object, entry.detail,
                        entry.type, entry.flags,  .role = role & ROLE_MASK};
}

Event event_of_step(ThreadStep step) {
    uint8_t type = step.role == STEP_COMMITS      ? EVENT_COMMIT
                   : step.role == STEP_TELLS_TIME ? LOG_CLOCK
                                                  : step.type;
    return (Event){step.work, step.object, step.detail, type,
                   .flags = step.flags | (step.is_common ? FLAG_THINNED : 0)};
}

/* A wait on a condition comes right after the release of its mutex. */
void flood_survey(Flood *flood, FloodReader *reader, const LogEntry *entries, size_t count,
                  ThreadStep *steps) {
    uint32_t cost = flood->shortening.step_cost;
    end_epoch_if_due(flood);
    flood->entries += count;
    flood->epoch_entries += count;
    for (size_t i = 0; i < count; i++) {
        LogEntry entry = entries[i];
        steps[i] = step_of_entry(entry);
        flood->work += entry.work > cost ? entry.work - cost : 0;
        if (entry.type == EVENT_ACQUIRE)
            note_acquisition(flood, reader->thread, entry);
        else if (entry.type == EVENT_RELEASE)
            reader->released = entry.object % MOST_OBJECTS;
        else if (entry.type == EVENT_COMMIT)
            flood->flood_entries++;
        else if (entry.type == LOG_THREAD)
            reader->thread = entry.object;
        else if (entry.type == EVENT_WAIT_BEGIN &&
                 flood->objects[entry.object % MOST_OBJECTS].type == OBJECT_CONDITION)
            flood->locks[reader->released].has_condition = true;
    }
}

void flood_mark(const Flood *flood, ThreadStep *steps, size_t count) {
    for (ThreadStep *step = steps; step < steps + count; step++) {
        if (step->role != STEP_TAKES)
            continue;
        const FloodLock *lock = lock_numbered(flood, step->object);
        unsigned account = flood->sites[step->detail % MOST_SITES].account;
        step->account = account & LAST_ACCOUNT;
        step->is_common = step->account && !lock->has_condition;
        step->is_contested = !(step->flags & FLAG_SHARED) && lock->user == SEVERAL_THREADS;
    }
}
