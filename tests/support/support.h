/* What the suites share. Each test runs in its own process, in a new empty folder. */
#pragma once

#include <check.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "results/results.h"
#include "script/script.h"

/* Adds a test to the suite that is being built. A looped one gets `_i` from 0 to count - 1. */
#define ADD_TEST(test) tcase_add_test(tests, test)
#define ADD_LOOP(test, count) tcase_add_loop_test(tests, test, 0, (int)(count))

#ifdef HAVE_LIBDW
#define HAS_NAMES true
#else
#define HAS_NAMES false
#endif

#define ASSERT_NEAR(actual, expected, share)                                                       \
    ck_assert_double_eq_tol(actual, expected, fabs((double)(expected) * (share)) + 1e-9)
#define ASSERT_CONTAINS(text, part)                                                                \
    ck_assert_msg(contains(text, part), "\"%s\" is not in: %.1500s", part, text)

/* Starts a scenario that runs for one transaction, or to the end of a trace. */
#define ONCE "run = { transactions = 1, warmup = 0, replications = 1 }, "

/* The text may be NULL. */
static inline bool contains(const char *text, const char *part) {
    return text && strstr(text, part);
}

void support_setup(void);
void support_teardown(void);

/* These texts last until the test ends. */
const char *format(const char *pattern, ...) PRINTF_LIKE(1);
const char *source_path(const char *relative);
const char *read_file(const char *path);

void write_file(const char *path, const char *text);
void write_bytes(const char *path, const void *bytes, size_t length);

typedef struct {
    Scenario scenario;
    Results results;
    Error error;
} Outcome;

/* Loads a scenario or a trace and, if `jobs` is not 0, runs it. It lasts until the test ends. */
const Outcome *attempt(ScenarioRequest request, uint32_t jobs);

/* Runs a whole Lua file, as "s.lua". */
const Outcome *attempt_lua(const char *source);

/* Runs the scenario `return { KEYS }`, which must succeed. */
const Results *sweep(const char *keys);

/* Its first run. */
const Run *run_of(const char *keys);

/* Writes a text trace, after its header, to "t.trace". */
void write_trace(const char *body);

/* NULL if the run has no such lock. */
const LockResult *find_lock(const Run *run, const char *name);
const LockResult *lock_of(const Run *run, const char *name);
double per_transaction(const Run *run, double total);
const Run *run_named(const Results *results, const char *variant, uint32_t cpus);

/* Per transaction. */
double wait_of(const Run *run, const char *lock);

typedef struct {
    int status;
    const char *out, *err;
} Shell;

/* Runs a shell command, in which `smpsim` is the program under test. */
Shell shell(const char *command);
Shell expect(int status, const char *command);

/* For tests of what is optional: a helper of smpsim's that was built, and a program on the PATH.
 * With SMPSIM_TEST_EVERYTHING set, each counts as there, so that its tests fail if it is not. */
bool has_part(const char *name);
bool has_program(const char *name);

/* Runs smpsim with these arguments, which must succeed, and reads its JSON back. */
const Results *results_of(const char *arguments);

/* A release may add fields, but everything that an earlier one wrote must still be there. */
void assert_json_includes(json_t *actual, json_t *expected, const char *path);
