/* The binary form of traces, conversion, and the statements that the recorder writes. */
#include "tests/support/support.h"

static const Outcome *attempt_trace(const char *path) {
    return attempt((ScenarioRequest){.traces = &path,
                                     .trace_count = 1,
                                     .cpus = "2",
                                     .assignments = (const char *[]){"workload.replay=recorded"},
                                     .assignment_count = 1},
                   1);
}

/* "other" starts at 1, and pays 10 for each lock. It waits for neither, though they share a row. */
START_TEST(version_1_opens_in_both_forms) {
    const Outcome *outcome = attempt_trace(
        source_path(_i ? "tests/fixtures/recorded-v1.bin" : "tests/fixtures/recorded-v1.trace"));
    ck_assert_msg(outcome->error.kind == ERROR_NONE, "%.1500s", outcome->error.message);
    const Run *run = outcome->results.runs;
    ck_assert_double_eq(run->elapsed, 221);
    ck_assert_uint_eq(run->lock_count, 1);
    ck_assert_uint_eq(run->locks[0].counters.acquisitions, 3);
    ck_assert_double_eq(run->locks[0].counters.contentions, 0);
    ck_assert_double_eq(run->locks[0].counters.hold_total, 100 + 210 + 200);
    ASSERT_CONTAINS(outcome->results.notes[0].text, "was not searched for shared atomics");
    ck_assert_str_eq(outcome->results.notes[1].text, "It is only a fixture.");
}
END_TEST

START_TEST(a_chosen_machine_replaces_the_recorded_one) {
    const char *keys = format("cpus = 2, workload = { trace = '%s', replay = 'recorded' },",
                              source_path("tests/fixtures/recorded-v1.trace"));
    ASSERT_CONTAINS(shell(format("smpsim '%s' --cpus 1 --format json",
                                 source_path("tests/fixtures/recorded-v1.bin")))
                        .out,
                    ".lines\": 2");
    ck_assert_double_eq(run_of(format("%s machine = 'ideal'", keys))->elapsed, 201);
    ck_assert_double_eq(run_of(format("%s machine = { ipi_latency = 5 }", keys))->elapsed, 226);
}
END_TEST

START_TEST(clones_ignore_starts_and_joins) {
    write_trace("thread m\nspawn a\njoin a\nthread a\nbegin a\nwork 100\ncommit\nend a");
    ASSERT_NEAR(run_of("cpus = 4, workload = { trace = 't.trace' }")->throughput, 4e7, 1e-3);
}
END_TEST

START_TEST(a_saturated_replay_counts_its_skipped_waits) {
    write_trace("thread a\nwork 10\niowait 900\nwork 10\nsleep 900\nwork 10\niowait 900");
    const Run *run = run_of("cpus = 1, workload = { trace = 't.trace', saturated = true }");
    ck_assert_double_eq(run->elapsed, 30);
    ck_assert_uint_eq(run->transactions, 3);
}
END_TEST

static const char *const CONVERSION_LOSES_TRACES[] = {
    "tests/fixtures/recorded-v1.trace", "tests/fixtures/recorded-v2.trace",
    "tests/fixtures/pools-v2.trace",    "tests/fixtures/lines-v2.trace",
    "tests/fixtures/failed-v3.trace",   "tests/fixtures/memory-v3.trace",
    "tests/fixtures/sample-v3.trace",   "tests/fixtures/paths-v2.trace",
    "traces/samples/nested.trace",      "traces/samples/sqlite.trace.gz"};

START_TEST(conversion_loses_no_statement) {
    Shell result = shell(
        format("smpsim convert '%s' -o b && smpsim convert b -o t && smpsim convert t -o b2 && "
               "cmp b b2 && ! cmp -s b t && gzip -cdf '%s' | grep -v -e '^#' -e '^$' | cmp - t",
               source_path(CONVERSION_LOSES_TRACES[_i]), source_path(CONVERSION_LOSES_TRACES[_i])));
    ck_assert_msg(result.status == 0, "%.500s%.500s", result.out, result.err);
}
END_TEST

START_TEST(every_cut_and_every_flipped_byte_is_caught) {
    char bytes[1024];
    FILE *file = fopen(source_path("tests/fixtures/recorded-v1.bin"), "rb");
    ck_assert_ptr_nonnull(file);
    size_t length = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    for (size_t at = 8; at < length; at++) {
        write_bytes("cut", bytes, at);
        ASSERT_CONTAINS(attempt_trace("cut")->error.message, "truncated");
        bytes[at] ^= 1;
        write_bytes("flipped", bytes, length);
        ck_assert_msg(attempt_trace("flipped")->error.kind == ERROR_INPUT, "byte %zu", at);
        bytes[at] ^= 1;
    }
}
END_TEST

START_TEST(a_bad_trace_is_not_converted) {
    write_trace("thread a\nrelease l");
    Shell result = shell("smpsim convert t.trace -o b; echo $?; ls");
    ASSERT_CONTAINS(result.err, "t.trace:3: ");
    ck_assert_str_eq(result.out, "2\nt.trace\n");
}
END_TEST

START_TEST(gzip_members_and_padding_read_as_one_file) {
    expect(0, "{ printf 'smpsim-trace 1\\nthread a\\nwo' | gzip; gzip </dev/null; echo rk 5 | "
              "gzip; head -c 70000 /dev/zero; } >t.gz");
    ck_assert_str_eq(expect(0, "smpsim convert t.gz").out, "smpsim-trace 1\nthread a\nwork 5\n");
}
END_TEST

/* c waits from 20 to 110 behind the writer b, and b then spins for 490 ns without sleeping. */
START_TEST(version_2_has_the_options_of_locks) {
    const Run *run = run_of(format(
        "cpus = 3, workload = { trace = '%s' }",
        source_path(_i ? "tests/fixtures/recorded-v2.bin" : "tests/fixtures/recorded-v2.trace")));
    ck_assert_double_eq(per_transaction(run, lock_of(run, "table")->counters.wait_total), 90 + 90);
    ck_assert_double_eq(per_transaction(run, lock_of(run, "queue")->counters.wait_total), 490);
    ck_assert_uint_eq(lock_of(run, "queue")->suspensions, 0);
}
END_TEST

void add_forms_tests(TCase *tests) {
    ADD_LOOP(version_2_has_the_options_of_locks, 2);
    ADD_TEST(gzip_members_and_padding_read_as_one_file);
    ADD_LOOP(version_1_opens_in_both_forms, 2);
    ADD_TEST(a_chosen_machine_replaces_the_recorded_one);
    ADD_TEST(clones_ignore_starts_and_joins);
    ADD_TEST(a_saturated_replay_counts_its_skipped_waits);
    ADD_LOOP(conversion_loses_no_statement, COUNT_OF(CONVERSION_LOSES_TRACES));
    ADD_TEST(every_cut_and_every_flipped_byte_is_caught);
    ADD_TEST(a_bad_trace_is_not_converted);
}
