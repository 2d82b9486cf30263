/* Gives each sample a flow: the mean of what its routine was measured to move. */
#include <math.h>

#include "capture/history/flows.h"
#include "capture/names/callers.h"
#include "capture/names/naming.h"
#include "capture/samples/motion.h"

/* A thread that stays in a routine has a flow of its own for each so many measures. */
enum { MEASURES_IN_A_FLOW = 24 };

/* A thread seldom keeps its CPU for longer. */
static const double TURN_NS = 3e6;

/* What a line of code moves in all threads. */
typedef struct {
    TrafficSum sum;
    const char *where;
    uint32_t flow, sharers;
    bool has_flow;
} Mover;

typedef struct {
    bool is_measured;
    uint32_t mover, first_motion, end_motion;
} Measure;

typedef struct {
    Profile *profile;
    const uint32_t *sharers;
    Measure *measures; /* by sample */
    Motions motions;
    NumberMap keys;
    ARRAY(Mover) movers;
} Meter;

/* A loop's arrays push each other out, but a small one beside them stays. */
static double loop_reach(const Meter *meter, const Measure *measure, const Motion *motion) {
    double all = 0;
    for (uint32_t i = measure->first_motion; motion->is_stream && i < measure->end_motion; i++)
        all += meter->motions.items.items[i].is_stream ? meter->motions.items.items[i].reach : 0;
    return fmax(fmin(all, 3 * motion->reach), motion->reach);
}

static void add_measure(Meter *meter, size_t sample, TrafficSum *sum) {
    const Measure *measure = &meter->measures[sample];
    double sharers = meter->movers.items[measure->mover].sharers;
    sum->ns++;
    for (uint32_t i = measure->first_motion; i < measure->end_motion; i++) {
        const Motion *motion = &meter->motions.items.items[i];
        double size = loop_reach(meter, measure, motion) / sharers;
        double written = motion->is_written ? motion->rate : 0;
        bool laps =
            motion->lap > 0 && motion->lap < TURN_NS * motion->rate && motion->lap < 2 * size;
        if (motion->is_stream) {
            traffic_add(sum, laps ? REUSE_SOON : REUSE_LATER, laps ? fmin(motion->lap, size) : size,
                        motion->rate, written);
            continue;
        }
        for (int half = 1; half <= 2; half++) /* a random line's reuse comes at any distance */
            traffic_add(sum, REUSE_LATER, size * (half - 0.5) / 2, motion->rate / 2, written / 2);
    }
}

static uint32_t find_mover(Meter *meter, const PlacedSample *sample) {
    Profile *profile = meter->profile;
    Location frame = profile_own_frame(profile, sample->taken);
    Symbol symbol = frame.module ? caller_at(&profile->symbols, frame).symbol : (Symbol){0};
    uint64_t routine = symbol.name && symbol.line
                           ? hash_text(symbol.name) + (uint64_t)symbol.line
                           : hash_location(0, (Location){frame.module, frame.offset / 512});
    uint32_t number = number_map_add(&meter->keys, routine);
    profile->history->has_failed |= number == NO_NUMBER;
    if (number == meter->movers.count)
        PUSH_OR_FAIL(profile->history, meter->movers,
                     (Mover){.where = frame.module ? name_site(&profile->symbols, frame)
                                                   : "code that was compiled at run time"});
    return number;
}

/* A thread that works beside those that it started is one of them. */
static void note_sharers(Mover *mover, uint32_t sharers) {
    mover->sharers = sharers > mover->sharers ? sharers : mover->sharers;
}

static void measure_samples(Meter *meter) {
    Profile *profile = meter->profile;
    for (size_t i = 0; i < profile->samples.count && !profile->history->has_failed; i++) {
        Measure *measure = &meter->measures[i];
        measure->first_motion = (uint32_t)meter->motions.items.count;
        measure->is_measured = add_motions(&meter->motions, profile, &profile->samples.items[i]);
        measure->end_motion = (uint32_t)meter->motions.items.count;
        measure->mover = find_mover(meter, &profile->samples.items[i]);
        if (!profile->history->has_failed)
            note_sharers(&meter->movers.items[measure->mover],
                         meter->sharers[profile->samples.items[i].thread]);
    }
    make_up_for_stops(&meter->motions);
    lend_laps(&meter->motions, profile->history);
    find_reaches(&meter->motions, profile->history);
    for (size_t i = 0; i < profile->samples.count && !profile->history->has_failed; i++)
        if (meter->measures[i].is_measured)
            add_measure(meter, i, &meter->movers.items[meter->measures[i].mover].sum);
}

/* Returns the sample after those that it has given a flow. */
static size_t give_flow(Meter *meter, size_t first) {
    Profile *profile = meter->profile;
    PlacedSample *samples = profile->samples.items;
    Mover *mover = &meter->movers.items[meter->measures[first].mover];
    TrafficSum own = {0};
    size_t end = first;
    for (; end < profile->samples.count && own.ns < MEASURES_IN_A_FLOW &&
           samples[end].thread == samples[first].thread &&
           meter->measures[end].mover == meter->measures[first].mover;
         end++)
        if (meter->measures[end].is_measured)
            add_measure(meter, end, &own);
    if (!mover->has_flow)
        mover->flow = history_add_flow(profile->history, &mover->sum, mover->where, mover->sharers);
    mover->has_flow = true;
    uint32_t flow = 3 * own.ns < MEASURES_IN_A_FLOW
                        ? mover->flow
                        : history_add_flow(profile->history, &own, mover->where, mover->sharers);
    for (size_t i = first; i < end; i++)
        samples[i].flow = samples[i].taken->user_ns > samples[i].taken->kernel_ns ? flow : 0;
    return end;
}

/* Only what outgrows a usual cache counts. */
static void doubt_traffic(const Meter *meter) {
    enum { USUAL_CACHE_BYTES = 16 << 20 };
    double rates = 0;
    double errors = 0;
    for (size_t i = 0; i < meter->motions.items.count; i++) {
        const Motion *motion = &meter->motions.items.items[i];
        double rate = motion->reach > USUAL_CACHE_BYTES ? motion->rate : 0;
        rates += rate;
        errors += rate * logf(motion->error);
    }
    if (rates > 0 && meter->profile->history->flows.count > 0)
        history_doubt(meter->profile->history,
                      (HistoryDoubt){DOUBT_TRAFFIC, .size = exp(errors / rates)});
}

void measure_traffic(Profile *profile) {
    History *history = profile->history;
    Meter meter = {profile, count_sharers(history),
                   .measures = calloc(profile->samples.count + 1, sizeof(Measure))};
    history->has_failed |= !meter.measures;
    if (meter.measures && meter.sharers)
        measure_samples(&meter);
    for (size_t next = 0;
         meter.movers.items && next < profile->samples.count && !history->has_failed;)
        next = give_flow(&meter, next);
    doubt_traffic(&meter);
    free(meter.measures);
    free(meter.motions.items.items);
    free(meter.motions.patches.items);
    free(meter.motions.losses.items);
    free(meter.movers.items);
    number_map_free(&meter.keys);
}
