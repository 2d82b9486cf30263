#include "analysis/compare.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/callers.h"
#include "results/conclusion.h"
#include "results/fields.h"

static void rescale_rows(NamedCounters *rows, size_t count, double factor) {
    for (size_t i = 0; i < count; i++)
        fields_rescale_steps(COUNTER_FIELDS, &rows[i], factor);
}

static bool rescale_lock(LockResult *lock, double factor) {
    rescale_rows(lock->sites, lock->site_count, factor);
    return fields_rescale_steps(LOCK_FIELDS, lock, factor);
}

static bool change_step(Run *run, double step_ns) {
    double factor = run->step_ns / step_ns;
    run->step_ns = step_ns;
    fields_rescale_steps(RUN_FIELDS, run, factor);
    for (size_t i = 0; i < run->intervals.count; i++) {
        Interval *interval = &run->intervals.items[i];
        fields_rescale_steps(INTERVAL_FIELDS, interval, factor);
        rescale_rows(interval->locks, interval->lock_count, factor);
    }
    for (size_t i = 0; factor != 1 && i < run->lock_count; i++)
        if (!rescale_lock(&run->locks[i], factor))
            return false;
    return true;
}

static bool move_runs(Results *input, const char *label, Results *results) {
    for (size_t i = 0; i < input->run_count; i++) {
        Run *run = &results->runs[results->run_count++];
        *run = input->runs[i];
        input->runs[i] = (Run){0};
        run->source = run->source ? run->source : input->source;
        run->variant = strcmp(run->variant, "base") == 0
                           ? label
                           : arena_format(&results->arena, "%s/%s", label, run->variant);
        if (!run->variant || !change_step(run, results->runs[0].step_ns))
            return false;
    }
    for (size_t i = 0; i < input->note_count; i++)
        if (input->notes[i].is_warning &&
            !results_warn(results, "%s: %s", label, input->notes[i].text))
            return false;
    results->is_partial |= input->is_partial;
    if (input->confidence && (!results->confidence || strcmp(input->confidence, "low") == 0))
        results->confidence = input->confidence;
    return true;
}

/* Two zeros are equal. */
static double ratio(double figure, double baseline) {
    return figure == 0 && baseline == 0 ? 1 : figure / baseline;
}

/* Per transaction if both runs know theirs; else per acquisition; else, for perf, per contention.
 */
static Ratios ratios_of(const Run *run, Counters own, const Run *baseline, Counters base) {
    double own_count = count_as_number(own.acquisitions);
    double base_count = count_as_number(base.acquisitions);
    double scale = count_as_number(baseline->transactions) / count_as_number(run->transactions);
    double acquisitions = ratio(own_count * scale, base_count);
    scale = isnan(scale) ? base_count / own_count : scale;
    if (isnan(own_count + base_count))
        return (Ratios){
            NAN, NAN, NAN,
            ratio(own.wait_total / own.contentions, base.wait_total / base.contentions)};
    return (Ratios){acquisitions, ratio(own.contentions * scale, base.contentions),
                    ratio(own.hold_total * scale, base.hold_total),
                    ratio(own.wait_total * scale, base.wait_total)};
}

static bool set_ratios(Run *run, const Run *baseline) {
    Names names = {0};
    size_t *places = calloc(baseline->lock_count + 1, sizeof *places);
    bool is_indexed = places != NULL;
    for (size_t i = baseline->lock_count; is_indexed && i-- > 0;) {
        uint32_t number = names_add(&names, 0, baseline->locks[i].name);
        is_indexed = number != NO_NAME;
        places[is_indexed ? number : 0] = i;
    }
    run->baseline = baseline->variant;
    run->throughput_ratio = run->throughput / baseline->throughput;
    for (LockResult *lock = run->locks; is_indexed && lock < run->locks + run->lock_count; lock++) {
        uint32_t number = names_find(&names, 0, lock->name);
        lock->ratios = number == NO_NAME ? (Ratios){NAN, NAN, NAN, NAN}
                                         : ratios_of(run, lock->counters, baseline,
                                                     baseline->locks[places[number]].counters);
    }
    names_free(&names);
    free(places);
    return is_indexed;
}

/* A rate means something only in what the inputs count alike. */
static bool check_transactions(const Results *inputs, const char *const *labels, size_t count,
                               Results *results) {
    results->transaction = inputs[0].transaction;
    for (size_t i = 1; results->transaction && i < count; i++) {
        if (!inputs[i].transaction || strcmp(inputs[i].transaction, results->transaction) == 0)
            continue;
        results->transaction = NULL;
        return results_warn(
            results,
            "A transaction is %s in %s, but %s in %s, so their throughputs cannot be compared.",
            inputs[0].transaction, labels[0], inputs[i].transaction, labels[i]);
    }
    return true;
}

/* By the first simulation's largest run. */
static bool name_callers_locks(Results *inputs, size_t count) {
    const Results *simulated = inputs;
    while (simulated < inputs + count &&
           (strcmp(simulated->source, "simulation") != 0 || simulated->run_count == 0))
        simulated++;
    for (Results *input = inputs; simulated < inputs + count && input < inputs + count; input++)
        if (strcmp(input->source, PERF_SOURCE) == 0 && input->run_count == 1 &&
            !gather_callers(input->runs, curve_last(curve_from(simulated, 0))))
            return false;
    return true;
}

static bool fill(Results *inputs, const char *const *labels, size_t count, Results *results) {
    for (size_t i = 0; i < count; i++) {
        results->name = i == 0 ? labels[0]
                               : arena_format(&results->arena, "%s%s%s", results->name,
                                              i + 1 < count ? ", " : " and ", labels[i]);
        if (!results->name || !move_runs(&inputs[i], labels[i], results))
            return false;
    }
    results_set_speedups(results);
    for (size_t i = 0; i < results->run_count; i++)
        if (!set_ratios(&results->runs[i], results_baseline(results, &results->runs[i])))
            return false;
    return true;
}

bool compare(Results *inputs, const char *const *labels, size_t count, Results *results) {
    size_t runs = 0;
    for (size_t i = 0; i < count; i++)
        runs += inputs[i].run_count;
    *results = (Results){.source = inputs[0].source,
                         .sort = SORT_COMPARISON,
                         .seed = UNKNOWN_COUNT,
                         .runs = calloc(runs + 1, sizeof(Run))};
    return results->runs && name_callers_locks(inputs, count) &&
           fill(inputs, labels, count, results) &&
           check_transactions(inputs, labels, count, results);
}
