/* The program, as a user's shell sees it. */
#include "tests/support/support.h"

static void write_scenario(void) {
    write_file("s.lua", "return { cpus = '1-2', workload = { transaction = hold('l', exp(9)) } }");
}

START_TEST(a_trace_alone_gets_an_answer_first) {
    Shell result = shell(
        format("smpsim '%s' --cpus 1,8,12,16,32", source_path("traces/samples/sqlite.trace.gz")));
    ck_assert_int_eq(result.status, 0);
    ck_assert_str_eq(result.err, "");
    const char *verdict =
        format("%.*s", (int)(strstr(result.out, "\n\n") - result.out), result.out);
    ASSERT_CONTAINS(verdict, "levels off near 7.0x");
    ASSERT_CONTAINS(verdict, "sqlite_malloc");
    ASSERT_CONTAINS(result.out, "#####");
    ASSERT_CONTAINS(result.out, "workload.replay=recorded");
}
END_TEST

static const struct {
    const char *command;
    int status;
    const char *part; /* of standard output on success, else of standard error */
} COMMANDS[] = {
    {"smpsim --help", 0, "--list"},
    {"smpsim --list", 0, "hybrid"},
    {"smpsim --version", 0, "smpsim " PACKAGE_VERSION},
    {"smpsim --seed 7 --format=json s.lua", 0, "\"seed\": 7"},
    {"smpsim s.lua -o r.json && cat r.json", 0, "\"smpsim-results\""},
    {"smpsim s.lua -o r.CSV && cat r.CSV", 0, "variant,cpus,"},
    {"smpsim s.lua -o r.json --format csv && cat r.json", 0, "variant,cpus,"},
    {"echo old >real; ln -s real link; smpsim s.lua -o link && cat real", 0, "Speed-up"},
    {"smpsim s.lua -o /dev/stdout", 0, "Speed-up"},
    {"printf 'smpsim-trace 1\\ncpu 0\\nwork 5' | gzip | smpsim /dev/stdin", 0, "Replay"},
    {"printf 'smpsim-trace 1\\ncpu 0\\nwork 5' >t.lua; smpsim t.lua", 0, "Replay"},
    {"smpsim", 2, "Usage"},
    {"smpsim s.lua --cpsu 4", 2, "did you mean \"--cpus\"?"},
    {"smpsim s.lua --cpus", 2, "--cpus: it needs a value"},
    {"smpsim s.lua --cpus 0", 2, "--cpus: "},
    {"smpsim s.lua --jobs 0", 2, "--jobs: "},
    {"smpsim s.lua --seed x", 2, "--seed: "},
    {"smpsim s.lua --format jsno", 2, "did you mean \"json\"?"},
    {"smpsim s.lua --machine none", 2, "--machine: "},
    {"smpsim s.lua --set locks", 2, "KEY=VALUE"},
    {"smpsim s.lua --set locks.l.kind=spinn", 2, "--set: locks.l.kind: "},
    {"smpsim s.lua --show intervals", 2, "run.interval"},
    {"smpsim s.lua s.lua", 2, "alone"},
    {"smpsim none.lua", 2, "none.lua: cannot open"},
    {"smpsim none", 2, "none: cannot open"},
    {"smpsim .", 2, ".: cannot read"},
    {"smpsim s.lua -o ./s.lua", 2, "is an input"},
    {"echo 'return (\"\"):rep(1 << 60)' >t.lua; smpsim t.lua", 2, "t.lua: time: "},
    {"smpsim s.lua -o missing/r.json", 1, "missing/r.json: cannot write"},
    {"smpsim s.lua >/dev/full", 1, "standard output: cannot write"},
    {"smpsim s.lua --set 'workload.transaction=wait(\"e\")'", 3, "deadlock"},
};

START_TEST(a_command_ends_as_documented) {
    write_scenario();
    Shell result = shell(COMMANDS[_i].command);
    ck_assert_msg(result.status == COMMANDS[_i].status, "status %d: %.1500s", result.status,
                  result.err);
    ASSERT_CONTAINS(result.status == 0 ? result.out : result.err, COMMANDS[_i].part);
    ck_assert_str_eq(result.status == 0 ? result.err : result.out, "");
}
END_TEST

static const char *const FAILURE_LEAVES_FAILURES[] = {
    "smpsim s.lua -o r.json --set 'workload.transaction=wait(\"e\")'",
    "ulimit -f 1; smpsim s.lua -o r.json",
};

START_TEST(a_failure_leaves_the_old_output_alone) {
    write_scenario();
    write_file("r.json", "old");
    ck_assert_int_ne(shell(FAILURE_LEAVES_FAILURES[_i]).status, 0);
    ck_assert_str_eq(read_file("r.json"), "old");
    ck_assert_str_eq(shell("LC_ALL=C ls -A | xargs").out, ".err .out r.json s.lua\n");
}
END_TEST

START_TEST(paths_in_a_scenario_are_relative_to_it) {
    const char *folder = format("%0100d", 0); /* longer than Lua's own messages allow */
    shell(format("mkdir %s", folder));
    write_file(format("%s/t", folder), "smpsim-trace 1\ncpu 0\nwork 5");
    write_file(format("%s/m.lua", folder), "\nreturn { wake_cost = exp() }");
    write_file(format("%s/s.lua", folder),
               "return { machine = 'm.lua', workload = { trace = 't' } }");
    ASSERT_CONTAINS(shell(format("smpsim %s/s.lua", folder)).err, format("%s/m.lua:2: ", folder));
    ck_assert_int_eq(shell(format("smpsim %s/s.lua --machine ideal", folder)).status, 0);
}
END_TEST

void add_command_tests(TCase *tests) {
    ADD_TEST(a_trace_alone_gets_an_answer_first);
    ADD_LOOP(a_command_ends_as_documented, COUNT_OF(COMMANDS));
    ADD_LOOP(a_failure_leaves_the_old_output_alone, COUNT_OF(FAILURE_LEAVES_FAILURES));
    ADD_TEST(paths_in_a_scenario_are_relative_to_it);
}
