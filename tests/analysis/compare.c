/* smpsim compare */
#include "analysis/theory/queueing.h"
#include "tests/support/support.h"

/* The second has steps twice as long, and a lock that the first lacks. */
START_TEST(compare_matches_locks_by_name_and_converts_steps) {
    write_file(
        "a.lua",
        "return { cpus = 1, workload = { transaction = { hold('x', 30), hold('y', 70) } } }");
    write_file("b.lua", "return { cpus = 1, machine = { step_ns = 2 }, workload = { transaction = "
                        "{ hold('z', 80), times(2, hold('x', 60)) } } }");
    expect(0, "smpsim a.lua -o before.json && smpsim b.lua -o after.json");
    const Run *after = run_named(results_of("compare before.json after.json"), "after", 1);
    ck_assert_str_eq(after->baseline, "before");
    ASSERT_NEAR(after->throughput_ratio, 0.25, 1e-9);
    ASSERT_NEAR(lock_of(after, "x")->ratios.acquisitions, 2, 1e-9);
    ASSERT_NEAR(lock_of(after, "x")->ratios.hold, 8, 1e-9);
    ck_assert_double_eq(histogram_max(&lock_of(after, "x")->holds), 120);
    ck_assert(isnan(lock_of(after, "z")->ratios.hold));
    const char *table = expect(0, "smpsim compare before.json after.json").out;
    ASSERT_CONTAINS(table, "8.00x");
    ASSERT_CONTAINS(table, "has no such lock");
}
END_TEST

START_TEST(a_comparison_is_headed_by_two_files_rather_than_two_variants) {
    write_file("s.lua", "return { workload = { transaction = work(5) }, variants = { v = {} } }");
    expect(0, "smpsim s.lua --cpus 2,8 -o a.json && smpsim s.lua --cpus 2 -o b.json");
    ASSERT_CONTAINS(expect(0, "smpsim compare a.json b.json").out, "on 2 CPUs, b has");
}
END_TEST

void add_compare_tests(TCase *tests) {
    ADD_TEST(compare_matches_locks_by_name_and_converts_steps);
    ADD_TEST(a_comparison_is_headed_by_two_files_rather_than_two_variants);
}
