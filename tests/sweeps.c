/* Precision, shards, interruption, and damage. */
#include "tests/support.h"

#define NOISY                                                                                      \
    "workload = { transaction = { work(exp(900)), hold('a', exp(100)), hold('b', lognormal(50, "   \
    "3)) } }"

static void write_scenario(void) {
    write_file("s.lua",
               "return { cpus = '1-4,200', variants = { v = { locks = { a = { kind = 'mcs' } } } },"
               "run = { transactions = 300, interval = '100us' }, machine = 'x86-48', " NOISY " }");
}

START_TEST(replications_are_added_until_precise) {
    write_file("s.lua",
               "return { cpus = '1,8', run = { transactions = 500, precision = 0.005 }, " NOISY
               " }");
    const Results *results = results_of("s.lua --jobs 3");
    for (const Run *run = results->runs; run < results->runs + results->run_count; run++) {
        ck_assert_uint_gt(run->replications, 20);
        ck_assert_double_le(run->throughput_ci95, 0.005 * run->throughput);
    }
    ASSERT_NEAR(results->runs[0].throughput, 1e9 / 1050, 0.01);
    expect(0, "smpsim s.lua -j 1 -o one.json && smpsim s.lua -j 5 -o five.json && cmp one.json "
              "five.json");
    ck_assert_uint_eq(results_of("s.lua --set run.max_replications=7")->runs[0].replications, 7);
    ASSERT_CONTAINS(expect(0, "smpsim s.lua --set run.max_replications=7 --format csv").err,
                    "run.max_replications");
}
END_TEST

/* A background job takes half of the lock's time until it ends, in the middle of the run. */
START_TEST(an_unsettled_run_gets_a_warning) {
    write_file(
        "s.lua",
        "return { cpus = 2, run = { transactions = 4000, warmup = 0 }, workload = {"
        "{ threads = 1, transaction = hold('a', exp(100)) }, { threads = 1, background = true,"
        "transaction = { work(1), times(2000, hold('a', 100)), sleep('1s') } } } }");
    ASSERT_CONTAINS(expect(0, "smpsim s.lua --format csv").err, "too short to have settled");
    ck_assert_ptr_null(
        strstr(expect(0, "smpsim s.lua --set run.warmup=3000 --format csv").err, "settled"));
}
END_TEST

START_TEST(shards_merge_to_the_same_bytes) {
    static const int counts[] = {1, 3, 12};
    write_scenario();
    expect(0, format("seq %d | HOME=$PWD parallel --will-cite \"$SMPSIM\" s.lua --shard {}/%d -o "
                     "part{}.json",
                     counts[_i], counts[_i]));
    expect(0,
           "for format in json csv table html lock_stat; do smpsim s.lua --format $format >whole &&"
           "smpsim merge $(ls -r part*) --format $format | cmp - whole || exit; done");
}
END_TEST

START_TEST(a_wrong_set_of_shards_is_refused_by_name) {
    static const struct {
        const char *command, *message;
    } cases[] = {
        {"smpsim merge 1.json", "missing shard 2/3, 3/3"},
        {"cp 2.json again.json; smpsim merge ?.json again.json",
         "again.json: shard: 2/3 is repeated: it is in 2.json"},
        {"smpsim s.lua --shard 2/3 --seed 2 -o 2.json; smpsim merge ?.json",
         "2.json: shard: it does not match 1.json"},
        {"sed -i s/900/901/ s.lua; smpsim s.lua --shard 3/3 -o 3.json; smpsim merge ?.json",
         "3.json: shard: it does not match"},
        {"smpsim s.lua --shard 3/4 -o 3.json; smpsim merge ?.json", "another number of shards"},
        {"smpsim s.lua -o all.json; smpsim merge all.json",
         "all.json: shard: these results are not a shard"},
        {"truncate -s 2000 2.json; smpsim merge ?.json", "the results are truncated"},
        {"smpsim s.lua --shard 0/3", "--shard: "},
        {"smpsim s.lua --shard 1/3 -o part.csv", "--shard: "},
    };
    write_scenario();
    expect(0, "for i in 1 2 3; do smpsim s.lua --shard $i/3 -o $i.json; done");
    ASSERT_CONTAINS(expect(2, cases[_i].command).err, cases[_i].message);
}
END_TEST

/* The second run would take hours. The signal comes once it has had a second of CPU time. */
START_TEST(an_interrupted_sweep_keeps_what_finished) {
    write_file("s.lua", "return { cpus = '1,2', " NOISY ", adjust = function(cpus) "
                        "return { run = { transactions = cpus == 1 and 10 or 1e10 } } end }");
    expect(128 + 2, "sh -c '(until [ $(cut -d\" \" -f14 /proc/$$/stat) -gt 100 ]; do sleep 0.1; "
                    "done; kill -INT $$) &"
                    "exec env --default-signal=INT \"$SMPSIM\" s.lua -o part.json'");
    const Results *results = results_of("convert part.json");
    ck_assert(results->is_partial && results->run_count == 1 &&
              results->runs[0].transactions == 50);
}
END_TEST

START_TEST(a_damaged_trace_is_named_and_can_be_salvaged) {
    static const char *const damages[] = {
        "smpsim convert whole -o t.bin && head -c -100 t.bin >t",
        "smpsim convert whole -o t.bin && cp t.bin t && printf XXXX | dd of=t bs=1 seek=$(($(wc -c "
        "<t) - 99)) conv=notrunc",
        "gzip <whole | head -c -100 >t",
        "head -c -23 whole >t",
    };
    expect(0, "awk 'BEGIN { print \"smpsim-trace 1\\nthread a\\nwait late\\nwork 1\\nthread b\"; "
              "for (i = 0; i < 200000; i++) "
              "print \"acquire l\\nwork \" 10 + i * i % 89 \"\\nrelease l\\ncommit\"; print \"post "
              "late\" }' >whole");
    expect(0, damages[_i]);
    const char *message = expect(2, "smpsim t --cpus 2").err;
    ASSERT_CONTAINS(message, _i == 1 ? "corrupt" : "truncated");
    ASSERT_CONTAINS(message, "--salvage");
    const Results *results = results_of("t --cpus 2 --salvage");
    ck_assert(results->runs[0].transactions > 50000 && results->runs[0].transactions < 200000);
    ASSERT_CONTAINS(results->notes[0].text, "Only the part before");
    expect(0, "smpsim convert t --salvage -o mended.bin");
    ASSERT_CONTAINS(results_of("mended.bin --cpus 2")->notes[0].text, "Only the part before");
    ck_assert_uint_eq(results_of("mended.bin --cpus 2")->runs[0].transactions,
                      results->runs[0].transactions);
}
END_TEST

START_TEST(a_closed_pipe_is_an_error) {
    write_scenario();
    Shell result = expect(0, "(smpsim s.lua --format json --cpus 1-40; echo status $? >&2) | true");
    ASSERT_CONTAINS(result.err, "standard output: cannot write it: Broken pipe\nstatus 1");
}
END_TEST

void add_sweeps_tests(TCase *tests) {
    ADD_TEST(replications_are_added_until_precise);
    ADD_TEST(an_unsettled_run_gets_a_warning);
    ADD_LOOP(shards_merge_to_the_same_bytes, 3);
    ADD_LOOP(a_wrong_set_of_shards_is_refused_by_name, 9);
    ADD_TEST(an_interrupted_sweep_keeps_what_finished);
    ADD_LOOP(a_damaged_trace_is_named_and_can_be_salvaged, 4);
    ADD_TEST(a_closed_pipe_is_an_error);
}
