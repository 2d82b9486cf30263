/* The scenario language, and how its sources combine. */
#include <glob.h>

#include "tests/support/support.h"

static double mean_acquisitions(const Run *run, const char *lock) {
    return per_transaction(run, (double)lock_of(run, lock)->counters.acquisitions);
}

START_TEST(loops_and_branches_run_as_often_as_they_say) {
    const Run *run = run_of(
        "cpus = 1, run = { transactions = 4e4 }, workload = { transaction = {"
        "times(6 / 2, { hold('a', 1), times(4, hold('b', 1)) }), times(0, hold('c', 1)),"
        "maybe(0.25, { hold('d', 1) }), maybe(0, hold('c', 1)), maybe(1, { { hold('e', 1) } }),"
        "choose{ { 1, hold('f', 1) }, { 0, hold('c', 1) }, { 3, { hold('g', 1) } }, { 4, {} }, "
        "{ 0, hold('c', 1) } } } }");
    static const double expected[] = {3, 12, 0, 0.25, 1, 0.125, 0.375};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        ASSERT_NEAR(mean_acquisitions(run, format("%c", 'a' + (int)i)), expected[i], 0.02);
}
END_TEST

/* Work is folded into the op before it, which must not happen across a jump's target. */
START_TEST(work_after_a_branch_always_runs) {
    const Run *run = run_of(ONCE "cpus = 1, workload = { transaction = { maybe(0, hold('a', 1)), "
                                 "work(10), hold('a', times(3, work(100))), work(1000) } }");
    ck_assert_double_eq(run->elapsed, 1310);
}
END_TEST

START_TEST(times_follow_the_step_length) {
    const Run *run =
        run_of(ONCE "cpus = 1, machine = { step_ns = 4, lock_cost = '8ns' }, workload ="
                    "{ transaction = { work('1us'), hold('l', '0.002 MS'), work(1) } }");
    ck_assert_double_eq(run->elapsed, 250 + 2 + 500 + 1);
    ASSERT_NEAR(run->throughput, 1e9 / (753 * 4), 1e-12);
}
END_TEST

START_TEST(a_barrier_without_a_count_takes_all_its_users) {
    const Run *run = run_of("cpus = 4, workload = { { threads = 1, transaction = { work(900), "
                            "barrier('b') } }, { threads = 3, transaction = { barrier('b') } } }");
    ASSERT_NEAR(run->throughput, 4e9 / 900, 1e-3);
}
END_TEST

START_TEST(background_threads_load_the_machine_but_do_not_count) {
    const Run *run = run_of("cpus = 2, workload = { { threads = 1, transaction = hold('l', 100) },"
                            "{ threads = 1, background = true, transaction = hold('l', 300) } }");
    ASSERT_NEAR(run->throughput, 1e9 / 400, 1e-3);
}
END_TEST

static const Outcome *run_with(const char *machine, const char *assignment) {
    const Outcome *outcome = attempt((ScenarioRequest){.path = "s.lua",
                                                       .machine = machine,
                                                       .assignments = &assignment,
                                                       .assignment_count = assignment != NULL},
                                     1);
    ck_assert_msg(outcome->error.kind == ERROR_NONE, "%.1500s", outcome->error.message);
    return outcome;
}

START_TEST(later_sources_win) {
    write_file("s.lua", "return { " ONCE "cpus = { 2, 1 }, machine = { lock_cost = 1 },"
                        "workload = { threads = 1, transaction = hold('l', 100) },"
                        "adjust = function(cpus) if cpus > 1 then\n"
                        "  return { machine = { lock_cost = 10 * cpus } } end end,"
                        "variants = { v = { machine = { lock_cost = 300 } } } }");
    const Run *runs = run_with(NULL, NULL)->results.runs;
    static const double elapsed[] = {101, 120, 400, 400};
    for (size_t i = 0; i < 4; i++) {
        ck_assert_double_eq(runs[i].elapsed, elapsed[i]);
        ASSERT_NEAR(runs[i].speedup, 101 / elapsed[i], 1e-12);
        ck_assert_double_eq(run_with(NULL, "machine.lock_cost=4us")->results.runs[i].elapsed, 4100);
        ck_assert_double_eq(run_with("ideal", NULL)->results.runs[i].elapsed, 100);
    }
    ck_assert_str_eq(runs[2].variant, "v");
}
END_TEST

static const struct {
    const char *assignment;
    double elapsed;
} ASSIGNMENTS_REACH_CASES[] = {
    {"locks[\"db.c:120\"].hold_scale=2", 210},
    {"locks['db.c:120'].hold_scale=3", 310},
    {"locks[db.c:120].hold_scale=4", 410},
    {"locks.db.c:120.hold_scale=5", 510},
    {"name=2024", 110},
    {"locks.db*.hold_scale=0.5", 60},
    {"workload.transaction={ work(7), hold('db.c:120', uniform(1, 1)) }", 8},
    {"workload[1].transaction=hold('db.c:120', 5)", 5},
    {"machine=m.lua", 117},
    {"machine.preset=m.lua", 117},
    {"run.transactions=1e1", 1100},
};

START_TEST(assignments_reach_every_kind_of_key) {
    write_file("m.lua", "return { preset = 'ideal', lock_cost = 7 }");
    write_file("s.lua", "return { " ONCE "cpus = 1, locks = { ['db.c:120'] = { hold_scale = 1 } },"
                        "workload = { transaction = { work(10), hold('db.c:120', 100) } } }");
    ck_assert_double_eq(
        run_with(NULL, ASSIGNMENTS_REACH_CASES[_i].assignment)->results.runs[0].elapsed,
        ASSIGNMENTS_REACH_CASES[_i].elapsed);
}
END_TEST

START_TEST(a_variant_may_count_threads_the_other_way) {
    const Results *results = sweep("cpus = 3, workload = { threads = 2, transaction = work(1) },"
                                   "variants = { v = { workload = { threads_per_cpu = 4 } } }");
    ck_assert_uint_eq(results->runs[0].threads, 2);
    ck_assert_uint_eq(results->runs[1].threads, 12);
}
END_TEST

START_TEST(the_sandbox_is_closed_and_repeatable) {
    const char *source =
        "\xef\xbb\xbf-- saved on Windows\r\n"
        "assert(not (io or os or require or load or dofile or loadfile or debug or package))\r\n"
        "local name = tostring(math.random(1 << 40))\r\n"
        "for key in pairs{ z = 1, y = 1, x = 1, 5 } do name = name .. key end\r\n"
        "return { name = name, cpus = 1, workload = { transaction = work(1) } }";
    const char *name = attempt_lua(source)->results.name;
    ASSERT_CONTAINS(name, "1xyz");
    ck_assert_str_eq(attempt_lua(source)->results.name, name);
}
END_TEST

START_TEST(the_seed_changes_the_draws) {
    const Results *results =
        sweep("cpus = 1, workload = { transaction = work(exp(100)) },"
              "variants = { a = { run = { seed = 1 } }, b = { run = { seed = 2 } } }");
    ck_assert_double_eq(results->runs[0].elapsed, results->runs[1].elapsed);
    ck_assert_double_ne(results->runs[0].elapsed, results->runs[2].elapsed);
}
END_TEST

/* The lock is held for 5 ms in every 15, and for 50 ms once in 10,000 transactions. */
START_TEST(the_default_length_covers_rare_and_periodic_holds) {
    const Run *run =
        run_of("cpus = 8, workload = { { threads = 4, transaction = { work(exp(1000)), "
               "hold('a', 10) } }, { threads = 1, background = true, transaction = "
               "{ sleep('10ms'), hold('a', '5ms') } } }");
    ASSERT_NEAR(run->throughput, 4e9 / 1010 * 2 / 3, 0.05);
    run = run_of(
        "cpus = 4, workload = { transaction = { work(1000), maybe(1e-4, hold('gc', '50ms')) } }");
    ASSERT_NEAR(run->throughput, 1e4 / 50e-3, 0.15);
}
END_TEST

START_TEST(the_default_length_shrinks_when_events_are_many) {
    const Run *run = run_of("cpus = 2, workload = { { transaction = { work(100), iowait('1ms') } },"
                            "{ background = true, threads = 1, transaction = work(1000) } }");
    ck_assert_uint_lt(run->transactions, 20000);
    ASSERT_NEAR(run->throughput, 2000, 0.01);
}
END_TEST

START_TEST(a_run_too_short_for_some_thread_says_so) {
    const Results *results = sweep("cpus = '1,256', run = { transactions = 100 },"
                                   "workload = { transaction = work(1000) }");
    ck_assert_uint_eq(results->note_count, 1);
    ASSERT_CONTAINS(results->notes[0].text, "In 1 of 2 runs, first in base on 256 CPUs");

    /* The queue for this lock is still filling when the run ends. */
    results = sweep(
        "cpus = 32, workload = { transaction = { work(1000), maybe(1e-4, hold('gc', '50ms')) } }");
    ASSERT_CONTAINS(results->notes[0].text, "too short");
}
END_TEST

START_TEST(a_long_wait_beside_a_busy_background_is_no_hang) {
    const Run *run =
        run_of(ONCE "cpus = 2, workload = { { threads = 1, transaction = iowait(3e7) },"
                    "{ threads = 1, background = true, transaction = work(1) } }");
    ck_assert_double_eq(run->elapsed, 3e7);
}
END_TEST

START_TEST(every_shipped_scenario_runs) {
    glob_t found;
    ck_assert_int_eq(glob(source_path("scenarios/*.lua"), 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        ScenarioRequest request = {.path = format("%s", found.gl_pathv[i]),
                                   .assignments = (const char *[]){"run.transactions=200"},
                                   .assignment_count = 1};
        const Outcome *outcome = attempt(request, 2);
        ck_assert_msg(outcome->error.kind == ERROR_NONE, "%.1500s", outcome->error.message);
    }
    globfree(&found);
}
END_TEST

void add_scenarios_tests(TCase *tests) {
    ADD_TEST(loops_and_branches_run_as_often_as_they_say);
    ADD_TEST(work_after_a_branch_always_runs);
    ADD_TEST(times_follow_the_step_length);
    ADD_TEST(a_barrier_without_a_count_takes_all_its_users);
    ADD_TEST(background_threads_load_the_machine_but_do_not_count);
    ADD_TEST(later_sources_win);
    ADD_LOOP(assignments_reach_every_kind_of_key, COUNT_OF(ASSIGNMENTS_REACH_CASES));
    ADD_TEST(a_variant_may_count_threads_the_other_way);
    ADD_TEST(the_sandbox_is_closed_and_repeatable);
    ADD_TEST(the_seed_changes_the_draws);
    ADD_TEST(the_default_length_covers_rare_and_periodic_holds);
    ADD_TEST(the_default_length_shrinks_when_events_are_many);
    ADD_TEST(a_run_too_short_for_some_thread_says_so);
    ADD_TEST(a_long_wait_beside_a_busy_background_is_no_hang);
    ADD_TEST(every_shipped_scenario_runs);
}
