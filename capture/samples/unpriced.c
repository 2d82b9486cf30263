/* Sizes what samples show, and a replay cannot price: time in the kernel, in a language's runtime,
 * and in spins that were left to spin. */
#include <math.h>

#include "capture/history/kernel_time.h"
#include "capture/names/naming.h"
#include "capture/samples/profile.h"

static double ns_in_doubt(const ThreadSample *sample, DoubtKind kind) {
    const Mapping *mapping = mapping_in(sample, sample->pc);
    if (kind == DOUBT_RUNTIME)
        return mapping && mapping->sort == MAPS_COMPILED_CODE ? sample->user_ns : 0;
    if (kind == DOUBT_UNSEEN_WAITS)
        return sample->is_spinning ? sample->user_ns : 0;
    if (kind == DOUBT_FILE_WRITES)
        return call_writes(sample->call) ? sample->kernel_ns : 0;
    return kind == DOUBT_KERNEL || kind == doubt_of_call(sample->call) ? sample->kernel_ns : 0;
}

typedef struct {
    Rivalry rivalry;
    const ThreadSample *example;
} SuspectPlaces;

static void add_thread(SuspectPlaces *suspects, const PlacedSample *first, const PlacedSample *end,
                       DoubtKind kind) {
    double ns = 0;
    for (const PlacedSample *sample = first; sample < end; sample++) {
        double own_ns = ns_in_doubt(sample->taken, kind);
        ns += own_ns;
        if (own_ns > 0 && (!suspects->example || 2 * (sample - first) < end - first))
            suspects->example = sample->taken; /* a thread's last moments are not typical */
    }
    rivalry_add(&suspects->rivalry, ns);
}

static void doubt_time_in(Profile *profile, DoubtKind kind, bool is_by_process, double all_ns) {
    History *history = profile->history;
    const PlacedSample *samples = profile->samples.items;
    NumberMap processes = {0};
    SuspectPlaces *groups = calloc(history->threads.count, sizeof *groups);
    SuspectPlaces worst = {.example = NULL};
    history->has_failed |= !groups;
    for (size_t first = 0, end = 0; groups && first < profile->samples.count; first = end) {
        while (end < profile->samples.count && samples[end].thread == samples[first].thread)
            end++;
        uint32_t group =
            number_map_add(&processes, is_by_process ? samples[first].taken->process : 0);
        if ((history->has_failed |= group == NO_NUMBER))
            break;
        add_thread(&groups[group], samples + first, samples + end, kind);
        worst = rivalry_time(groups[group].rivalry) > rivalry_time(worst.rivalry) ? groups[group]
                                                                                  : worst;
    }
    free(groups);
    number_map_free(&processes);
    Location place = worst.example ? profile_own_frame(profile, worst.example) : (Location){0};
    history_doubt(history, (HistoryDoubt){
                               kind, rivalry_time(worst.rivalry) / all_ns,
                               .place = place.module ? name_site(&profile->symbols, place) : NULL});
}

/* Only calls that come very often are met by bursts, and only those matter. One may be chance. */
static void doubt_flushes(Profile *profile, double all_ns) {
    double calls = -1;
    double burst_ns = 1;
    double user_ns = 0;
    FOR_EACH_SAMPLE (sample, profile) {
        calls += sample->taken->burst_ns > 0 && call_flushes(sample->taken->next_call);
        burst_ns += sample->taken->burst_ns;
        user_ns += sample->taken->burst_ns > 0 ? sample->taken->user_ns : 0;
    }
    if (profile->history->threads.count > 3 && !profile->history->has_several_processes)
        history_doubt(
            profile->history,
            (HistoryDoubt){DOUBT_FLUSHES, .size = calls / burst_ns * FLUSH_NS * user_ns / all_ns});
}

/* What none of n samples saw may well take half of one's share: that is Jeffreys's estimate. But a
 * burst shows a long hold only about one time in five, so a handful may miss any lock at all. */
static double share_that_may_be_missed(double samples) {
    return fmax(0.5 / (samples + 1), fmin(pow(0.8, samples - 3), 1));
}

void doubt_what_samples_show(Profile *profile) {
    History *history = profile->history;
    double all_ns = 1;
    FOR_EACH_SAMPLE (sample, profile)
        all_ns += sample_ns(sample);
    all_ns = fmax(all_ns, (double)history->work * history->unit_ns / 2);
    doubt_time_in(profile, DOUBT_MEMORY_MAP, true, all_ns);
    doubt_time_in(profile, DOUBT_DESCRIPTORS, true, all_ns);
    if (history->has_file_waits)
        doubt_time_in(profile, DOUBT_FILE_WRITES, false, all_ns);
    doubt_time_in(profile, DOUBT_KERNEL, false, all_ns);
    doubt_flushes(profile, all_ns);
    doubt_time_in(profile, DOUBT_RUNTIME, true, all_ns);
    doubt_time_in(profile, DOUBT_UNSEEN_WAITS, false, all_ns);
    if (history->threads.count > 2)
        history_doubt(history,
                      (HistoryDoubt){DOUBT_FEW_SAMPLES, .size = share_that_may_be_missed(
                                                            (double)profile->samples.count)});
}
