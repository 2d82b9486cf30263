/* A bad scenario gets its place and its cause, and nothing hangs. */
#include "base/limits.h"
#include "tests/support/support.h"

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
    {OPS("work(0/0)"), "s.lua:2: work(duration [, bytes]): ", "nan"},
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

static void assert_refused(const Outcome *outcome, ErrorKind kind, const BadInput *bad) {
    const char *message = outcome->error.message;
    ck_assert_msg(outcome->error.kind == kind &&
                      strncmp(message, bad->start, strlen(bad->start)) == 0,
                  "got status %d and: %.1500s", outcome->error.kind, message);
    ASSERT_CONTAINS(message, bad->part);
}

START_TEST(a_bad_scenario_is_refused) {
    assert_refused(attempt_lua(BAD_SCENARIOS[_i].input), ERROR_INPUT, &BAD_SCENARIOS[_i]);
}
END_TEST

void add_bad_scenarios_tests(TCase *tests) {
    ADD_LOOP(a_bad_scenario_is_refused, COUNT_OF(BAD_SCENARIOS));
}
