/* What holds a run back, where that is plain from how the workload is made. */
#include "tests/support/support.h"

#define TWO(body) "thread a\n" body "thread b\n" body

static const struct {
    uint32_t cpus;
    const char *trace, *cause, *name;
} CASES[] = {
    {2, TWO("work 100\n"), "none", NULL},
    {8, TWO("work 100\n"), "too_few_threads", NULL},
    {2, TWO("acquire l\nwork 100\nrelease l\nacquire m\nrelease m\n"), "lock", "l"},
    {2, "lock l suspend\n" TWO("acquire l\nwork 100\nrelease l\n"), "lock", "l"},
    {2, "thread a\nwork 100\niowait 900\nthread b\nwork 100", "blocking", "a"},
    /* Its serial start takes longer than the rest. */
    {2, "thread a\nwork 300\npost e\nwork 100\nthread b\nwait e\nwork 101", "thread", "a"},
    /* The slowest stage of a pipeline is neither its first nor its last. */
    {3,
     "thread a\nwork 10\npost e\nwork 10\npost e\nthread b\nwait e\nwork 90\npost f\nwait e\n"
     "work 90\npost f\nthread c\nwait f\nwork 10\nwait f\nwork 10",
     "thread", "b"},
    /* There is a thread for each CPU, but each starts the next late. */
    {4,
     "thread a\nwork 10\npost e\nwork 100\nthread b\nwait e\nwork 10\npost f\nwork 100\n"
     "thread c\nwait f\nwork 10\npost g\nwork 100\nthread d\nwait g\nwork 110",
     "thread", "d"},
    /* A lock that is waited for, but off the critical path, is not the limit. */
    {4, TWO("acquire l\nwork 100\nrelease l\n") "thread c\nwork 1000", "thread", "c"},
};

START_TEST(the_limit_is_named) {
    write_trace(CASES[_i].trace);
    Limit limit =
        run_of(format("cpus = %u, workload = { trace = 't.trace' }", CASES[_i].cpus))->limit;
    ck_assert_str_eq(limit.cause, CASES[_i].cause);
    ck_assert_pstr_eq(limit.name, CASES[_i].name);
}
END_TEST

/* Four threads leave most CPUs idle, and each is the last in one round. If they already fill the
 * memory's bandwidth three times over, more threads would not help. */
START_TEST(threads_that_wait_for_the_slowest_stream_are_held_back_by_memory) {
    const char *trace = "smpsim-trace 3\nunit ns\n";
    for (int thread = 0; thread < 4; thread++) {
        trace = format("%sthread t%d\ntraffic 10\n", trace, thread);
        for (int round = 0; round < 4; round++)
            trace = format("%swork %d\nbarrier b 4\n", trace, round == thread ? 1100000 : 1000000);
    }
    write_file("t", trace);
    const Run *run = results_of(format("t --cpus 16 --machine ideal --set "
                                       "machine.memory_bandwidth=%dGB/s",
                                       _i ? 13 : 400))
                         ->runs;
    ck_assert_str_eq(run->limit.cause, _i ? "memory" : "too_few_threads");
}
END_TEST

/* Eight workers need 200 ms with their lock, and would need 50 without it. That is worth more than
 * spreading a serial start of 100 ms over them, and less than spreading one of 200. */
START_TEST(a_serial_start_is_not_blamed_for_the_work_that_follows) {
    const char *trace = format("smpsim-trace 3\nunit ns\nlock l suspend\nthread main\n"
                               "work %d\nbarrier b 9\n",
                               _i ? 200000000 : 100000000);
    for (int thread = 0; thread < 8; thread++) {
        trace = format("%sthread t%d\nbarrier b 9\n", trace, thread);
        for (int round = 0; round < 25; round++)
            trace = format("%swork 1000000\nacquire l\nwork 1000000\nrelease l\n", trace);
    }
    write_file("t", trace);
    ck_assert_str_eq(results_of("t --cpus 8 --machine ideal")->runs->limit.name, _i ? "main" : "l");
}
END_TEST

/* The lock lets ten CPUs work. */
START_TEST(a_run_within_a_fifth_of_linear_has_none) {
    const Results *results =
        sweep("cpus = { 1, 4, 32 }, workload = { transaction = { work(900), hold('l', 100) } }");
    ck_assert_str_eq(results->runs[1].limit.cause, "none");
    ck_assert_str_eq(results->runs[2].limit.cause, "lock");
    ck_assert_ptr_null(results->confidence);
}
END_TEST

/* Each acquisition moves the line, so a transaction takes 100 ns or more at the dear end. */
START_TEST(a_calibration_that_disagrees_gives_a_range) {
    write_file(
        "t.trace",
        format("smpsim-trace 2\nexamined\nmachine line_transfer 10\nmachine_also line_transfer %d\n"
               "thread a\nwork 100\nacquire l\nrelease l\ncommit\n",
               _i ? 100 : 10));
    SpeedupRange range = results_of("t.trace --cpus 1,32")->range;
    ASSERT_NEAR(range.least, _i ? 1 : 10, 0.1);
    ASSERT_NEAR(range.most, 10, 0.1);
}
END_TEST

void add_limits_tests(TCase *tests) {
    ADD_LOOP(threads_that_wait_for_the_slowest_stream_are_held_back_by_memory, 2);
    ADD_LOOP(the_limit_is_named, COUNT_OF(CASES));
    ADD_LOOP(a_serial_start_is_not_blamed_for_the_work_that_follows, 2);
    ADD_TEST(a_run_within_a_fifth_of_linear_has_none);
    ADD_LOOP(a_calibration_that_disagrees_gives_a_range, 2);
}
