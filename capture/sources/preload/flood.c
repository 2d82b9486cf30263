#include "capture/sources/preload/flood.h"

#include <stdlib.h>

/* A site is flooded from the moment when it has this many holds in one epoch. Epochs grow with the
 * factor, so a sample always has some hundreds of holds from a site that keeps that pace. */
enum { FLOOD_HOLDS = 512, EPOCH_ENTRIES = 1 << 17 };

/* Work beyond this is rare enough to keep, and may matter however rare it is. */
static const double LONG_WORK_NS = 100e3;

bool flood_init(Flood *flood, const Object *objects, double ns_per_tick) {
    *flood = (Flood){objects,
                     calloc(MOST_OBJECTS, sizeof(FloodLock)),
                     calloc(MOST_SITES, sizeof(FloodSite)),
                     ns_per_tick,
                     .long_work = (uint32_t)(LONG_WORK_NS / ns_per_tick),
                     .factor = 1};
    return flood->locks && flood->sites;
}

void flood_free(Flood *flood) {
    free(flood->locks);
    free(flood->sites);
}

static void note_acquisition(Flood *flood, uint32_t thread, LogEntry entry) {
    FloodLock *lock = flood_lock_of(flood, entry);
    lock->user = lock->user == 0 || lock->user == thread ? thread : SEVERAL_THREADS;
    uint32_t number = entry.detail % MOST_SITES;
    FloodSite *site = &flood->sites[number];
    site->is_flooded |= ++site->holds >= FLOOD_HOLDS;
    flood->last_site = number > flood->last_site ? number : flood->last_site;
    flood->flood_entries += site->is_flooded && !lock->has_condition ? 2 : 0;
}

static void end_epoch_if_due(Flood *flood) {
    if (flood->epoch_entries < (uint64_t)EPOCH_ENTRIES * flood->factor)
        return;
    flood->epoch_entries = 0;
    for (uint32_t site = 0; site <= flood->last_site; site++)
        flood->sites[site].holds = 0;
}

/* A wait on a condition comes right after the release of its mutex. */
void flood_survey(Flood *flood, FloodReader *reader, const LogEntry *entries, size_t count) {
    end_epoch_if_due(flood);
    flood->entries += count;
    flood->epoch_entries += count;
    for (const LogEntry *entry = entries; entry < entries + count; entry++) {
        flood->work += entry->work > flood->event_cost ? entry->work - flood->event_cost : 0;
        if (entry->type == EVENT_ACQUIRE)
            note_acquisition(flood, reader->thread, *entry);
        else if (entry->type == EVENT_RELEASE)
            reader->released = entry->object % MOST_OBJECTS;
        else if (entry->type == EVENT_COMMIT)
            flood->flood_entries++;
        else if (entry->type == LOG_THREAD)
            reader->thread = entry->object;
        else if (entry->type == EVENT_WAIT_BEGIN &&
                 flood->objects[entry->object % MOST_OBJECTS].type == OBJECT_CONDITION)
            flood->locks[reader->released].has_condition = true;
    }
}
