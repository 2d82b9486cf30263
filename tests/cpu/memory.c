/* Bandwidth and the caches' capacity, on cases worked by hand. */
#include "tests/support/support.h"

/* One core takes a quarter of a domain. */
#define QUARTER "workload = { transaction = work('1us', 2500) }, run = { transactions = 6400 }, "

static double shape(double cpus, double load) {
    return cpus / cbrt(1 + (pow(cpus, 3) - 1) * pow(load, 3));
}

static const struct {
    const char *machine;
    int cpus, domains_in_use;
} DOMAINS[] = {
    {"memory_bandwidth = '10GB/s'", 2, 1},
    {"memory_bandwidth = '10GB/s'", 16, 1},
    {"memory_bandwidth = '20GB/s', memory_domains = 2", 8, 1},
    {"memory_bandwidth = '20GB/s', memory_domains = 2", 16, 2},
    {"memory_bandwidth = '10GB/s', sockets = 2", 8, 1},
    {"memory_bandwidth = '10GB/s', sockets = 2, fill = 'sockets'", 8, 2},
};

START_TEST(each_domain_fills_by_itself) {
    const Results *results = sweep(format(QUARTER "cpus = { 1, %d }, machine = { cores = 16, %s }",
                                          DOMAINS[_i].cpus, DOMAINS[_i].machine));
    double domains = DOMAINS[_i].domains_in_use;
    ASSERT_NEAR(results->runs[0].throughput, 1e6, 0.001);
    ASSERT_NEAR(results->runs[0].memory_traffic, 2.5e9, 0.001);
    ASSERT_NEAR(results->runs[1].speedup, domains * shape(DOMAINS[_i].cpus / domains, 0.25), 0.01);
    ASSERT_NEAR(results->runs[1].memory_traffic, 2500 * results->runs[1].throughput, 0.01);
}
END_TEST

START_TEST(there_is_no_limit_by_default) {
    ASSERT_NEAR(run_of(QUARTER "cpus = 64")->throughput, 64e6, 0.001);
}
END_TEST

START_TEST(faster_cores_get_no_more_from_the_memory) {
    const Run *run =
        run_of(QUARTER "cpus = 32, machine = { memory_bandwidth = '10GB/s', core_speed = 2 }");
    ASSERT_NEAR(run->memory_traffic, 10e9, 0.01);
    ck_assert_str_eq(run->limit.cause, "memory");
}
END_TEST

START_TEST(a_hold_stretches_too) {
    const Run *run = run_of("cpus = 16, machine = { memory_bandwidth = '10GB/s' }, workload = {"
                            "transaction = hold('own', work('1us', 2500)) }, "
                            "locks = { own = { shards = 4096 } }");
    const LockResult *lock = lock_of(run, "own");
    ASSERT_NEAR(lock->counters.hold_total / (double)lock->counters.acquisitions, 4000, 0.03);
}
END_TEST

/* Four threads each go round so many bytes, at a byte a nanosecond, beside a cache of 16 MB. */
static const struct {
    const char *kind;
    int megabytes;
    double on_one, on_four; /* the share that misses */
} REUSES[] = {{"soon", 2, 0, 0},
              {"soon", 8, 0, 1},
              {"later", 8, 1, 1},
              {"shared", 8, 0, 0},
              {"shared", 32, 1, 1}};

START_TEST(threads_share_the_cache) {
    const char *body = format("traffic 0 loop\nreuse %s %d000000 1\nsharers 4\nwork 1000000\n",
                              REUSES[_i].kind, REUSES[_i].megabytes);
    write_file("t.trace", format("smpsim-trace 3\nthread a\n%sthread b\n%sthread c\n%sthread d\n%s",
                                 body, body, body, body));
    const Run *runs = results_of("t.trace --cpus 1,4 --set machine.cache_size=16MB")->runs;
    ASSERT_NEAR(runs[0].memory_traffic / runs[0].throughput, 4e6 * REUSES[_i].on_one, 0.001);
    ASSERT_NEAR(runs[1].memory_traffic / runs[1].throughput, 4e6 * REUSES[_i].on_four, 0.001);
}
END_TEST

START_TEST(the_remedies_for_memory_have_their_gains) {
    write_file("s.lua", "return { " QUARTER
                        "machine = { memory_bandwidth = '10GB/s', cores = 32, sockets = 2 } }");
    const Results *results = results_of("advise s.lua --cpus 32");
    ck_assert_uint_eq(results->advice_count, 2);
    for (size_t i = 0; i < 2; i++) {
        ASSERT_NEAR(results->advice[i].gain, 2, 0.02);
        const Run *changed =
            results_of(format("s.lua --cpus 32 --set %s", results->advice[i].set))->runs;
        ASSERT_NEAR(changed->throughput, 2 * results->runs[0].throughput, 0.02);
    }
}
END_TEST

/* 9 ms of work at 2.5 + 6 bytes a nanosecond, of which a large cache spares the 6. */
START_TEST(stored_traffic_is_read) {
    const char *trace =
        source_path(_i ? "tests/fixtures/memory-v3.bin" : "tests/fixtures/memory-v3.trace");
    const Run *run = results_of(format("'%s' --cpus 1", trace))->runs;
    ASSERT_NEAR(run->memory_traffic / run->throughput, 9e6 * 2.5, 0.001);
    run = results_of(format("'%s' --cpus 1 --set machine.cache_size=1MB", trace))->runs;
    ASSERT_NEAR(run->memory_traffic / run->throughput, 9e6 * 8.5, 0.001);
}
END_TEST

void add_memory_tests(TCase *tests) {
    ADD_LOOP(each_domain_fills_by_itself, COUNT_OF(DOMAINS));
    ADD_LOOP(stored_traffic_is_read, 2);
    ADD_TEST(there_is_no_limit_by_default);
    ADD_TEST(faster_cores_get_no_more_from_the_memory);
    ADD_TEST(a_hold_stretches_too);
    ADD_LOOP(threads_share_the_cache, COUNT_OF(REUSES));
    ADD_TEST(the_remedies_for_memory_have_their_gains);
}
