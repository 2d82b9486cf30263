#include "analysis/sweep.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/statistics.h"
#include "cpu/simulate.h"
#include "sim/limits.h"

typedef struct Sweep Sweep;

/* One host thread. It takes replications in order, and adds each to the results in that order. */
typedef struct {
    Sweep *sweep;
    pthread_t thread;
    size_t turn;
    atomic_bool cancel;
} Job;

/* A replication that has finished before an earlier one. */
typedef struct Finished {
    struct Finished *next;
    size_t turn;
    const Experiment *experiment;
    Run run;
} Finished;

struct Sweep {
    const Scenario *scenario;
    SweepOptions options;
    Results *results;
    Error *error;
    Job *jobs;

    pthread_mutex_t mutex; /* guards the rest, with the results, the error and each job's turn */
    size_t next_experiment;
    uint32_t next_replication;
    size_t started, done, added, total;
    size_t failed_turn;
    Finished *waiting; /* in order of turn */
    double transactions[MAX_REPLICATIONS],
        seconds[MAX_REPLICATIONS]; /* of the run being added to */
};

static bool add_replication(Sweep *sweep, Finished *finished) {
    const Experiment *experiment = finished->experiment;
    Run *sum = &sweep->results->runs[experiment - sweep->scenario->experiments.items];
    Run *run = &finished->run;
    sweep->transactions[sum->replications] = (double)run->transactions;
    sweep->seconds[sum->replications] = run->elapsed * run->step_ns / 1e9;
    if (sum->replications == 0) {
        *sum = *run;
        *run = (Run){0};
    } else if (!run_absorb(sum, run)) {
        return false;
    }
    if (sum->replications == experiment->run.replications) {
        sum->throughput = run_transactions_per_second(sum);
        sum->throughput_ci95 = ratio_ci95(sweep->transactions, sweep->seconds, sum->replications);
        run_sort(sum);
    }
    return true;
}

static void drop_first_waiting(Sweep *sweep) {
    Finished *first = sweep->waiting;
    sweep->waiting = first->next;
    run_free(&first->run);
    free(first);
}

static bool hand_in(Sweep *sweep, Finished *finished) {
    Finished **place = &sweep->waiting;
    while (*place && (*place)->turn < finished->turn)
        place = &(*place)->next;
    finished->next = *place;
    *place = finished;
    for (; sweep->waiting && sweep->waiting->turn == sweep->added; sweep->added++) {
        bool is_added = add_replication(sweep, sweep->waiting);
        drop_first_waiting(sweep);
        if (!is_added)
            return false;
    }
    return true;
}

/* Earlier replications run on, since one of them may fail too, and the earliest failure counts. */
static void note_failure(Sweep *sweep, size_t turn, const Experiment *experiment, Error *error) {
    if (turn > sweep->failed_turn)
        return;
    sweep->failed_turn = turn;
    for (uint32_t i = 0; i < sweep->options.jobs; i++)
        if (sweep->jobs[i].turn > turn)
            atomic_store(&sweep->jobs[i].cancel, true);
    error_set(sweep->error, error->kind, "%s: %s\n  (on %u CPU%s", sweep->scenario->file,
              error->message, experiment->cpus, experiment->cpus == 1 ? "" : "s");
    if (strcmp(experiment->variant, "base") != 0)
        error_append(sweep->error, ", in variant \"%s\"", experiment->variant);
    error_append(sweep->error, ")");
}

/* The mutex is held on entry and on return. */
static void run_next_replication(Job *job) {
    Sweep *sweep = job->sweep;
    const Experiment *experiment = &sweep->scenario->experiments.items[sweep->next_experiment];
    SimulationOptions options = {.replication = sweep->next_replication, .cancel = &job->cancel};
    size_t turn = job->turn = sweep->started++;
    if (++sweep->next_replication == experiment->run.replications) {
        sweep->next_experiment++;
        sweep->next_replication = 0;
    }
    pthread_mutex_unlock(&sweep->mutex);

    Error error;
    Finished *finished = malloc(sizeof *finished);
    if (finished)
        *finished = (Finished){.turn = turn, .experiment = experiment};
    bool has_run =
        finished ? simulate(experiment, options, &finished->run, &error) : FAIL_NO_MEMORY(&error);

    pthread_mutex_lock(&sweep->mutex);
    if (!has_run)
        free(finished);
    if (!has_run || !(hand_in(sweep, finished) || FAIL_NO_MEMORY(&error)))
        note_failure(sweep, turn, experiment, &error);
    else if (sweep->options.on_progress)
        sweep->options.on_progress(++sweep->done, sweep->total);
}

static void *run_job(void *argument) {
    Job *job = argument;
    Sweep *sweep = job->sweep;
    pthread_mutex_lock(&sweep->mutex);
    while (sweep->started < sweep->total && sweep->failed_turn == SIZE_MAX)
        run_next_replication(job);
    pthread_mutex_unlock(&sweep->mutex);
    return NULL;
}

/* The caller is the first job. If the host refuses more threads, fewer do the same work. */
static void run_jobs(Sweep *sweep) {
    for (uint32_t i = 0; i < sweep->options.jobs; i++)
        sweep->jobs[i].sweep = sweep;
    uint32_t running = 1;
    while (running < sweep->options.jobs && running < sweep->total &&
           pthread_create(&sweep->jobs[running].thread, NULL, run_job, &sweep->jobs[running]) == 0)
        running++;
    run_job(&sweep->jobs[0]);
    while (--running > 0)
        pthread_join(sweep->jobs[running].thread, NULL);
    while (sweep->waiting)
        drop_first_waiting(sweep);
}

static bool fill_runs(const Scenario *scenario, SweepOptions options, Results *results,
                      Error *error) {
    Sweep *sweep = calloc(1, sizeof *sweep);
    Job *jobs = calloc(options.jobs, sizeof *jobs);
    bool is_filled = (sweep && jobs) || FAIL_NO_MEMORY(error);
    if (is_filled) {
        *sweep = (Sweep){scenario,
                         options,
                         results,
                         error,
                         jobs,
                         PTHREAD_MUTEX_INITIALIZER,
                         .failed_turn = SIZE_MAX};
        for (size_t i = 0; i < scenario->experiments.count; i++)
            sweep->total += scenario->experiments.items[i].run.replications;
        run_jobs(sweep);
        is_filled = sweep->failed_turn == SIZE_MAX;
    }
    free(jobs);
    free(sweep);
    return is_filled;
}

static bool add_notes(const Scenario *scenario, Results *results) {
    results->notes = ARENA_NEW(&results->arena, Note, scenario->notes.count + 1);
    if (!results->notes)
        return false;
    for (size_t i = 0; i < scenario->notes.count; i++)
        results->notes[results->note_count++] = scenario->notes.items[i];
    const Run *first = NULL;
    size_t count = 0;
    for (const Run *run = results->runs; run < results->runs + results->run_count; run++)
        if (run->has_stragglers && count++ == 0)
            first = run;
    if (!first)
        return true;
    const char *text = arena_format(
        &results->arena,
        "In %zu of %zu runs, first in %s on %u CPU%s, threads finished hardly any transactions or "
        "were left in long waits. Either they starve, or the run is too short to trust: raise "
        "run.transactions.",
        count, results->run_count, first->variant, first->cpus, first->cpus == 1 ? "" : "s");
    results->notes[results->note_count++] = (Note){text, .is_warning = true};
    return text != NULL;
}

bool sweep_run(const Scenario *scenario, SweepOptions options, Results *results, Error *error) {
    const Experiment *first = &scenario->experiments.items[0];
    *results = (Results){
        .source = "simulation",
        .name = scenario->name,
        .machine = first->model->machine.name,
        .is_machine_changed = first->model->machine.is_changed,
        .seed = first->run.seed,
        .runs = calloc(scenario->experiments.count, sizeof(Run)),
    };
    if (!results->runs)
        return FAIL_NO_MEMORY(error);
    results->run_count = scenario->experiments.count;
    if (!fill_runs(scenario, options, results, error) ||
        !(add_notes(scenario, results) || FAIL_NO_MEMORY(error))) {
        results_free(results);
        return false;
    }
    for (size_t i = 0; i < results->run_count; i++)
        results->runs[i].speedup = results->runs[i].throughput / results->runs[0].throughput;
    return true;
}
