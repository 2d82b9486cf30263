/* Results list the settings that they were made with. */
#include <string.h>

#include "tests/support/support.h"

static const struct {
    const char *arguments, *listed;
} GIVEN[] = {
    {"--set locks.a.kind=futex", "\"locks.a.kind\": \"futex\""},
    {"--set locks.a.lines=0", "\"locks.a.lines\": 0"},
    {"--set run.warmup=0", "\"run.warmup\": 0"},
    {"--set workload.pin=true", "\"workload.pin\": true"},
    {"--set 'workload.pin={1,0}'", "\"workload.pin\": \"{1,0}\""},
};

static void write_scenario(void) {
    write_file("s.lua", "return { cpus = 4, run = { transactions = 500 }, workload = { transaction "
                        "= { work(exp(300)), hold('a', 100) } } }");
}

START_TEST(every_setting_that_was_given_is_listed) {
    write_scenario();
    ASSERT_CONTAINS(expect(0, format("smpsim s.lua --format json %s", GIVEN[_i].arguments)).out,
                    GIVEN[_i].listed);
}
END_TEST

static NamedValue setting_of(const Results *results, const char *variant, const char *key) {
    for (const Run *run = results->runs; run < results->runs + results->run_count; run++)
        for (size_t i = 0; strcmp(run->variant, variant) == 0 && i < run->model_settings.count; i++)
            if (strcmp(run->model_settings.items[i].key, key) == 0)
                return run->model_settings.items[i];
    ck_abort_msg("%s has no %s", variant, key);
    return (NamedValue){0};
}

START_TEST(each_run_of_explain_lists_its_own) {
    write_scenario();
    const Results *results = results_of("explain s.lua --machine x86-88 --set locks.a.kind=futex");
    ck_assert_double_gt(setting_of(results, "base", "machine.line_transfer").number, 0);
    ck_assert_double_eq(
        setting_of(results, "without machine costs", "machine.line_transfer").number, 0);
    ck_assert_str_eq(setting_of(results, "base", "locks.a.kind").text, "futex");
    ck_assert_str_eq(setting_of(results, "without suspension", "locks.a.kind").text, "spin");
}
END_TEST

void add_settings_tests(TCase *tests) {
    ADD_LOOP(every_setting_that_was_given_is_listed, COUNT_OF(GIVEN));
    ADD_TEST(each_run_of_explain_lists_its_own);
}
