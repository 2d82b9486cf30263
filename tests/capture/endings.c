/* A failed run is no answer, and costs the user nothing. */
#include <pty.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/support.h"

static const struct {
    const char *script;
    int status, signal;
    const char *words;
} FAILURES[] = {
    {"kill -SEGV $$", 128 + SIGSEGV, SIGSEGV, "crashed with signal 11 (SIGSEGV)"},
    {"exit 3", 3, 0, "exited with an error, status 3"},
    {"kill -KILL $$", 128 + SIGKILL, SIGKILL, "was killed by signal 9"},
    {"trap \"exit 0\" TERM; kill -TERM $PPID; while :; do :; done", 0, SIGTERM, "was interrupted"},
};

static void assert_failure(const Results *results, size_t row) {
    ck_assert_str_eq(results->confidence, "low");
    ck_assert_uint_eq(results->command.status, (uint64_t)FAILURES[row].status);
    ck_assert_uint_eq(results->command.signal, (uint32_t)FAILURES[row].signal);
    ASSERT_CONTAINS(results->notes[0].text, FAILURES[row].words);
}

START_TEST(a_failure_is_said_first) {
    expect(FAILURES[_i].status,
           format("ulimit -c 0; smpsim predict --cpus 1,2 --keep t -o r.json -- sh -c '%s'",
                  FAILURES[_i].script));
    assert_failure(results_of("convert r.json"), (size_t)_i);
    assert_failure(results_of("t --cpus 2"), (size_t)_i);
    const char *table = expect(0, "smpsim convert r.json | tr '\\n' ' ' | cut -d. -f1").out;
    ASSERT_CONTAINS(table, FAILURES[_i].words);
    ck_assert(!results_of("convert r.json")->has_advice);
}
END_TEST

START_TEST(a_success_is_in_the_results_too) {
    expect(0, "smpsim predict --cpus 1 -o r.json -- true");
    ASSERT_CONTAINS(expect(0, "tr -d ' \\n' <r.json").out,
                    "\"command\":{\"status\":0,\"signal\":null,\"failed\":false}");
}
END_TEST

START_TEST(the_monitor_says_so_too) {
    expect(3, "smpsim monitor -o m.json -- sh -c 'exit 3'");
    assert_failure(results_of("convert m.json"), 1);
}
END_TEST

/* It ends by itself, in the given way, once smpsim has written the trace. */
static const struct {
    const char *ending;
    int status;
    const char *confidence;
} AFTER_A_WINDOW[] = {{"kill -TERM $$", 128 + SIGTERM, "high"},
                      {"trap \"exit 1\" TERM; kill -TERM $PPID; while :; do :; done", 1, "high"},
                      {"kill -SEGV $$", 128 + SIGSEGV, "low"}};

START_TEST(only_a_stop_after_the_window_is_no_failure) {
    expect(AFTER_A_WINDOW[_i].status,
           format("ulimit -c 0; smpsim predict --cpus 1,2 --duration 100ms --keep t -o r.json -- "
                  "sh -c 'until [ -e t ]; do :; done; %s'",
                  AFTER_A_WINDOW[_i].ending));
    const Results *results = results_of("convert r.json");
    ck_assert_int_eq(results_are_of_failure(results), *AFTER_A_WINDOW[_i].confidence == 'l');
    ck_assert_uint_eq(results->command.status, (uint64_t)AFTER_A_WINDOW[_i].status);
}
END_TEST

static const char *const WAYS_TO_KEEP[] = {"record -o t", "predict --cpus 1 --keep t",
                                           "record --instructions -o t"};

START_TEST(an_old_trace_outlives_a_failed_command) {
    if (strstr(WAYS_TO_KEEP[_i], "--instructions") && !has_part("smpsim-tracer-amd64-linux"))
        return;
    write_file("t", "the old trace");
    write_file("t.failed", "an older failure");
    Shell result = expect(1, format("smpsim %s -- false", WAYS_TO_KEEP[_i]));
    ck_assert_str_eq(read_file("t"), "the old trace");
    ck_assert_str_eq(read_file("t.failed"), "an older failure");
    ASSERT_CONTAINS(result.err, "t.failed1");
    ck_assert(results_are_of_failure(results_of("t.failed1 --cpus 1")));
}
END_TEST

START_TEST(a_window_s_trace_replaces_the_old_one_unless_the_command_then_fails) {
    write_file("t", "the old trace");
    expect(_i, format("smpsim record --duration 100ms -o t -- sh -c 'while [ ! -e t ] || "
                      "grep -sq \"the old trace\" t; do :; done; exit %d'",
                      _i));
    ck_assert_str_eq(expect(0, "ls t*").out, _i ? "t\nt.failed\n" : "t\n");
    ck_assert_int_eq(strcmp(read_file("t"), "the old trace") == 0, _i);
}
END_TEST

START_TEST(ctrl_c_ends_a_shell_s_loop) {
    int terminal;
    pid_t child = forkpty(&terminal, NULL, NULL, NULL);
    if (child == 0) {
        signal(SIGINT, SIG_DFL);
        execlp("bash", "bash", "-c",
               "for _ in 1 2; do \"$SMPSIM\" record -o t -- sh -c 'echo run >>runs; echo; "
               "exec sleep 20'; done 2>errors",
               NULL);
        _exit(1);
    }
    ck_assert(read(terminal, &(char){0}, 1) == 1 && write(terminal, "\3", 1) == 1);
    ck_assert_int_eq(waitpid(child, NULL, 0), child);
    ck_assert_str_eq(read_file("runs"), "run\n");
}
END_TEST

static const char *const EMPTY_RECORDINGS[] = {"predict --delay 5s -- true",
                                               "record -o t --delay 5s -- true",
                                               "record -o t --delay 1s --duration 10ms -- sleep 2"};

START_TEST(an_empty_recording_is_an_error) {
    write_file("t", "the old trace");
    Shell result = expect(2, format("smpsim %s", EMPTY_RECORDINGS[_i]));
    ASSERT_CONTAINS(result.err, "nothing was recorded");
    ck_assert_ptr_null(strstr(result.err, "Speed-up"));
    ck_assert_str_eq(read_file("t"), "the old trace");
}
END_TEST

static const struct {
    const char *job;
    bool is_doubt;
} LEFTOVERS[] = {{"\"$SUBJECT\" holds", true}, {"sleep 3", true}, {"sleep 0.05", false}};

START_TEST(work_that_is_left_running_is_a_doubt) {
    Shell result =
        expect(0, format("smpsim record --one-cpu -o t -- sh -c '%s &'", LEFTOVERS[_i].job));
    ck_assert_int_eq(contains(result.err, "left processes running"), LEFTOVERS[_i].is_doubt);
}
END_TEST

static const Outcome *attempt_cut(const char *text, const char *end, bool salvages) {
    write_bytes("cut", text, (size_t)(end - text));
    return attempt(
        (ScenarioRequest){.traces = (const char *[]){"cut"}, 1, "2", .salvages = salvages}, 1);
}

START_TEST(a_recording_that_is_cut_at_any_line_is_truncated) {
    const char *text =
        expect(0, "smpsim record -o t -- \"$SUBJECT\" condition; smpsim convert t").out;
    const char *last = text + strlen(text) - 1;
    for (const char *end = strchr(strstr(text, "\nwork ") + 1, '\n'); end < last;
         end = strchr(end + 1, '\n')) {
        ASSERT_CONTAINS(attempt_cut(text, end + 1, false)->error.message, "is truncated");
        ck_assert_uint_eq(attempt_cut(text, end + 1, true)->results.run_count, 1);
    }
    ck_assert_int_eq(attempt_cut(text, last + 1, false)->error.kind, ERROR_NONE);
}
END_TEST

START_TEST(an_older_recording_that_lacks_its_wakers_is_truncated) {
    const char *text = read_file(source_path("tests/fixtures/recorded-v1.trace"));
    ASSERT_CONTAINS(attempt_cut(text, strstr(text, "\nend ") + 1, false)->error.message,
                    "is truncated");
}
END_TEST

static const char *const NEWEST_FIXTURES[] = {"failed-v3.trace", "failed-v3.bin",
                                              "instructions-v3.trace", "instructions-v3.bin"};

START_TEST(version_3_says_how_the_command_ended) {
    const Results *results =
        results_of(format("'%s/%s' --cpus 1", source_path("tests/fixtures"), NEWEST_FIXTURES[_i]));
    assert_failure(results, 0);
    ck_assert_double_eq(results->runs[0].elapsed / results->runs[0].replications, 100);
}
END_TEST

START_TEST(extracted_locks_end_as_their_trace_did) {
    ck_assert_str_eq(expect(0, format("smpsim convert '%s' --format locks | sed -n '2p;$p'",
                                      source_path("tests/fixtures/instructions-v3.trace")))
                         .out,
                     "command killed 139 11\ncomplete\n");
}
END_TEST

void add_endings_tests(TCase *tests) {
    ADD_LOOP(a_failure_is_said_first, COUNT_OF(FAILURES));
    ADD_TEST(a_success_is_in_the_results_too);
    ADD_TEST(the_monitor_says_so_too);
    ADD_LOOP(only_a_stop_after_the_window_is_no_failure, COUNT_OF(AFTER_A_WINDOW));
    ADD_LOOP(an_old_trace_outlives_a_failed_command, COUNT_OF(WAYS_TO_KEEP));
    ADD_LOOP(a_window_s_trace_replaces_the_old_one_unless_the_command_then_fails, 2);
    ADD_TEST(ctrl_c_ends_a_shell_s_loop);
    ADD_LOOP(an_empty_recording_is_an_error, COUNT_OF(EMPTY_RECORDINGS));
    ADD_LOOP(work_that_is_left_running_is_a_doubt, COUNT_OF(LEFTOVERS));
    ADD_TEST(a_recording_that_is_cut_at_any_line_is_truncated);
    ADD_TEST(an_older_recording_that_lacks_its_wakers_is_truncated);
    ADD_LOOP(version_3_says_how_the_command_ended, COUNT_OF(NEWEST_FIXTURES));
    ADD_TEST(extracted_locks_end_as_their_trace_did);
}
