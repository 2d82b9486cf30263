/* Which files the commands read and write. */
#include "locks/kinds.h"
#include "script/keys.h"
#include "script/presets.h"
#include "tests/support/support.h"

START_TEST(one_output_never_replaces_another) {
    write_file("s.lua", "return { workload = { transaction = work(5) } }");
    ASSERT_CONTAINS(expect(2, "smpsim s.lua -o ./x.json --timeline x.json").err,
                    "is for the results");
}
END_TEST

START_TEST(convert_chooses_runs_and_is_pointed_to) {
    write_file("s.lua", "return { workload = { transaction = work(5) } }");
    expect(0, "smpsim s.lua --cpus 1-3 -o all.json");
    const Results *results = results_of("convert all.json --cpus 2");
    ck_assert_uint_eq(results->run_count, 1);
    ck_assert_uint_eq(results->runs[0].cpus, 2);
    ASSERT_CONTAINS(expect(2, "smpsim convert all.json --cpus 4").err, "no run on 4");
    expect(0,
           "smpsim analyze s.lua --cpus 2,8 -o theory.json && smpsim advise s.lua -o advice.json");
    ck_assert_str_eq(results_of("convert theory.json --cpus 8")->runs[0].variant, "trace");
    ASSERT_CONTAINS(expect(0, "smpsim convert advice.json").out, "no lock is the limit");
    ASSERT_CONTAINS(expect(2, "smpsim all.json").err, "smpsim convert");
}
END_TEST

void add_files_tests(TCase *tests) {
    ADD_TEST(one_output_never_replaces_another);
    ADD_TEST(convert_chooses_runs_and_is_pointed_to);
}
