/* The command runs once, unless more is asked for. Then each run gets the same input. */
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/launch/host.h"
#include "tests/support/support.h"

#define PREDICT "\"$SMPSIM\" predict --cpus 1,2 -o r.json"

/* Each run adds a line to `runs`: the checksum of its input. */
#define SUMMER "sh -c 'cksum >>runs'"

static bool can_use(const char *options) {
    return (!strstr(options, "--deep") || has_part("smpsim-tracer-amd64-linux")) &&
           (!strstr(options, "--check") || host_usable_cpu_count() > 1);
}

static void assert_runs(int count, const char *input) {
    ck_assert_str_eq(
        read_file("runs"),
        expect(0, format("for _ in $(seq %d); do %s | cksum; done", count, input)).out);
}

static const struct {
    const char *options;
    int runs;
} RUNS[] = {{"", 1}, {"--deep", 1}, {"--deep --rerun", 2}, {"--check", 3}, {"--deep --check", 4}};

START_TEST(each_run_gets_all_of_a_pipe) {
    if (!can_use(RUNS[_i].options))
        return;
    expect(0, format("seq 100000 | " PREDICT " %s -- " SUMMER, RUNS[_i].options));
    assert_runs(RUNS[_i].runs, "seq 100000");
}
END_TEST

START_TEST(a_file_that_is_sorted_from_a_pipe_is_whole) {
    const char *options = _i ? "--check" : "--deep";
    if (can_use(options))
        expect(0, format("seq 20000 | " PREDICT " %s -- sort -n -o out; seq 20000 | cmp - out",
                         options));
}
END_TEST

START_TEST(files_are_wound_back_to_where_they_were) {
    if (!can_use("--check"))
        return;
    expect(0, "seq 3 >in; { read -r _; " PREDICT " --check -- sh -c 'cat - /dev/null <&3 >other; "
              "cat - other | cksum >>runs'; } <in 3<in");
    assert_runs(3, "{ seq 2 3; seq 3; }");
}
END_TEST

START_TEST(input_that_never_ends_is_not_waited_for) {
    if (!can_use("--check"))
        return;
    expect(0, "yes | " PREDICT " --check -- sh -c 'head -n 2 | cksum >>runs'");
    assert_runs(3, "yes | head -n 2");
    expect(0, "mkfifo quiet; " PREDICT " --check -- true <>quiet");
}
END_TEST

START_TEST(what_is_typed_is_typed_again) {
    if (!can_use("--check"))
        return;
    int terminal;
    pid_t child = forkpty(&terminal, NULL, NULL, NULL);
    if (child == 0)
        _exit(system(PREDICT " --check -- sh -c '[ -t 0 ] && cksum >>runs' 2>errors") != 0);
    ck_assert_int_eq(write(terminal, "1\n2\n\4", 5), 5);
    int status;
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
    assert_runs(3, "seq 2");
}
END_TEST

static const struct {
    const char *command, *reason;
} CHANGERS[] = {{"sed -i s/^/x/ in", "its own input in"},
                {"sort -r -o in <in", "its own input on descriptor 0"},
                {"\"${SUBJECT%/*}/modern\" changes_a_mapped_file in", "its own input in"},
                {"sh -c 'sleep 3 >/dev/null 2>&1 &'", "left processes running"},
                {"gzip in", "its own input in"},
                {"sh -c 'echo x >>in; exit 1'", "the command failed"}};

START_TEST(a_command_that_changes_its_input_or_fails_is_not_repeated) {
    if (!can_use("--check"))
        return;
    Shell result = shell(format("seq 3 >in; " PREDICT " --check -- %s", CHANGERS[_i].command));
    ASSERT_CONTAINS(result.err, CHANGERS[_i].reason);
    ck_assert_ptr_null(strstr(result.err, "twice more"));
}
END_TEST

static const struct {
    const char *options, *reason;
} REFUSALS[] = {{"--deep --rerun -- touch ran named", "named is a pipe"},
                {"--deep --rerun -- touch ran --reference=named", "named is a pipe"},
                {"--deep --rerun -- touch ran 7<>named", "descriptor 7 is a pipe"},
                {"--rerun -- touch ran", "--deep"},
                {"--deep --rerun --duration 1s -- touch ran", "--duration"}};

START_TEST(what_cannot_be_repeated_is_refused_first) {
    Shell result = expect(2, format("mkfifo named; smpsim record -o t %s", REFUSALS[_i].options));
    ASSERT_CONTAINS(result.err, REFUSALS[_i].reason);
    ck_assert_int_ne(access("ran", F_OK), 0);
}
END_TEST

void add_reruns_tests(TCase *tests) {
    ADD_LOOP(each_run_gets_all_of_a_pipe, COUNT_OF(RUNS));
    ADD_LOOP(a_file_that_is_sorted_from_a_pipe_is_whole, 2);
    ADD_TEST(files_are_wound_back_to_where_they_were);
    ADD_TEST(input_that_never_ends_is_not_waited_for);
    ADD_TEST(what_is_typed_is_typed_again);
    ADD_LOOP(a_command_that_changes_its_input_or_fails_is_not_repeated, COUNT_OF(CHANGERS));
    ADD_LOOP(what_cannot_be_repeated_is_refused_first, COUNT_OF(REFUSALS));
}
