/* A bad trace gets its place and its cause. */
#include "base/limits.h"
#include "tests/support/support.h"

typedef struct {
    const char *input, *start, *part;
} BadInput;

static const BadInput BAD_TRACES[] = {
    {"", "t.trace:1: ", "empty"},
    {"thread a\n", "t.trace:1: ", "smpsim-trace 1"},
    {"smpsim-trace 9\n", "t.trace:1: ", "version \"9\""},
    {"smpsim-trace 3\ncommand exitted 0 0", "t.trace:2: ", "did you mean \"exited\"?"},
    {"smpsim-trace 3\ncommand exited 256 0", "t.trace:2: ", "at most 255"},
    {"smpsim-trace 1\nspin a 5\n", "t.trace:2: ", "starts with \"smpsim-trace 2\""},
    {"smpsim-trace 2\nprefer a writer\n", "t.trace:2: ", "did you mean \"writers\""},
    {"smpsim-trace 1\n", "t.trace:1: ", "no threads"},
    {"smpsim-trace 1\nwork 1", "t.trace:2: ", "no thread has started"},
    {"smpsim-trace 1\nunit ms", "t.trace:2: ", "steps, ns"},
    {"smpsim-trace 1\nlock l suspnd\ncpu 0\nwork 1", "t.trace:2: ", "did you mean \"suspend\"?"},
    {"smpsim-trace 1\nlock l spin\nlock l hybrid", "t.trace:3: ", "at t.trace:2"},
    {"smpsim-trace 1\ncpu 1.5", "t.trace:2: ", "whole number"},
    {"smpsim-trace 1\ncpu 0\naquire l", "t.trace:3: ", "did you mean \"acquire\"?"},
    {"smpsim-trace 1\ncpu 0\nwork", "t.trace:3: ", "too few"},
    {"smpsim-trace 1\ncpu 0\nwork 1 200", "t.trace:3: ", "too many"},
    {"smpsim-trace 1\ncpu 0\nwork 1,200", "t.trace:3: ", "not a number"},
    {"smpsim-trace 1\ncpu 0\nwork nan", "t.trace:3: ", "not a number"},
    {"smpsim-trace 1\ncpu 0\nwork 0x10", "t.trace:3: ", "not a number"},
    {"smpsim-trace 1\ncpu 0\nwork -1", "t.trace:3: ", "negative"},
    {"smpsim-trace 1\ncpu 0\nwork 1e30", "t.trace:3: ", "limit"},
    {"smpsim-trace 1\ncpu 0\nacquire \"l", "t.trace:3: ", "closing quote"},
    {"smpsim-trace 1\ncpu 0\nacquire \"\\q\"", "t.trace:3: ", "JSON"},
    {"smpsim-trace 1\ncpu 0\nacquire a\"b", "t.trace:3: ", "quote"},
    {"smpsim-trace 1\ncpu 0\nacquire \xe9", "t.trace:3: ", "UTF-8"},
    {"smpsim-trace 1\ncpu 0\nrelease l", "t.trace:3: ", "does not hold"},
    {"smpsim-trace 1\ncpu 0\nacquire l\nwork 1\ncpu 1", "t.trace:3: ", "without releasing"},
    {"smpsim-trace 1\ncpu 0\nbarrier b 2\nbarrier b 3", "t.trace:4: ", "2 earlier"},
    {"smpsim-trace 1\ncpu 0\nbarrier b 0", "t.trace:3: ", "at least 1"},
    {"smpsim-trace 1\ncpu 0\n", "t.trace: workload: ", "no simulated time"},
};

static void assert_refused(const Outcome *outcome, ErrorKind kind, const BadInput *bad) {
    const char *message = outcome->error.message;
    ck_assert_msg(outcome->error.kind == kind &&
                      strncmp(message, bad->start, strlen(bad->start)) == 0,
                  "got status %d and: %.1500s", outcome->error.kind, message);
    ASSERT_CONTAINS(message, bad->part);
}

static const Outcome *attempt_trace(void) {
    return attempt((ScenarioRequest){.traces = (const char *[]){"t.trace"}, .trace_count = 1}, 2);
}

START_TEST(a_bad_trace_is_refused) {
    write_file("t.trace", BAD_TRACES[_i].input);
    assert_refused(attempt_trace(), ERROR_INPUT, &BAD_TRACES[_i]);
}
END_TEST

static const BadInput DAMAGED_FILE_DAMAGES[] = {
    {"head -c 100000 \"$sample\"", "t.trace:", "truncated"},
    {"head -c -4 \"$sample\"", "t.trace:", "truncated"},
    {"head -c -8 \"$sample\"; printf 12345678", "t.trace:", "corrupt"},
    {"echo smpsim-trace 1 | gzip; echo thread b", "t.trace:1: ", "other bytes follow"},
    {"cat \"$sample\"; printf '\\0\\0x'", "t.trace:", "other bytes follow"},
    {"printf 'smpsim-trace 1\\ncpu 0\\0'", "t.trace:2: ", "NUL"},
    {"echo smpsim-trace 1; head -c 300000 /dev/zero | tr '\\0' x", "t.trace:2: ", "longer"},
    {"echo smpsim-trace 1; echo cpu 0; seq -f 'acquire %g' 5000", "t.trace:4099: ", "limit"},
};

START_TEST(a_damaged_file_is_refused) {
    shell(format("sample='%s'; { %s; } >t.trace", source_path("traces/samples/sqlite.trace.gz"),
                 DAMAGED_FILE_DAMAGES[_i].input));
    assert_refused(attempt_trace(), ERROR_INPUT, &DAMAGED_FILE_DAMAGES[_i]);
}
END_TEST

void add_bad_traces_tests(TCase *tests) {
    ADD_LOOP(a_bad_trace_is_refused, COUNT_OF(BAD_TRACES));
    ADD_LOOP(a_damaged_file_is_refused, COUNT_OF(DAMAGED_FILE_DAMAGES));
}
