/* Interruptions and closed pipes. */
#include "tests/support/support.h"

#define NOISY                                                                                      \
    "workload = { transaction = { work(exp(900)), hold('a', exp(100)), hold('b', lognormal(50, "   \
    "3)) } }"

static void write_scenario(void) {
    write_file("s.lua",
               "return { cpus = '1-4,200', variants = { v = { locks = { a = { kind = 'mcs' } } } },"
               "run = { transactions = 300, interval = '100us' }, machine = 'x86-48', " NOISY " }");
}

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

START_TEST(a_closed_pipe_is_an_error) {
    write_scenario();
    Shell result = expect(0, "(smpsim s.lua --format json --cpus 1-40; echo status $? >&2) | true");
    ASSERT_CONTAINS(result.err, "standard output: cannot write it: Broken pipe\nstatus 1");
}
END_TEST

void add_signals_tests(TCase *tests) {
    ADD_TEST(an_interrupted_sweep_keeps_what_finished);
    ADD_TEST(a_closed_pipe_is_an_error);
}
