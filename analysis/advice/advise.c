#include "analysis/advice/advise.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/advice/changes.h"
#include "analysis/advice/ranking.h"
#include "analysis/sweep/replications.h"
#include "base/layout.h"
#include "results/conclusion.h"
#include "results/limit_text.h"
#include "results/lock_overhead.h"

typedef struct {
    size_t suspects; /* locks that are removed, to see whether they matter */
    size_t culprits; /* those of them that get every change */
    bool keeps_failures;
} Effort;

typedef struct {
    Advice advice;
    size_t trial;
} Outcome;

typedef struct {
    Trials trials;
    Effort effort;
    ARRAY(Outcome) outcomes; /* of changes to locks */
    AdviceList list;         /* of changes of every sort */
    const char *needed_lock; /* the most waited-for whose removal deadlocks, or NULL */
} Adviser;

static const Trial *trial_at(const Adviser *adviser, size_t number) {
    return &adviser->trials.items.items[number];
}

static bool try_change(Adviser *adviser, size_t from, const char *lock, Change change) {
    Outcome outcome = {.trial = adviser->trials.items.count};
    return change_try(&adviser->trials, trial_at(adviser, from)->model, lock, change,
                      &outcome.advice) &&
           (ARRAY_PUSH(adviser->outcomes, outcome) || FAIL_NO_MEMORY(adviser->trials.error));
}

static int compare_outcomes(const void *left, const void *right) {
    const Outcome *a = left;
    const Outcome *b = right;
    if (a->advice.gain != b->advice.gain)
        return a->advice.gain > b->advice.gain ? -1 : 1;
    return a->trial < b->trial ? -1 : 1;
}

/* Runs the outcomes from `first` on, drops those that deadlock, and ranks the rest. */
static bool measure(Adviser *adviser, size_t first, size_t from) {
    trials_must_beat(&adviser->trials, WORTHWHILE_GAIN * trial_at(adviser, from)->run.throughput);
    if (!trials_run(&adviser->trials))
        return false;
    const Run *base = &trial_at(adviser, from)->run;
    size_t kept = first;
    for (size_t i = first; i < adviser->outcomes.count; i++) {
        Outcome outcome = adviser->outcomes.items[i];
        const Run *run = &trial_at(adviser, outcome.trial)->run;
        outcome.advice.gain = run->throughput / base->throughput;
        outcome.advice.gain_ci95 = replications_gain_ci95(run, base);
        if (run->replications > 0)
            adviser->outcomes.items[kept++] = outcome;
    }
    adviser->outcomes.count = kept;
    if (kept > first)
        qsort(adviser->outcomes.items + first, kept - first, sizeof(Outcome), compare_outcomes);
    return true;
}

/* A lock that no one waits for may still cost, by its own instructions and its line's moves. */
static const char *costliest_lock(const Machine *machine, const Run *run, size_t first) {
    const char *costliest = NULL;
    double most = 0;
    for (const LockResult *lock = run->locks + first; lock < run->locks + run->lock_count; lock++) {
        double cost = lock_overhead(lock, machine);
        costliest = cost > most ? lock->name : costliest;
        most = fmax(cost, most);
    }
    return costliest;
}

static size_t count_waited_for(const Run *run, size_t most) {
    size_t count = 0;
    while (count < most && count < run->lock_count && run->locks[count].counters.wait_total > 0)
        count++;
    return count;
}

/* Removes each of the most waited-for locks in turn. */
static bool screen(Adviser *adviser, size_t from, size_t most) {
    size_t first = adviser->outcomes.count;
    Run run = trial_at(adviser, from)->run;
    size_t count = count_waited_for(&run, most);
    for (size_t i = 0; i < count; i++)
        if (!try_change(adviser, from, run.locks[i].name, (Change){.type = CHANGE_REMOVE}))
            return false;
    const char *costly = costliest_lock(&adviser->trials.base.model->machine, &run, count);
    return (!costly || try_change(adviser, from, costly, (Change){.type = CHANGE_REMOVE})) &&
           measure(adviser, first, from);
}

static const Outcome *removal_of(const Adviser *adviser, const char *lock) {
    for (size_t i = 0; i < adviser->outcomes.count; i++) {
        const Outcome *outcome = &adviser->outcomes.items[i];
        if (outcome->advice.is_upper_bound && strcmp(outcome->advice.lock, lock) == 0)
            return outcome;
    }
    return NULL;
}

static bool try_changes_to(Adviser *adviser, const char *name, size_t most) {
    Change changes[MOST_CHANGES];
    const LockSpec *lock = lock_index_find(&adviser->trials.index, name);
    size_t count = changes_for(adviser->trials.base.model, lock, changes);
    for (size_t i = 0; i < count && i < most; i++)
        if (!try_change(adviser, 0, name, changes[i]))
            return false;
    return true;
}

static size_t count_most_waited_for(const Adviser *adviser) {
    return count_waited_for(&trial_at(adviser, 0)->run, adviser->effort.culprits);
}

/* A lock whose removal deadlocks, as it guards the order of others, may still be the limit. */
static bool try_remedies(Adviser *adviser) {
    size_t suspects = adviser->outcomes.count;
    for (size_t i = 0; i < suspects && i < adviser->effort.culprits; i++) {
        Advice removal = adviser->outcomes.items[i].advice;
        if (advice_is_worthwhile(&removal) && !try_changes_to(adviser, removal.lock, MOST_CHANGES))
            return false;
    }
    for (size_t i = 0; i < count_most_waited_for(adviser); i++) {
        const char *lock = trial_at(adviser, 0)->run.locks[i].name;
        if (removal_of(adviser, lock))
            continue;
        adviser->needed_lock = adviser->needed_lock ? adviser->needed_lock : lock;
        if (!try_changes_to(adviser, lock, MOST_CHANGES))
            return false;
    }
    return measure(adviser, 0, 0);
}

static const Outcome *best_remedy(const Adviser *adviser) {
    for (size_t i = 0; i < adviser->outcomes.count; i++) {
        const Outcome *outcome = &adviser->outcomes.items[i];
        if (!outcome->advice.is_upper_bound && advice_is_worthwhile(&outcome->advice))
            return outcome;
    }
    return NULL;
}

/* The lock that is most worth changing need not be the limit that a sweep's headline has named. */
static const char *standing_of(const Results *results, const char *lock) {
    if (results->run_count == 0)
        return "is the limit";
    const Run *run = curve_last(curve_from(results, 0));
    return limit_is_row(run->limit) && strcmp(run->limit.name, lock) == 0
               ? "is the limit"
               : "is the most worth changing";
}

static const char *describe_best(Results *results, const Advice *top, const Advice *remedy) {
    Arena *arena = &results->arena;
    const char *standing = standing_of(results, top->lock);
    if (top == remedy)
        return arena_format(arena, "%s %s: with %s, throughput would be %.2f times what it is.",
                            top->lock, standing, top->change, top->gain);
    const char *bound =
        arena_format(arena, "%s %s: without it, throughput would be %.2f times what it is.",
                     top->lock, standing, top->gain);
    if (!bound || !remedy)
        return bound ? arena_format(arena, "%s No lesser change that was tried helps.", bound)
                     : NULL;
    return arena_format(arena,
                        "%s The best change short of that is %s for %s, which gives %.2f times.",
                        bound, remedy->change, remedy->lock, remedy->gain);
}

static bool find_next_limit(Adviser *adviser, Outcome best, const char **sentence,
                            Results *results) {
    size_t first = adviser->outcomes.count;
    if (!screen(adviser, best.trial, adviser->effort.culprits))
        return false;
    const Advice *next =
        first < adviser->outcomes.count ? &adviser->outcomes.items[first].advice : NULL;
    results->next_limit = next && advice_is_worthwhile(next) ? next->lock : NULL;
    *sentence =
        !results->next_limit
            ? adviser->needed_lock ? "To see what limits after that, ask again with that change."
                                   : "After that, no lock is the limit."
            : arena_format(&results->arena,
                           "After that, %s %s: removing it would give %.2f times more.", next->lock,
                           strcmp(next->lock, best.advice.lock) == 0 ? "is still the limit"
                                                                     : "limits next",
                           next->gain);
    adviser->outcomes.count = first;
    return true;
}

/* Locks that are nearly as tight as each other each gain a little, and together far more. */
static bool find_joint_gain(Adviser *adviser, double best_gain, const char **sentence,
                            Arena *arena) {
    size_t first = adviser->outcomes.count;
    size_t limits = 0;
    for (size_t i = 0; i < first; i++) {
        const Advice *advice = &adviser->outcomes.items[i].advice;
        limits += advice->is_upper_bound && advice_is_worthwhile(advice);
    }
    if (limits > 1 && !(try_change(adviser, 0, NULL, (Change){.type = CHANGE_REMOVE}) &&
                        measure(adviser, first, 0)))
        return false;
    double gain = first < adviser->outcomes.count ? adviser->outcomes.items[first].advice.gain : 0;
    *sentence =
        gain < 1.25 * best_gain
            ? ""
            : arena_format(arena, " Several locks matter: removing them all would give %.2f times.",
                           gain);
    adviser->outcomes.count = first;
    return true;
}

static bool conclude_with_limit(Adviser *adviser, Results *results, const char **conclusion) {
    const Outcome *remedy = best_remedy(adviser);
    const Outcome *top = adviser->outcomes.items;
    while (!advice_is_worthwhile(&top->advice))
        top++;
    const char *best = describe_best(results, &top->advice, remedy ? &remedy->advice : NULL);
    const char *next;
    const char *joint;
    double best_gain = top->advice.gain;
    if (!find_next_limit(adviser, remedy ? *remedy : *top, &next, results) ||
        !find_joint_gain(adviser, best_gain, &joint, &results->arena))
        return false;
    *conclusion =
        best && next && joint ? arena_format(&results->arena, "%s %s%s", best, next, joint) : NULL;
    return *conclusion || FAIL_NO_MEMORY(adviser->trials.error);
}

static bool conclude_with_joint_limit(Adviser *adviser, double gain, Arena *arena,
                                      const char **conclusion) {
    const LockResult *locks = trial_at(adviser, 0)->run.locks;
    if (!try_change(adviser, 0, NULL, (Change){CHANGE_HOLDS, .amount = 0.5}))
        return false;
    for (size_t i = 0; i < count_most_waited_for(adviser); i++)
        if (removal_of(adviser, locks[i].name) && !try_changes_to(adviser, locks[i].name, 1))
            return false;
    *conclusion = arena_format(arena,
                               "no one lock is the limit, but several are together, led by %s: "
                               "without any, throughput would be %.2f times what it is.",
                               locks[0].name, gain);
    return (*conclusion || FAIL_NO_MEMORY(adviser->trials.error)) && measure(adviser, 0, 0);
}

static const char *remedy_for(Limit limit) {
    if (limit_is(limit, LIMIT_THREAD))
        return " Shorten that work, or share it out.";
    if (limit_is(limit, LIMIT_BLOCKING))
        return " Shorten those waits, or have more threads overlap them.";
    return limit_is(limit, LIMIT_TOO_FEW_THREADS)
               ? " Record it again with more, by --as-cpus or its own options. If it had enough, "
                 "give it more work to divide among them."
               : "";
}

/* For a run that no change to a lock helps. */
static const char *describe_other_limit(const Run *trial, Results *results) {
    const Run *run = results->run_count > 0 ? curve_last(curve_from(results, 0)) : trial;
    Prose prose;
    if (!prose_open(&prose))
        return NULL;
    fprintf(prose.out, "no lock %sis %s: removing any would gain under 2%%, or nothing certain.",
            results_doubt(results) ? "that smpsim can see " : "",
            limit_is_row(run->limit) ? "worth changing" : "the limit");
    if (!run_has_limit(run) && !results_doubt(results))
        fputs(" It scales nearly as well as it could.", prose.out);
    if (run_has_limit(run) && !limit_is_row(run->limit)) {
        fputs(" The limit is ", prose.out);
        limit_put(prose.out, run);
        fprintf(prose.out, ".%s",
                results_doubt(results) || results->serial_count > 0 ? "" : remedy_for(run->limit));
    }
    char *text = prose_close(&prose);
    const char *kept = text ? arena_format(&results->arena, "%s", text) : NULL;
    free(text);
    return kept;
}

/* Locks that are equally tight hide each other: removing any one of them gains nothing. */
static bool conclude_without_limit(Adviser *adviser, Results *results, const char **conclusion) {
    size_t first = adviser->outcomes.count;
    bool has_several =
        (first > 0 || adviser->needed_lock) && trial_at(adviser, 0)->run.lock_count > 1;
    if (has_several && !(try_change(adviser, 0, NULL, (Change){.type = CHANGE_REMOVE}) &&
                         measure(adviser, first, 0)))
        return false;
    if (first < adviser->outcomes.count &&
        advice_is_worthwhile(&adviser->outcomes.items[first].advice))
        return conclude_with_joint_limit(adviser, adviser->outcomes.items[first].advice.gain,
                                         &results->arena, conclusion);
    adviser->outcomes.count = first;
    return true;
}

/* Each acquisition counts for a step, so that very many short holds are not overlooked. */
static double use_of(const NamedCounters *site) {
    Counters counters = site->counters;
    return counters.wait_total + counters.hold_total + (double)counters.acquisitions;
}

static const char *busiest_site(const Run *run, const char *name) {
    const LockResult *lock = run_find_lock(run, name);
    const NamedCounters *busiest = NULL;
    for (size_t i = 0; lock && i < lock->site_count; i++)
        busiest = !busiest || use_of(&lock->sites[i]) > use_of(busiest) ? &lock->sites[i] : busiest;
    return busiest && strcmp(busiest->name, UNKNOWN_ROUTINE) != 0 ? busiest->name : NULL;
}

static bool list_changes(Adviser *adviser, Results *results) {
    for (size_t i = 0; i < adviser->outcomes.count; i++) {
        Advice advice = adviser->outcomes.items[i].advice;
        advice.place = busiest_site(&trial_at(adviser, 0)->run, advice.lock);
        if (!ARRAY_PUSH(adviser->list, advice))
            return false;
    }
    return rank_changes(adviser->list, adviser->effort.keeps_failures, results) &&
           (results->run_count == 0 || reconcile_limit(results));
}

/* The best change to the work, if it beats every change to a lock. */
static const char *lead_of(Results *results) {
    const Advice *best = results->advice;
    return results->advice_count == 0 || advice_is_for_row(best)
               ? ""
               : arena_format(&results->arena, " %s: that gives %.2f times the throughput.",
                              best->action, best->gain);
}

static bool collect(Adviser *adviser, const char *conclusion, Results *results) {
    uint32_t cpus = adviser->trials.base.cpus;
    if (!list_changes(adviser, results))
        return false;
    conclusion =
        conclusion ? conclusion : describe_other_limit(&trial_at(adviser, 0)->run, results);
    const char *lead = lead_of(results);
    results->conclusion = conclusion && lead ? arena_format(&results->arena, "On %u CPU%s, %s%s",
                                                            cpus, plural(cpus), conclusion, lead)
                                             : NULL;
    if (!results->conclusion ||
        (adviser->needed_lock &&
         !results_warn(results,
                       "Without %s the workload deadlocks, so there is no upper bound for it.",
                       adviser->needed_lock)))
        return false;
    if (results->run_count > 0)
        return true;
    results->runs[results->run_count++] = adviser->trials.items.items[0].run;
    adviser->trials.items.items[0].run = (Run){0};
    return results_conclude(results);
}

static bool search(Adviser *adviser, Results *results) {
    Trials *trials = &adviser->trials;
    if (!trials_add_base(trials, results) || !screen(adviser, 0, adviser->effort.suspects) ||
        !try_remedies(adviser))
        return false;
    if (results->run_count == 0 && !results_add_notes_of(results, trials->scenario))
        return FAIL_NO_MEMORY(trials->error);
    bool has_limit = false;
    for (size_t i = 0; i < adviser->outcomes.count; i++)
        has_limit |= advice_is_worthwhile(&adviser->outcomes.items[i].advice);
    const char *conclusion = NULL; /* unless a lock is worth changing */
    return (has_limit ? conclude_with_limit : conclude_without_limit)(adviser, results,
                                                                      &conclusion) &&
           try_changes_to_work(trials, &adviser->list, results) &&
           (collect(adviser, conclusion, results) || FAIL_NO_MEMORY(trials->error));
}

bool advise(const Scenario *scenario, SweepOptions options, AdviceDepth depth, Results *results,
            Error *error) {
    Adviser adviser = {.effort =
                           depth == ADVICE_QUICK ? (Effort){3, 1, false} : (Effort){16, 4, true}};
    bool is_done = trials_init(&adviser.trials, scenario, options, &results->arena, error) &&
                   search(&adviser, results);
    trials_free(&adviser.trials);
    free(adviser.outcomes.items);
    free(adviser.list.items);
    return is_done;
}
