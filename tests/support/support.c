#include "tests/support/support.h"

#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/sweep/sweep.h"
#include "base/text.h"
#include "capture/launch/executable.h"
#include "results/formats/load.h"

static Arena arena;
static ARRAY(void *) outcomes;
static const char *folder;

const char *format(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    const char *text = arena_format_list(&arena, pattern, arguments);
    va_end(arguments);
    ck_assert_ptr_nonnull(text);
    return text;
}

static const char *environment(const char *name) {
    const char *value = getenv(name);
    ck_assert_msg(value, "%s is not set; run the tests with make check", name);
    return value;
}

const char *source_path(const char *relative) {
    return format("%s/%s", environment("SMPSIM_SOURCE"), relative);
}

void support_setup(void) {
    char *path = arena_format(&arena, "%s/smpsim-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    folder = mkdtemp(path);
    ck_assert(folder && chdir(folder) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

void support_teardown(void) {
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    for (size_t i = 0; i < outcomes.count; i++) {
        Outcome *outcome = outcomes.items[i];
        results_free(&outcome->results);
        scenario_free(&outcome->scenario);
    }
    free(outcomes.items);
    memset(&outcomes, 0, sizeof outcomes);
    arena_free(&arena);
}

void write_bytes(const char *path, const void *bytes, size_t length) {
    FILE *file = fopen(path, "wb");
    ck_assert(file && fwrite(bytes, 1, length, file) == length && fclose(file) == 0);
}

void write_file(const char *path, const char *text) {
    write_bytes(path, text, strlen(text));
}

const char *read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    ck_assert_msg(file && fseek(file, 0, SEEK_END) == 0, "cannot read %s", path);
    size_t length = (size_t)ftell(file);
    rewind(file);
    char *text = ARENA_NEW(&arena, char, length + 1);
    ck_assert(fread(text, 1, length, file) == length && fclose(file) == 0);
    return text;
}

void write_trace(const char *body) {
    write_file("t.trace", format("smpsim-trace 1\n%s", body));
}

const Outcome *attempt(ScenarioRequest request, uint32_t jobs) {
    Outcome *outcome = ARENA_NEW(&arena, Outcome, 1);
    ck_assert(outcome && ARRAY_PUSH(outcomes, outcome));
    if (scenario_load(&request, &outcome->scenario, &outcome->error) && jobs > 0)
        sweep_run(&outcome->scenario, (SweepOptions){.jobs = jobs}, &outcome->results,
                  &outcome->error);
    return outcome;
}

const Outcome *attempt_lua(const char *source) {
    write_file("s.lua", source);
    return attempt((ScenarioRequest){.path = "s.lua"}, 2);
}

const Results *sweep(const char *keys) {
    const Outcome *outcome = attempt_lua(format("return { %s }", keys));
    ck_assert_msg(outcome->error.kind == ERROR_NONE, "%.1500s\nin: %.1500s", outcome->error.message,
                  keys);
    return &outcome->results;
}

const Run *run_of(const char *keys) {
    return &sweep(keys)->runs[0];
}

const LockResult *find_lock(const Run *run, const char *name) {
    for (size_t i = 0; i < run->lock_count; i++)
        if (strcmp(run->locks[i].name, name) == 0)
            return &run->locks[i];
    return NULL;
}

const LockResult *lock_of(const Run *run, const char *name) {
    const LockResult *lock = find_lock(run, name);
    ck_assert_msg(lock, "there is no lock \"%s\"", name);
    return lock;
}

double per_transaction(const Run *run, double total) {
    return total / (double)run->transactions;
}

Shell shell(const char *command) {
    environment("SMPSIM");
    int status =
        system(format("smpsim() { \"$SMPSIM\" \"$@\"; }\n(%s) >.out 2>.err </dev/null", command));
    ck_assert(WIFEXITED(status));
    return (Shell){WEXITSTATUS(status), read_file(".out"), read_file(".err")};
}

Shell expect(int status, const char *command) {
    Shell result = shell(command);
    ck_assert_msg(result.status == status, "status %d from %s: %.1500s", result.status, command,
                  result.err);
    return result;
}

bool has_part(const char *name) {
    const char *smpsim = getenv("SMPSIM") ?: "";
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s", (int)(file_name_of(smpsim) - smpsim), smpsim, name);
    return access(path, F_OK) == 0 || getenv("SMPSIM_TEST_EVERYTHING");
}

bool has_program(const char *name) {
    char path[PATH_MAX];
    return locate_command(name, path, sizeof path) || getenv("SMPSIM_TEST_EVERYTHING");
}

void assert_json_includes(json_t *actual, json_t *expected, const char *path) {
    ck_assert_msg(actual, "%s is missing", path);
    const char *key;
    json_t *member;
    json_object_foreach(expected, key, member) {
        if (strcmp(key, "smpsim_version") != 0 && strcmp(key, "notes") != 0)
            assert_json_includes(json_object_get(actual, key), member, format("%s.%s", path, key));
    }
    for (size_t i = 0; i < json_array_size(expected); i++)
        assert_json_includes(json_array_get(actual, i), json_array_get(expected, i),
                             format("%s[%zu]", path, i));
    if (!json_is_object(expected) && !json_is_array(expected))
        ck_assert_msg(json_equal(actual, expected), "%s has changed", path);
}

const Results *results_of(const char *arguments) {
    Outcome *outcome = ARENA_NEW(&arena, Outcome, 1);
    ck_assert(outcome && ARRAY_PUSH(outcomes, outcome));
    expect(0, format("smpsim %s -o .results.json", arguments));
    ck_assert_msg(results_load(".results.json", &outcome->results, &outcome->error), "%.1500s",
                  outcome->error.message);
    return &outcome->results;
}

const Run *run_named(const Results *results, const char *variant, uint32_t cpus) {
    for (const Run *run = results->runs; run < results->runs + results->run_count; run++)
        if (strcmp(run->variant, variant) == 0 && run->cpus == cpus)
            return run;
    ck_abort_msg("there is no run of %s on %u CPUs", variant, cpus);
    return NULL;
}

double wait_of(const Run *run, const char *lock) {
    return per_transaction(run, lock_of(run, lock)->counters.wait_total);
}
