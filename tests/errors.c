/* Bad input gets its place and its cause, and nothing hangs. */
#include "sim/limits.h"
#include "tests/support.h"

#define WITH(keys) "return { cpus = 2, workload = { transaction = hold('runq', 10) }, " keys " }"
#define OPS(ops) "return { cpus = 2,\nworkload = { transaction = { " ops " } } }"

typedef struct {
    const char *input, *start, *part;
} BadInput;

static const BadInput BAD_SCENARIOS[] = {
    {WITH("locks = { runq = { kind = 'spinn' } }"),
     "s.lua: locks.runq.kind: ", "\"spinn\" is not a lock kind; did you mean \"spin\"?"},
    {WITH("lokcs = {}"), "s.lua: lokcs: unknown key", "did you mean \"locks\"?"},
    {WITH("locks = { rnuq = {} }"), "s.lua: locks.rnuq: ", "did you mean \"runq\"?"},
    {WITH("locks = { ['x*'] = {} }"), "s.lua: locks[\"x*\"]: ", "matches no lock"},
    {WITH("locks = { runq = 'spin' }"), "s.lua: locks.runq: ", "expected a table"},
    {WITH("locks = { runq = { shards = 1.5 } }"), "s.lua: locks.runq.shards: ", "whole number"},
    {WITH("locks = { runq = { remove = 1 } }"), "s.lua: locks.runq.remove: ", "true or false"},
    {WITH("machine = 'idael'"), "s.lua: machine: ", "did you mean \"ideal\"?"},
    {WITH("machine = { wake_cost = -1 }"), "s.lua: machine.wake_cost: ", "negative"},
    {WITH("machine = { wake_cost = '5 mins' }"), "s.lua: machine.wake_cost: ", "\"5us\""},
    {WITH("machine = { step_ns = 0 }"), "s.lua: machine.step_ns: ", "not 0"},
    {WITH("scheduler = { notify = 'some' }"), "s.lua: scheduler.notify: ", "one, idle, all"},
    {WITH("scheduler = { quantum = 0 }"), "s.lua: scheduler.quantum: ", "at least"},
    {WITH("scheduler = { wake = { sleep(1) } }"), "s.lua: scheduler.wake: ", "kernel path"},
    {WITH("scheduler = { wake = hold('k', 1) }, locks = { k = { kind = 'hybrid' } }"),
     "s.lua: locks.k.kind: ", "spinning kind"},
    {WITH("variants = { v = { run = { sead = 1 } } }"), "s.lua: variants.v.run.sead: ", "\"seed\""},
    {WITH("variants = { base = {} }"), "s.lua: variants.base: ", "another name"},
    {WITH("adjust = function() return { cpus = 4 } end"), "s.lua: adjust(2).cpus: ", "only"},
    {WITH("adjust = function()\nerror('no') end"), "s.lua:2: no", ""},
    {WITH("run = { transactions = 1e11 }"), "s.lua: run.transactions: ", "limit"},
    {WITH("run = { interval = 1, transactions = 1e6 }"), "s.lua: run.interval: ", "limit"},
    {"return { cpus = 4097, workload = {} }", "s.lua: cpus: ", "4096"},
    {"return { cpus = '8-2', workload = {} }", "s.lua: cpus: ", "backwards"},
    {"return {}", "s.lua: workload: ", "missing"},
    {"return { workload = {} }", "s.lua: workload: ", "needs transaction"},
    {"return { workload = { work(1) } }", "s.lua: workload[1]: ", "inside the transaction"},
    {"return { workload = { trace = 'none' } }", "s.lua: workload.trace: ", "cannot open"},
    {"return { workload = { threads = 1, threads_per_cpu = 1 } }", "s.lua: workload: ", "not both"},
    {"return { workload = { threads_per_cpu = 1e6, transaction = work(1) } }",
     "s.lua: workload: ", "limit"},
    {"", "s.lua: return: ", "table"},
    {"\n\nreturn {", "s.lua:3: ", "<eof>"},
    {"\x1bLua", "s.lua:1: ", "binary"},
    {"\xff\xfer", "s.lua:1: ", "UTF-16"},
    {"\nerror({})", "s.lua:2: ", "error"},
    {"os.execute('true')", "s.lua:1: ", "sandbox"},
    {OPS("wrok(1)"), "s.lua:2: ", "did you mean \"work\"?"},
    {OPS("work(0/0)"), "s.lua:2: work(duration): ", "nan"},
    {OPS("work(1e13)"), "s.lua:2: ", "limit"},
    {OPS("work(uniform(9, 1))"), "s.lua:2: ", "more than"},
    {OPS("work(empirical{})"), "s.lua:2: ", "empty"},
    {OPS("hold('l')"), "s.lua:2: hold(", "not nil"},
    {OPS("hold('l', work(1), work(2))"), "s.lua:2: hold(", "not an op"},
    {OPS("hold('\\xff', 1)"), "s.lua:2: ", "UTF-8"},
    {OPS("maybe(2, {})"), "s.lua:2: maybe(", "from 0 to 1"},
    {OPS("choose{ { 0, {} } }"), "s.lua:2: ", "every weight"},
    {OPS("choose{ work(1) }"), "s.lua:2: ", "{weight, ops}"},
    {OPS("work(1), typo, work(2)"), "s.lua: workload.transaction: ", "nil"},
    {OPS("exp(5)"), "s.lua: workload.transaction: ", "not a distribution"},
    {OPS("times(1e6, times(1e6, {}))"), "s.lua:2: ", "limit"},
    {"local t = {} t[1] = t " OPS("t"), "s.lua: workload.transaction: ", "deeper"},
    {"local t = {} for _ = 1, 99 do t = { t, t } end " OPS("t"), "s.lua: workload.", "limit"},
    {"while true do end", "s.lua:1: ", "time limit"},
    {"while true do pcall(function() while true do end end) end", "s.lua:1: ", "time limit"},
    {"local s = 'x' while true do s = s .. s end", "s.lua: memory: ", "256 MiB"},
    {"local function f() return 1 + f() end f()", "s.lua:1: ", "overflow"},
    {OPS(""), "s.lua: workload: ", "no simulated time"},
    {"return { run = { transactions = 1e10 }, workload = { transaction = work(0) } }",
     "s.lua: workload: ", "no simulated time"},
    {"return { cpus = 4096, workload = { threads = 1, transaction = sleep(4e12) } }",
     "s.lua: run: ", "limit"},
    {"return { cpus = 2, workload = { { transaction = wait('never') },"
     "{ background = true, transaction = work(1) } } }",
     "s.lua: workload: the run cannot finish", "a post to \"never\""},
};

static const BadInput BAD_TRACES[] = {
    {"", "t.trace:1: ", "empty"},
    {"thread a\n", "t.trace:1: ", "smpsim-trace 1"},
    {"smpsim-trace 2\n", "t.trace:1: ", "version \"2\""},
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

START_TEST(a_bad_scenario_is_refused) {
    assert_refused(attempt_lua(BAD_SCENARIOS[_i].input), ERROR_INPUT, &BAD_SCENARIOS[_i]);
}
END_TEST

START_TEST(a_bad_trace_is_refused) {
    write_file("t.trace", BAD_TRACES[_i].input);
    assert_refused(attempt_trace(), ERROR_INPUT, &BAD_TRACES[_i]);
}
END_TEST

START_TEST(a_damaged_file_is_refused) {
    static const BadInput damages[] = {
        {"head -c 100000 \"$sample\"", "t.trace:", "truncated"},
        {"head -c -4 \"$sample\"", "t.trace:", "truncated"},
        {"head -c -8 \"$sample\"; printf 12345678", "t.trace:", "corrupt"},
        {"printf 'smpsim-trace 1\\ncpu 0\\0'", "t.trace:2: ", "NUL"},
        {"echo smpsim-trace 1; head -c 300000 /dev/zero | tr '\\0' x", "t.trace:2: ", "longer"},
        {"echo smpsim-trace 1; echo cpu 0; seq -f 'acquire %g' 5000", "t.trace:4099: ", "limit"},
    };
    shell(format("sample='%s'; { %s; } >t.trace", source_path("traces/samples/sqlite.trace.gz"),
                 damages[_i].input));
    assert_refused(attempt_trace(), ERROR_INPUT, &damages[_i]);
}
END_TEST

#define CROSSED                                                                                    \
    "{ name = 'ab', threads = 1, transaction = hold('a', { work(9), hold('b', 1) }) },"            \
    "{ name = 'ba', threads = 1, transaction = hold('b', { work(9), hold('a', 1) }) }"
#define CYCLE "thread \"ab 1\" holds \"a\" and waits for \"b\", held by thread \"ba 1\""

static const BadInput DEADLOCKS[] = {
    {"cpus = 2, workload = {" CROSSED "}", "s.lua: deadlock: at step 9, ", CYCLE},
    {"cpus = 2, locks = { ['*'] = { kind = 'suspend' } }, workload = {" CROSSED "}",
     "s.lua: deadlock", CYCLE},
    /* Time slices go on for ever. */
    {"cpus = 1, scheduler = { quantum = 5 }, workload = {" CROSSED "}", "s.lua: deadlock", CYCLE},
    /* Another thread finishes the run. */
    {"cpus = 3, workload = {" CROSSED ", { threads = 1, transaction = work(5) } }",
     "s.lua: deadlock", CYCLE},
    {"cpus = 1, workload = { transaction = { work(1), wait('e') } }", "s.lua: deadlock",
     "waits for a post to \"e\""},
    {"cpus = 2, workload = { transaction = barrier('b', 3) }", "s.lua: deadlock", "barrier \"b\""},
    /* Spinners take turns behind a holder that never wakes. */
    {"cpus = 1, workload = { threads = 3, transaction = hold('l', wait('e')) }", "s.lua: deadlock",
     "holds \"l\" and waits for a post"},
    {"cpus = 1, scheduler = { dispatch = hold('runq', 1) },"
     "workload = { transaction = hold('runq', sleep(5)) }",
     "s.lua: deadlock", "the dispatch path on CPU 0 waits for \"runq\""},
    {"cpus = 1, locks = { l = { preempt = false } },"
     "workload = { threads = 2, transaction = hold('l', iowait(5)) }",
     "s.lua: deadlock", "waits for a CPU"},
};

START_TEST(a_deadlock_says_who_waits_for_what) {
    assert_refused(attempt_lua(format("return { %s }", DEADLOCKS[_i].input)), ERROR_DEADLOCK,
                   &DEADLOCKS[_i]);
}
END_TEST

START_TEST(the_first_failure_is_reported_whatever_the_jobs) {
    write_file("s.lua", "return { workload = {" CROSSED "} }");
    const char *alone = attempt((ScenarioRequest){.path = "s.lua"}, 1)->error.message;
    ASSERT_CONTAINS(alone, "deadlock");
    ck_assert_str_eq(attempt((ScenarioRequest){.path = "s.lua"}, 16)->error.message, alone);
}
END_TEST

void add_errors_tests(TCase *tests) {
    ADD_LOOP(a_bad_scenario_is_refused, COUNT_OF(BAD_SCENARIOS));
    ADD_LOOP(a_bad_trace_is_refused, COUNT_OF(BAD_TRACES));
    ADD_LOOP(a_damaged_file_is_refused, 6);
    ADD_LOOP(a_deadlock_says_who_waits_for_what, COUNT_OF(DEADLOCKS));
    ADD_TEST(the_first_failure_is_reported_whatever_the_jobs);
}
