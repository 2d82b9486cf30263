/* Tables, JSON and CSV. */

#include "report/report.h"
#include "report/verdict.h"
#include "tests/support/support.h"

static const char *render(ReportWriter *write, const Results *results, Show show) {
    FILE *out = fopen("report", "w");
    ck_assert(out && write(out, results, show) && fclose(out) == 0);
    return read_file("report");
}

static const Results *sweep_awkward_names(void) {
    return sweep("cpus = '1,2', run = { transactions = 9, interval = 1e12 }, name = ('n'):rep(99),"
                 "variants = { ['=v'] = {} }, workload = { transaction = { hold('</script>', 1e11),"
                 "hold('=1+1', 1, '@site'), hold('a,\"b\"', 2), hold('ロック', 0.01),"
                 "hold('\\27[2J\\n', 4), hold(('long'):rep(50), 5, ('site'):rep(50)) } }");
}

START_TEST(tables_fit_80_columns_and_hold_no_control_codes) {
    const char *table = render(table_write, sweep_awkward_names(), (Show)_i);
    ASSERT_CONTAINS(table, "ロック");
    ck_assert_ptr_null(strchr(table, '\033'));
    for (const char *line = table; *line; line += strcspn(line, "\n") + 1) {
        int columns = 0;
        for (const unsigned char *byte = (const unsigned char *)line; *byte != '\n'; byte++)
            columns += *byte < 0x80 ? 1 : *byte >= 0xc0 ? 2 : 0;
        ck_assert_msg(columns <= 80, "too wide: %.200s", line);
    }
}
END_TEST

START_TEST(csv_keeps_names_as_text_and_rows_even) {
    const char *csv = render(csv_write, sweep_awkward_names(), (Show)_i);
    ASSERT_CONTAINS(csv, ",\"'=1+1\",");
    ASSERT_CONTAINS(csv, "\n\"'=v\",");
    ASSERT_CONTAINS(csv, ",\"a,\"\"b\"\"\",");
    int header_commas = -1;
    int commas = 0;
    bool is_quoted = false;
    for (; *csv; csv++) {
        is_quoted ^= *csv == '"';
        commas += !is_quoted && *csv == ',';
        if (is_quoted || *csv != '\n')
            continue;
        header_commas = header_commas < 0 ? commas : header_commas;
        ck_assert_int_eq(commas, header_commas);
        commas = 0;
    }
}
END_TEST

START_TEST(csv_gives_the_figures_under_their_names) {
    write_file("s.lua", "return { cpus = 1, run = { transactions = 10, replications = 1 },"
                        "workload = { transaction = { work(70), times(2, hold('l', 15)) } } }");
    Shell result = shell("smpsim s.lua --format csv | awk -F, 'NR == 1 { split($0, key) } NR == 2 "
                         "{ for (i = 1; i <= NF; i++) printf \" %s=%s \", key[i], $i }'");
    static const char *const cells[] = {
        " elapsed=1000 ",    " throughput=10000000 ",     " throughput_ci95= ", " lock=l ",
        " acquisitions=20 ", " hold_per_transaction=30 ", " hold_p99=15 ",      " work=1000 "};
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        ASSERT_CONTAINS(result.out, cells[i]);
}
END_TEST

START_TEST(json_keeps_names_whole) {
    json_t *top = json_loads(render(report_as_json, sweep_awkward_names(), SHOW_SUMMARY), 0, NULL);
    ck_assert_ptr_nonnull(top);
    json_t *locks = json_object_get(json_array_get(json_object_get(top, "runs"), 0), "locks");
    ck_assert_str_eq(json_string_value(json_object_get(json_array_get(locks, 2), "name")),
                     "\033[2J\n");
    json_decref(top);
}
END_TEST

START_TEST(json_keeps_every_field_of_version_1) {
    const char *path = source_path("tests/fixtures/results-v1.lua");
    const Outcome *outcome = attempt((ScenarioRequest){.path = path}, 1);
    json_t *actual = json_loads(render(report_as_json, &outcome->results, SHOW_SUMMARY), 0, NULL);
    json_t *expected = json_load_file(source_path("tests/fixtures/results-v1.json"), 0, NULL);
    ck_assert_ptr_nonnull(expected);
    assert_json_includes(actual, expected, "");
    json_decref(actual);
    json_decref(expected);
}
END_TEST

static const struct {
    double throughputs[5];
    Trend trend;
    uint32_t knee;
} VERDICT_FOLLOWS_CURVES[] = {
    {{1, 2, 4, 8, 16}, TREND_RISING, 16},   {{1, 1.8, 3, 4.5, 6}, TREND_SLOWING, 16},
    {{1, 2, 3.9, 4, 3.95}, TREND_LEVEL, 4}, {{1, 1, 1, 1, 1}, TREND_LEVEL, 1},
    {{1, 2, 3, 2, 1}, TREND_FALLING, 4},
};

START_TEST(the_verdict_follows_the_curve) {
    Run runs[5];
    for (uint32_t i = 0; i < 5; i++)
        runs[i] = (Run){.cpus = 1U << i, .throughput = VERDICT_FOLLOWS_CURVES[_i].throughputs[i]};
    CurveShape shape = curve_shape((Curve){runs, 5});
    ck_assert_int_eq(shape.trend, VERDICT_FOLLOWS_CURVES[_i].trend);
    ck_assert_uint_eq(shape.knee->cpus, VERDICT_FOLLOWS_CURVES[_i].knee);
}
END_TEST

void add_reports_tests(TCase *tests) {
    ADD_LOOP(tables_fit_80_columns_and_hold_no_control_codes, SHOW_INTERVALS + 1);
    ADD_LOOP(csv_keeps_names_as_text_and_rows_even, SHOW_INTERVALS + 1);
    ADD_TEST(csv_gives_the_figures_under_their_names);
    ADD_TEST(json_keeps_names_whole);
    ADD_TEST(json_keeps_every_field_of_version_1);
    ADD_LOOP(the_verdict_follows_the_curve, COUNT_OF(VERDICT_FOLLOWS_CURVES));
}
