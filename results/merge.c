#include "results/merge.h"

#include <stdlib.h>
#include <string.h>

#include "results/conclusion.h"

static const char *difference(const Results *a, const Results *b) {
    if (a->shard.count != b->shard.count)
        return "is split into another number of shards";
    if (a->version && b->version && strcmp(a->version, b->version) != 0)
        return "was made by another version of smpsim";
    if (a->seed != b->seed)
        return "has another seed";
    bool is_same =
        a->shard.fingerprint == b->shard.fingerprint && a->shard.sweep_runs == b->shard.sweep_runs;
    return is_same ? NULL : "has another scenario, trace, machine, setting or list of CPUs";
}

static bool check_shard(const Results *shards, const char *const *paths, size_t i, Error *error) {
    Shard shard = shards[i].shard;
    if (shard.count == 0)
        return FAIL(error, ERROR_INPUT,
                    "%s: shard: these results are not a shard; to set whole "
                    "results side by side, use smpsim compare",
                    paths[i]);
    const char *mismatch = difference(&shards[i], &shards[0]);
    if (mismatch)
        return FAIL(error, ERROR_INPUT, "%s: shard: it does not match %s: its sweep %s", paths[i],
                    paths[0], mismatch);
    if (shards[i].run_count != shard_run_count(shard))
        return FAIL(error, ERROR_INPUT,
                    "%s: runs: shard %u/%u is partial, with %zu of its %zu runs; run it again",
                    paths[i], shard.index, shard.count, shards[i].run_count,
                    shard_run_count(shard));
    return true;
}

static bool check_none_missing(const char *const *holders, uint32_t count, const char *path,
                               Error *error) {
    enum { MOST_NAMED = 20 };
    uint32_t missing = 0;
    error_set(error, ERROR_INPUT, "%s: shard: its sweep is missing shard", path);
    for (uint32_t i = 0; i < count; i++)
        if (!holders[i] && missing++ < MOST_NAMED)
            error_append(error, "%s %u/%u", missing > 1 ? "," : "", i + 1, count);
    if (missing > MOST_NAMED)
        error_append(error, " and %u more", missing - MOST_NAMED);
    return missing == 0;
}

static bool check_set(const Results *shards, const char *const *paths, size_t count, Arena *arena,
                      Error *error) {
    const char **holders = ARENA_NEW(arena, const char *, shards[0].shard.count);
    if (!holders)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        Shard shard = shards[i].shard;
        if (!check_shard(shards, paths, i, error))
            return false;
        if (holders[shard.index - 1])
            return FAIL(error, ERROR_INPUT, "%s: shard: %u/%u is repeated: it is in %s too",
                        paths[i], shard.index, shard.count, holders[shard.index - 1]);
        holders[shard.index - 1] = paths[i];
    }
    return check_none_missing(holders, shards[0].shard.count, paths[0], error);
}

bool merge_shards(Results *shards, const char *const *paths, size_t count, Results *results,
                  Error *error) {
    const Results *first = &shards[0];
    *results = (Results){
        first->source,      first->name,       first->machine,
        first->version,     first->confidence, first->transaction,
        first->command,     first->range,      .is_machine_changed = first->is_machine_changed,
        .seed = first->seed};
    if (!check_set(shards, paths, count, &results->arena, error))
        return false;
    results->runs = calloc(first->shard.sweep_runs, sizeof(Run));
    if (!results->runs)
        return FAIL_NO_MEMORY(error);
    results->run_count = first->shard.sweep_runs;
    for (Results *part = shards; part < shards + count; part++) {
        for (size_t i = 0; i < part->run_count; i++)
            results->runs[i * count + part->shard.index - 1] = part->runs[i];
        part->run_count = 0;
    }
    for (size_t i = 0; i < first->note_count; i++)
        if (!results_add_note(results, first->notes[i]))
            return FAIL_NO_MEMORY(error);
    return results_conclude(results) || FAIL_NO_MEMORY(error);
}
