/* The traffic that a plain run and --deep measure, beside the arithmetic of
 * tests/programs/sweeps.c.
 */
#include "capture/ahead/walks.h"
#include "capture/arch/instructions.h"
#include "tests/support/support.h"

#define SWEEPS "\"${SUBJECT%/*}/sweeps\""

/* Its arrays are first touched a line in each page, which is little beside its rounds. */
static double measured_share(const char *options, const char *arguments) {
    Shell recording =
        expect(0, format("smpsim record --one-cpu %s -o t -- %s %s", options, SWEEPS, arguments));
    const Run *run = results_of("t --cpus 1 --set machine.cache_size=8MB")->runs;
    return run->memory_traffic / run->throughput / strtod(recording.out, NULL);
}

START_TEST(a_plain_run_measures_a_stencil) {
    ASSERT_NEAR(measured_share("", "stencil 4 30"), 1, 0.45);
    const Run *run =
        results_of("t --cpus 4 --machine ideal --set machine.memory_bandwidth=1GB/s")->runs;
    ck_assert_str_eq(run->limit.cause, "memory");
    ASSERT_CONTAINS(run->limit.where, "stencil (sweeps.c:");
    expect(0, "smpsim convert t | grep '^doubt traffic '");
}
END_TEST

START_TEST(a_loop_in_its_cache_has_no_traffic_to_speak_of) {
    expect(0, "smpsim record --one-cpu -o t -- " SWEEPS " blocked 4 30");
    const Run *run = results_of("t --cpus 1 --set machine.cache_size=8MB")->runs;
    ck_assert_double_lt(run->memory_traffic / run->throughput, 0.1 * 30 * (16 << 24));
}
END_TEST

START_TEST(addresses_that_rise_by_chance_are_no_stream) {
    static const uint64_t lines[2][8] = {{1, 9, 17, 25, 33, 41, 49, 57},
                                         {1, 70, 900, 1500, 9000, 9400, 20000, 90000}};
    SampledAccess accesses[8];
    for (size_t i = 0; i < 8; i++)
        accesses[i] = (SampledAccess){64 * lines[_i][i], 0x400000, .ns = (float)i};
    static Walks walks;
    find_walks(&walks, accesses, 8);
    ck_assert(is_stream(walk_of(&walks, 0x400000), 8) == (_i == 0));
}
END_TEST

static const char *const DEEP_LOOPS[] = {"stencil 2 2", "chase 2 2", "sparse 2 4"};

START_TEST(deep_counts_the_misses) {
    ASSERT_NEAR(measured_share("--deep", DEEP_LOOPS[_i]), 1, 0.2);
}
END_TEST

void add_traffic_tests(TCase *tests) {
    ADD_LOOP(addresses_that_rise_by_chance_are_no_stream, 2);
    if (HAS_NAMES && !decoding_obstacle()) {
        ADD_TEST(a_plain_run_measures_a_stencil);
        ADD_TEST(a_loop_in_its_cache_has_no_traffic_to_speak_of);
    }
    if (has_part("smpsim-tracer-amd64-linux"))
        ADD_LOOP(deep_counts_the_misses, COUNT_OF(DEEP_LOOPS));
}
