/* Works out how often a row of hidden locks is taken, and for how long it is held.
 *
 * Bursts show short holds whole. Most bursts show nothing of a long one, so each sample also notes
 * whether the lock is held. Unless the holder is known, it is one of the threads that were waiting
 * for the CPU, and each of those is sampled once before the holder can go on. So each counts for
 * its share. */
#include <math.h>

#include "capture/samples/survey.h"

typedef struct {
    double held_ns; /* by the burst's own estimate */
    uint32_t takes;
    bool shows_lock;
} HoldsSeen;

static bool is_of_row(const Survey *survey, const SeenAccess *seen, uint32_t row) {
    return seen->lock && survey->locks.items[seen->lock].row == row;
}

static HoldsSeen holds_in(const Survey *survey, const SeenBurst *burst, uint32_t row) {
    HoldsSeen holds = {0};
    double began_ns = 0;
    bool is_held = false;
    for (uint32_t i = 0; i < burst->sample->access_count; i++) {
        if (!is_of_row(survey, &burst->seen[i], row))
            continue;
        bool takes = burst->seen[i].role == ROLE_TAKES;
        if (!takes && (is_held || !holds.shows_lock))
            holds.held_ns += burst->sample->accesses[i].ns - began_ns;
        began_ns = takes && !is_held ? burst->sample->accesses[i].ns : began_ns;
        holds.takes += takes;
        holds.shows_lock = true;
        is_held = takes;
    }
    holds.held_ns += is_held ? burst->sample->taken->burst_ns - began_ns : 0;
    return holds;
}

/* The member that it found held, or 0. */
static uint32_t held_in(const Survey *survey, const ThreadSample *sample, uint32_t row,
                        bool *is_own) {
    FOR_EACH_HELD (held, sample) {
        uint32_t lock =
            number_map_find(&survey->lock_places, place_in_sample(sample, held->address));
        if (lock != NO_NUMBER && survey->locks.items[lock].row == row &&
            !(survey->spun_share > 0 && object_spins_in_order(survey->locks.items[lock].type))) {
            *is_own = held->is_own;
            return lock;
        }
    }
    return 0;
}

static StrandStep step_of_take(Survey *survey, const SeenBurst *burst, uint32_t access,
                               double hold_ns) {
    const SampledAccess *take = &burst->sample->accesses[access];
    return (StrandStep){(float)(take->ns * burst->stretch), (float)hold_ns,
                        survey->locks.items[burst->seen[access].lock].object, EVENT_ACQUIRE,
                        name_access(survey, burst->sample->taken, take)};
}

static void make_short_snippets(Survey *survey, SampledRow *row, uint32_t number) {
    double held_ns = 0;
    double takes = 0;
    FOR_EACH_BURST (burst, survey) {
        HoldsSeen holds = holds_in(survey, burst, number);
        held_ns += holds.held_ns * burst->stretch;
        takes += holds.takes;
    }
    FOR_EACH_BURST (burst, survey) {
        Snippet *snippet = &row->snippets[burst - survey->bursts.items];
        snippet->steps =
            ARENA_NEW(&survey->history->arena, StrandStep, holds_in(survey, burst, number).takes);
        survey->history->has_failed |= !snippet->steps;
        for (uint32_t i = 0; snippet->steps && i < burst->sample->access_count; i++)
            if (is_of_row(survey, &burst->seen[i], number) && burst->seen[i].role == ROLE_TAKES)
                snippet->steps[snippet->count++] = step_of_take(survey, burst, i, held_ns / takes);
    }
}

/* What the threads of one routine do with the row. */
typedef struct {
    double sampled_ns, held_ns, unsure_ns;
    double held_samples; /* by their shares */
    double burst_ns, takes;
    ARRAY(StrandStep) steps; /* each take that was seen */
} LongHolds;

static void add_sample(Survey *survey, LongHolds *sum, const PlacedSample *sample,
                       const SeenBurst *burst, uint32_t row) {
    HoldsSeen holds = burst ? holds_in(survey, burst, row) : (HoldsSeen){0};
    bool is_own = false;
    uint32_t held = holds.shows_lock ? 0 : held_in(survey, sample->taken, row, &is_own);
    double share = holds.shows_lock ? holds.held_ns / sample->taken->burst_ns
                   : is_own         ? 1
                   : held           ? 1.0 / (sample->taken->rivals + 1.0)
                                    : 0;
    sum->sampled_ns += sample_ns(sample);
    sum->held_samples += share;
    sum->held_ns += share * sample_ns(sample);
    sum->unsure_ns += (held && sample->taken->has_slept ? 1 : share) * sample_ns(sample);
    sum->burst_ns += burst ? sample->taken->burst_ns * burst->stretch : 0;
    sum->takes += holds.takes;
    for (uint32_t i = 0; holds.takes > 0 && i < sample->access_count; i++)
        if (is_of_row(survey, &burst->seen[i], row) && burst->seen[i].role == ROLE_TAKES)
            PUSH_OR_FAIL(survey->history, sum->steps, step_of_take(survey, burst, i, 0));
    const SeenLock *lock = &survey->locks.items[held];
    if (held && sum->takes == 0)
        PUSH_OR_FAIL(
            survey->history, sum->steps,
            (StrandStep){.object = lock->object,
                         EVENT_ACQUIRE,
                         lock->take ? name_access(survey, lock->sample, lock->take) : NULL});
}

static uint32_t routine_of(const Survey *survey, const PlacedSample *sample) {
    return thread_at(survey->history, sample->thread)->routine;
}

/* Few samples fall in holds, so their count is off by about its root. Nothing shows who holds a
 * lock while others queue for it. */
static double gloomy_held_ns(const Survey *survey, const LongHolds *sum, uint32_t row) {
    double unsure_ns = sum->unsure_ns;
    for (const SeenLock *lock = survey->locks.items;
         lock < survey->locks.items + survey->locks.count; lock++)
        if (lock->row == row && object_spins_in_order(lock->type) && sum->steps.count > 0)
            unsure_ns = fmax(unsure_ns, survey->spun_share * sum->sampled_ns);
    double error = sum->held_samples > 0 ? 1 / sqrt(fmax(sum->held_samples, 1)) : 0;
    return fmin(fmax(unsure_ns, sum->held_ns * (1 + error)), sum->sampled_ns);
}

/* Each burst gives way to one whole round of a hold and a gap. Returns the gloomy time held. */
static double make_rounds(Survey *survey, SampledRow *row, uint32_t number, uint32_t routine) {
    LongHolds sum = {0};
    const SeenBurst *next = survey->bursts.items;
    FOR_EACH_SAMPLE (sample, survey->profile) {
        bool has_burst =
            next < survey->bursts.items + survey->bursts.count && next->sample == sample;
        if (routine_of(survey, sample) == routine)
            add_sample(survey, &sum, sample, has_burst ? next : NULL, number);
        next += has_burst;
    }
    double round_ns = sum.burst_ns / (sum.takes + 0.5);
    size_t made = 0;
    FOR_EACH_BURST (burst, survey) {
        Snippet *snippet = &row->snippets[burst - survey->bursts.items];
        if (routine_of(survey, burst->sample) != routine || sum.steps.count == 0)
            continue;
        *snippet = (Snippet){(float)round_ns, 1, ARENA_NEW(&survey->history->arena, StrandStep, 1)};
        if ((survey->history->has_failed |= !snippet->steps))
            break;
        *snippet->steps = sum.steps.items[made++ % sum.steps.count];
        snippet->steps->ns = 0;
        snippet->steps->hold_ns = (float)(round_ns * sum.held_ns / sum.sampled_ns);
    }
    free(sum.steps.items);
    return gloomy_held_ns(survey, &sum, number);
}

static void make_long_snippets(Survey *survey, SampledRow *row, uint32_t number) {
    History *history = survey->history;
    NumberMap routines = {0};
    double unsure_ns = 0;
    FOR_EACH_BURST (burst, survey)
        history->has_failed |=
            number_map_add(&routines, routine_of(survey, burst->sample)) == NO_NUMBER;
    for (size_t i = 0; i < routines.keys.count; i++)
        unsure_ns += make_rounds(survey, row, number, (uint32_t)routines.keys.items[i]);
    number_map_free(&routines);
    history_doubt(history, (HistoryDoubt){DOUBT_LONG_HOLDS,
                                          share_of_work(history, unsure_ns / history->unit_ns),
                                          .place = row->name});
}

void make_lock_snippets(Survey *survey, SampledRow *row, uint32_t number) {
    (row->is_long ? make_long_snippets : make_short_snippets)(survey, row, number);
}
