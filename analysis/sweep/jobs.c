/* Hands replications to host threads. Each experiment's replications are added up in order, and it
 * is given more only when all that it had are in, so nothing depends on the threads' timing. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/sweep/replications.h"
#include "analysis/sweep/sweep.h"
#include "base/number_map.h"
#include "cpu/simulate.h"

#define NO_TURN UINT64_MAX

/* A replication that has finished before an earlier one. */
typedef struct Finished {
    struct Finished *next;
    uint32_t replication;
    Run run;
} Finished;

typedef struct {
    uint32_t started, wanted;
    bool is_complete, has_failed;
    Finished *waiting; /* in order */
} Progress;

typedef struct Pool Pool;

typedef struct {
    Pool *pool;
    pthread_t thread;
    uint64_t turn; /* the experiment's number in the high half, the replication's in the low */
    atomic_bool cancel;
} Job;

struct Pool {
    const Experiment *experiments;
    size_t count;
    const char *file;
    SweepOptions options;
    Job *jobs;

    pthread_mutex_t mutex; /* guards the rest, and each job's turn */
    pthread_cond_t has_changed;
    Run *runs;
    Progress *progress;
    size_t first_open; /* no earlier experiment has a replication to start */
    size_t running, done, total;
    uint64_t failed_turn;
    Error *error;
};

static void drop_first_waiting(Progress *progress) {
    Finished *first = progress->waiting;
    progress->waiting = first->next;
    run_free(&first->run);
    free(first);
}

static void extend_or_complete(Pool *pool, size_t index) {
    Progress *progress = &pool->progress[index];
    uint32_t wanted = replications_wanted(&pool->experiments[index].run, &pool->runs[index]);
    pool->total += wanted - progress->wanted;
    progress->is_complete = wanted == progress->wanted;
    progress->wanted = wanted;
    if (progress->is_complete)
        replications_conclude(&pool->experiments[index], &pool->runs[index]);
    else if (index < pool->first_open)
        pool->first_open = index;
}

static bool hand_in(Pool *pool, size_t index, Finished *finished) {
    Progress *progress = &pool->progress[index];
    Run *sum = &pool->runs[index];
    Finished **place = &progress->waiting;
    while (*place && (*place)->replication < finished->replication)
        place = &(*place)->next;
    finished->next = *place;
    *place = finished;
    while (progress->waiting && progress->waiting->replication == sum->replications) {
        bool is_added = run_absorb(sum, &progress->waiting->run);
        drop_first_waiting(progress);
        if (!is_added)
            return false;
    }
    if (sum->replications == progress->wanted)
        extend_or_complete(pool, index);
    return true;
}

/* Earlier replications run on, since one of them may fail too, and the earliest failure counts. */
static void note_failure(Pool *pool, uint64_t turn, const Error *error) {
    const Experiment *experiment = &pool->experiments[turn >> 32];
    pool->progress[turn >> 32].has_failed = true;
    if (turn > pool->failed_turn || sweep_is_interrupted(pool->options) ||
        (pool->options.skips_failures && error->kind != ERROR_SYSTEM))
        return;
    pool->failed_turn = turn;
    for (uint32_t i = 0; i < pool->options.jobs; i++)
        if (pool->jobs[i].turn > turn)
            atomic_store(&pool->jobs[i].cancel, true);
    error_set(pool->error, error->kind, "%s: %s\n  (on %u CPU%s", pool->file, error->message,
              experiment->cpus, experiment->cpus == 1 ? "" : "s");
    if (strcmp(experiment->variant, "base") != 0)
        error_append(pool->error, ", in variant \"%s\"", experiment->variant);
    error_append(pool->error, ")");
}

static uint64_t take_turn(Pool *pool) {
    for (; pool->first_open < pool->count && !sweep_is_interrupted(pool->options);
         pool->first_open++) {
        Progress *progress = &pool->progress[pool->first_open];
        uint64_t turn = key_of_pair((uint32_t)pool->first_open, progress->started);
        if (turn > pool->failed_turn)
            break;
        if (progress->started < progress->wanted && !progress->has_failed) {
            progress->started++;
            return turn;
        }
    }
    return NO_TURN;
}

/* The mutex is held on entry and on return. */
static void run_turn(Job *job) {
    Pool *pool = job->pool;
    size_t index = job->turn >> 32;
    SimulationOptions options = {(uint32_t)job->turn, .cancel = &job->cancel,
                                 .interrupt = pool->options.interrupt};
    atomic_store(&job->cancel, false);
    pool->running++;
    pthread_mutex_unlock(&pool->mutex);

    Error error;
    Finished *finished = malloc(sizeof *finished);
    if (finished)
        *finished = (Finished){.replication = options.replication};
    bool has_run = finished ? simulate(&pool->experiments[index], options, &finished->run, &error)
                            : FAIL_NO_MEMORY(&error);

    pthread_mutex_lock(&pool->mutex);
    pool->running--;
    if (!has_run)
        free(finished);
    if (!has_run || !(hand_in(pool, index, finished) || FAIL_NO_MEMORY(&error)))
        note_failure(pool, job->turn, &error);
    else if (pool->options.on_progress)
        pool->options.on_progress(++pool->done, pool->total);
    pthread_cond_broadcast(&pool->has_changed);
}

static void *run_job(void *argument) {
    Job *job = argument;
    Pool *pool = job->pool;
    pthread_mutex_lock(&pool->mutex);
    while ((job->turn = take_turn(pool)) != NO_TURN || pool->running > 0) {
        if (job->turn != NO_TURN)
            run_turn(job);
        else
            pthread_cond_wait(&pool->has_changed, &pool->mutex);
    }
    pthread_mutex_unlock(&pool->mutex);
    return NULL;
}

/* The caller is the first job. If the host refuses more threads, fewer do the same work. */
static void run_jobs(Pool *pool) {
    size_t useful = pool->total;
    pool->jobs[0].pool = pool;
    for (uint32_t i = 1; i < pool->options.jobs; i++)
        pool->jobs[i].pool = pool;
    uint32_t running = 1;
    while (running < pool->options.jobs && running < useful &&
           pthread_create(&pool->jobs[running].thread, NULL, run_job, &pool->jobs[running]) == 0)
        running++;
    run_job(&pool->jobs[0]);
    while (--running > 0)
        pthread_join(pool->jobs[running].thread, NULL);
}

static bool is_selected(const Pool *pool, size_t index) {
    SweepOptions options = pool->options;
    if (options.is_chosen)
        return options.is_chosen[index] && pool->runs[index].replications == 0;
    return options.shard_count == 0 || index % options.shard_count == options.shard - 1;
}

static void run_all(Pool *pool) {
    for (size_t i = 0; i < pool->count; i++)
        if (is_selected(pool, i))
            pool->total += pool->progress[i].wanted =
                replications_at_first(&pool->experiments[i].run);
    run_jobs(pool);
    for (size_t i = 0; i < pool->count; i++) {
        while (pool->progress[i].waiting)
            drop_first_waiting(&pool->progress[i]);
        if (pool->progress[i].wanted > 0 && !pool->progress[i].is_complete)
            run_free(&pool->runs[i]);
    }
}

bool sweep_experiments(const Experiment *experiments, size_t count, const char *file,
                       SweepOptions options, Run *runs, Error *error) {
    Pool pool = {experiments,
                 count,
                 file,
                 options,
                 .jobs = calloc(options.jobs, sizeof(Job)),
                 .mutex = PTHREAD_MUTEX_INITIALIZER,
                 .has_changed = PTHREAD_COND_INITIALIZER,
                 .runs = runs,
                 .progress = calloc(count + 1, sizeof(Progress)),
                 .failed_turn = NO_TURN,
                 .error = error};
    bool is_ready = (pool.jobs && pool.progress) || FAIL_NO_MEMORY(error);
    if (is_ready)
        run_all(&pool);
    free(pool.jobs);
    free(pool.progress);
    return is_ready && pool.failed_turn == NO_TURN;
}
