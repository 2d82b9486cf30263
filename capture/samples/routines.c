/* Names the routine in which each thread works most. */
#include "base/names.h"
#include "base/text.h"
#include "capture/names/callers.h"
#include "capture/names/naming.h"
#include "capture/samples/profile.h"

enum { FEWEST_SAMPLES = 3 };

/* Where there are no symbols, a whole module counts as one routine. */
static const char *routine_of(Profile *profile, const ThreadSample *sample) {
    if (sample->kernel_ns > sample->user_ns)
        return "the kernel";
    Location frame = profile_own_frame(profile, sample);
    if (!frame.module)
        return "code that was compiled at run time";
    const char *name = caller_at(&profile->symbols, frame).symbol.name;
    return name ? name : file_name_of(profile->symbols.paths[frame.module].path);
}

/* It has a quarter of their time, or it is NULL. */
static const char *commonest_routine(Profile *profile, const PlacedSample *first, size_t count) {
    History *history = profile->history;
    Names routines = {0};
    double *ns = calloc(count, sizeof *ns);
    history->has_failed |= !ns;
    double most = 0;
    for (size_t i = 0; i < count; i++)
        most += sample_ns(&first[i]) / 4;
    const char *commonest = NULL;
    for (size_t i = 0; ns && i < count; i++) {
        const char *name = routine_of(profile, first[i].taken);
        uint32_t routine = names_add(&routines, 0, name);
        history->has_failed |= routine == NO_NAME;
        if (routine != NO_NAME && (ns[routine] += sample_ns(&first[i])) > most) {
            most = ns[routine];
            commonest = name;
        }
    }
    free(ns);
    names_free(&routines);
    return commonest ? make_presentable(arena_format(&history->arena, "%s", commonest)) : NULL;
}

void name_busiest_routines(Profile *profile) {
    const PlacedSample *samples = profile->samples.items;
    for (size_t first = 0, end = 0; first < profile->samples.count; first = end) {
        while (end < profile->samples.count && samples[end].thread == samples[first].thread)
            end++;
        HistoryThread *thread = thread_at(profile->history, samples[first].thread);
        if (end - first >= FEWEST_SAMPLES && thread_may_be_awaited(profile->history, thread))
            thread->busiest_routine = commonest_routine(profile, samples + first, end - first);
    }
}
