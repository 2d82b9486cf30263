/* smpsim compare */
#include "analysis/compare.h"

#include <string.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/inputs.h"

static bool are_distinct(const char *const *labels, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < i; k++)
            if (strcmp(labels[i], labels[k]) == 0)
                return false;
    return true;
}

/* The files' names; if those clash, their paths; and if those do, their places too. */
static const char **label_inputs(const Texts *paths, Arena *arena) {
    const char **labels = ARENA_NEW(arena, const char *, paths->count);
    for (int form = 0; labels && form < 3; form++) {
        for (size_t i = 0; i < paths->count; i++) {
            const char *path = paths->items[i];
            const char *name = name_from_path(arena, path, "results");
            path = name_problem(path, strlen(path)) ? name : path;
            labels[i] = !name || form == 0 ? name
                        : form == 1        ? path
                                           : arena_format(arena, "%s (%zu)", name, i + 1);
            if (!labels[i])
                return NULL;
        }
        if (are_distinct(labels, paths->count))
            break;
    }
    return labels;
}

static bool combine(const Options *options, Results *inputs, Results *results, Error *error) {
    for (size_t i = 0; i < options->inputs.count; i++)
        if (inputs[i].shard.count > 0)
            return FAIL(
                error, ERROR_INPUT,
                "%s: shard: this is one shard of a sweep; join them with smpsim merge first",
                options->inputs.items[i]);
    const char **labels = label_inputs(&options->inputs, &inputs[0].arena);
    return (labels && compare(inputs, labels, options->inputs.count, results)) ||
           FAIL_NO_MEMORY(error);
}

static bool run(const Options *options, int *status, Error *error) {
    (void)status;
    if (options->inputs.count < 2)
        return FAIL(error, ERROR_INPUT, "smpsim compare: name two or more files of results");
    return combine_inputs(options, combine, error);
}

const Command COMPARE_COMMAND = {
    "compare",
    FOR_COMPARE,
    false,
    run,
    .help = "Usage: smpsim compare RESULTS RESULTS... [OPTION]...\n"
            "\n"
            "Sets results side by side, per lock and per transaction, with ratios to the\n"
            "first that has the same CPU count. Locks are matched by name. Each file is JSON\n"
            "from any command, lock_stat, perf lock contention or mutrace.\n",
    .examples = "Examples:\n"
                "  smpsim compare before.json after.json\n"
                "  smpsim compare measured.json simulated.json theory.json -o all.html\n"};
