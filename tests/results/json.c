/* Stored results, read back. */
#include "tests/support/awkward.h"
#include "tests/support/support.h"

static const char *const STORED_RESULTS_COMMANDS[] = {"s.lua",
                                                      "analyze s.lua",
                                                      "advise s.lua",
                                                      "explain s.lua",
                                                      "compare one.json one.lock_stat",
                                                      "convert one.lock_stat"};

START_TEST(stored_results_read_back_whole) {
    write_awkward_scenario();
    expect(
        0,
        format("smpsim s.lua -o one.json && smpsim s.lua -o one.lock_stat && smpsim %s -o a.json &&"
               "smpsim convert a.json -o b.json && cmp a.json b.json",
               STORED_RESULTS_COMMANDS[_i]));
    for (size_t i = 0; i < COUNT_OF(AWKWARD_NAMES); i++)
        lock_of(&results_of("convert b.json")->runs[0], AWKWARD_NAMES[i]);
    expect(0, "for format in table csv html lock_stat; do for rows in summary locks sites "
              "histograms intervals; do "
              "smpsim convert a.json --format $format --show $rows || exit; done; done");
    ck_assert_str_eq(shell("smpsim convert a.json --format html | grep -c '</script>'").out, "3\n");
}
END_TEST

START_TEST(results_of_version_1_still_open) {
    const char *path = source_path("tests/fixtures/results-v1.json");
    json_t *stored = json_load_file(path, 0, NULL);
    json_t *again =
        json_loads(expect(0, format("smpsim convert '%s' --format json", path)).out, 0, NULL);
    assert_json_includes(again, stored, "");
    json_decref(stored);
    json_decref(again);
}
END_TEST

void add_json_tests(TCase *tests) {
    ADD_LOOP(stored_results_read_back_whole, COUNT_OF(STORED_RESULTS_COMMANDS));
    ADD_TEST(results_of_version_1_still_open);
}
