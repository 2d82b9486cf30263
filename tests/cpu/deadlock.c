/* A run that cannot finish says why. */
#include "base/limits.h"
#include "tests/support/support.h"

typedef struct {
    const char *input, *start, *part;
} BadInput;

static void assert_refused(const Outcome *outcome, ErrorKind kind, const BadInput *bad) {
    const char *message = outcome->error.message;
    ck_assert_msg(outcome->error.kind == kind &&
                      strncmp(message, bad->start, strlen(bad->start)) == 0,
                  "got status %d and: %.1500s", outcome->error.kind, message);
    ASSERT_CONTAINS(message, bad->part);
}

#define CROSSED                                                                                    \
    "{ name = 'ab', threads = 1, transaction = hold('a', { work(9), hold('b', 1) }) },"            \
    "{ name = 'ba', threads = 1, transaction = hold('b', { work(9), hold('a', 1) }) }"
#define CYCLE "thread \"ab 1\" holds \"a\" and waits for \"b\", held by thread \"ba 1\""

static const BadInput DEADLOCKS[] = {
    {"cpus = 2, workload = {" CROSSED "}", "s.lua: deadlock: at step 9, ", CYCLE},
    {"cpus = 2, locks = { ['*'] = { kind = 'suspend' } }, workload = {" CROSSED "}",
     "s.lua: deadlock", CYCLE},
    /* Time slices go on for ever. */
    {"cpus = 1, scheduler = { quantum = 5 }, workload = {" CROSSED "}", "s.lua: deadlock", CYCLE},
    /* Another thread finishes the run. */
    {"cpus = 3, workload = {" CROSSED ", { threads = 1, transaction = work(5) } }",
     "s.lua: deadlock", CYCLE},
    {"cpus = 1, workload = { transaction = { work(1), wait('e') } }", "s.lua: deadlock",
     "waits for a post to \"e\""},
    {"cpus = 2, workload = { transaction = barrier('b', 3) }", "s.lua: deadlock", "barrier \"b\""},
    /* Spinners take turns behind a holder that never wakes. */
    {"cpus = 1, workload = { threads = 3, transaction = hold('l', wait('e')) }", "s.lua: deadlock",
     "holds \"l\" and waits for a post"},
    {"cpus = 1, scheduler = { dispatch = hold('runq', 1) },"
     "workload = { transaction = hold('runq', sleep(5)) }",
     "s.lua: deadlock", "the dispatch path on CPU 0 waits for \"runq\""},
    {"cpus = 1, locks = { l = { preempt = false } },"
     "workload = { threads = 2, transaction = hold('l', iowait(5)) }",
     "s.lua: deadlock", "waits for a CPU"},
};

START_TEST(a_deadlock_says_who_waits_for_what) {
    assert_refused(attempt_lua(format("return { %s }", DEADLOCKS[_i].input)), ERROR_DEADLOCK,
                   &DEADLOCKS[_i]);
}
END_TEST

START_TEST(the_first_failure_is_reported_whatever_the_jobs) {
    write_file("s.lua", "return { workload = {" CROSSED "} }");
    const char *alone = attempt((ScenarioRequest){.path = "s.lua"}, 1)->error.message;
    ASSERT_CONTAINS(alone, "deadlock");
    ck_assert_str_eq(attempt((ScenarioRequest){.path = "s.lua"}, 16)->error.message, alone);
}
END_TEST

/* The spinner takes over the sleeper's CPU, where the sleep ends at 1,000. The other CPU is free by
 * then. */
START_TEST(a_spinner_that_defers_preemption_lets_the_holder_wake) {
    write_file("t", "smpsim-trace 3\nunit ns\nlock outer suspend\nunpreempted outer\n"
                    "thread sleeper\nacquire inner\npost go\nsleep 1000\nrelease inner\n"
                    "thread other\nwork 500\n"
                    "thread spinner\nwait go\nacquire outer\nacquire inner\nwork 100\nrelease "
                    "inner\nrelease outer\n");
    ck_assert_double_eq(results_of("t --cpus 2 --machine ideal")->runs->elapsed, 1100);
}
END_TEST

void add_deadlock_tests(TCase *tests) {
    ADD_TEST(a_spinner_that_defers_preemption_lets_the_holder_wake);
    ADD_LOOP(a_deadlock_says_who_waits_for_what, COUNT_OF(DEADLOCKS));
    ADD_TEST(the_first_failure_is_reported_whatever_the_jobs);
}
