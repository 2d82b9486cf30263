/* Serial routines and their gains, the one screen, and the gate. */
#include <string.h>

#include "tests/support/support.h"

#define WAITS "\"${SUBJECT%/*}/waits\""

/* The main thread loads for 40 ms, four threads work, and it saves for 8. */
static const Results *advise_on(const int work_ms[4]) {
    const char *trace = "smpsim-trace 3\nthread main\nin \"load (a.c:1)\" \"main (a.c:9)\"\n"
                        "work 40000000\nin -\nspawn w0\nspawn w1\nspawn w2\nspawn w3\n"
                        "join w0\njoin w1\njoin w2\njoin w3\nin \"save (a.c:2)\"\nwork 8000000\n";
    for (int i = 0; i < 4; i++)
        trace = format("%sthread w%d\nbegin w%d\nin \"step (a.c:3)\"\nwork %d000000\nend w%d\n",
                       trace, i, i, work_ms[i], i);
    write_file("t.trace", trace);
    return results_of("advise t.trace --cpus 4");
}

START_TEST(a_serial_routine_gains_what_amdahl_says) {
    const Results *results = advise_on((int[]){12, 12, 12, 12});
    ck_assert_uint_eq(results->serial_count, 2);
    const SerialRoutine *load = results->serial;
    ck_assert_str_eq(load->name, "load (a.c:1)");
    ck_assert_str_eq(load->callers, "main (a.c:9)");
    ASSERT_NEAR(load->seconds, 0.04, 0.001);
    ASSERT_NEAR(load->gain, 60.0 / 30, 0.001);
    ASSERT_NEAR(load[1].gain, 60.0 / 54, 0.001);
    ASSERT_NEAR(load[1].start, 0.052, 0.001);
    ck_assert_str_eq(results->advice[0].set, load->set);
    ASSERT_NEAR(results_of(format("t.trace --cpus 4 --set '%s'", load->set))->runs[0].throughput,
                1 / 0.03, 0.001);
    ASSERT_NEAR(results->course[0].busy_cpus, 1, 0.001);
    ASSERT_NEAR(results->course[37].busy_cpus, 4, 0.001);
}
END_TEST

START_TEST(uneven_shares_are_a_finding) {
    const Results *results = advise_on((int[]){160, 80, 40, 40});
    ck_assert_str_eq(results->serial[0].name, "step (a.c:3)");
    ck_assert(results->serial[0].is_uneven);
    ASSERT_NEAR(results->serial[0].gain, 208.0 / 128, 0.001);
}
END_TEST

START_TEST(with_too_few_threads_a_serial_routine_is_named_too) {
    advise_on((int[]){100, 100, 100, 100});
    Limit limit = results_of("advise t.trace --cpus 16")->runs[0].limit;
    ck_assert_str_eq(limit.cause, "too_few_threads");
    ck_assert_str_eq(limit.where, "load (a.c:1)");
}
END_TEST

START_TEST(a_lock_is_placed_where_it_is_taken_most) {
    const char *takes = "acquire l often\nrelease l\n";
    for (int i = 0; i < 6; i++)
        takes = format("%s%s", takes, takes);
    write_trace(
        format("thread a\n%spost e\nthread b\nwait e\nacquire l once\nwork 9\nrelease l\n", takes));
    const Results *results = results_of("advise t.trace --cpus 2 --set machine.lock_cost=10");
    ck_assert_uint_gt(results->advice_count, 0);
    ck_assert_str_eq(results->advice[0].place, "often");
}
END_TEST

START_TEST(under_a_lock_only_long_work_is_spread) {
    const char *hold = format("acquire l\nwork %d\nrelease l\n", _i ? 8000000 : 80000);
    write_file(
        "t.trace",
        format("smpsim-trace 3\nthread a\nwork 1\nin f\n%sthread b\nacquire l\nrelease l\n", hold));
    ASSERT_NEAR(results_of("t.trace --cpus 4 --set workload.spread=f")->runs[0].throughput,
                (_i ? 4 / 8e-3 : 1 / 8e-5), 0.001);
}
END_TEST

/* Without the lock the work under it stays, so halving that work gains more. */
START_TEST(what_is_called_an_upper_bound_is_one) {
    write_file(
        "s.lua",
        "return { workload = { threads = 2, transaction = { work(exp(900)), hold('l', 1000) } } }");
    const Results *results = results_of("advise s.lua --cpus 2");
    ck_assert_str_eq(results->advice[0].change, "hold_scale=0.5");
    for (size_t i = 0; i < results->advice_count; i++)
        ck_assert(!results->advice[i].is_upper_bound);
}
END_TEST

START_TEST(the_answer_fits_a_screen_and_names_the_code) {
    const char *answer = expect(0, "smpsim predict -- " WAITS " starts_serially_then_locks").err;
    int lines = 0;
    for (const char *next = answer; (next = strchr(next, '\n')); next++)
        lines++;
    ck_assert_int_le(lines, 30);
    ASSERT_CONTAINS(answer, "Seconds");
    ck_assert(!contains(answer, "ransaction") && !contains(answer, "eplication") &&
              !contains(answer, " steps"));
}
END_TEST

static const struct {
    const char *arguments;
    int status;
} GATES[] = {{"1.1 --cpus 1,4 -- " WAITS " starts_serially", 0},
             {"3.9x --cpus 1,4 -- " WAITS " starts_serially", 4},
             {"2 -- sh -c 'exit 7'", 7},
             {"0 -- true", 2}};

START_TEST(the_gate_has_a_status_of_its_own) {
    expect(GATES[_i].status, format("smpsim predict --min-speedup %s", GATES[_i].arguments));
}
END_TEST

void add_serial_tests(TCase *tests) {
    ADD_TEST(a_serial_routine_gains_what_amdahl_says);
    ADD_LOOP(under_a_lock_only_long_work_is_spread, 2);
    ADD_TEST(uneven_shares_are_a_finding);
    ADD_TEST(with_too_few_threads_a_serial_routine_is_named_too);
    ADD_TEST(a_lock_is_placed_where_it_is_taken_most);
    ADD_TEST(what_is_called_an_upper_bound_is_one);
    ADD_TEST(the_answer_fits_a_screen_and_names_the_code);
    ADD_LOOP(the_gate_has_a_status_of_its_own, COUNT_OF(GATES));
}
