/* CK_RUN_SUITE=timing runs one suite alone. */
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/support.h"

#define EACH_SUITE(DO)                                                                             \
    DO(advice);                                                                                    \
    DO(compare);                                                                                   \
    DO(statistics);                                                                                \
    DO(sweeps);                                                                                    \
    DO(theory);                                                                                    \
    DO(text);                                                                                      \
    DO(ahead);                                                                                     \
    DO(traffic);                                                                                   \
    DO(serial);                                                                                    \
    DO(memory);                                                                                    \
    DO(samples);                                                                                   \
    DO(supervisor);                                                                                \
    DO(sampled);                                                                                   \
    DO(openmp);                                                                                    \
    DO(confidence);                                                                                \
    DO(spins);                                                                                     \
    DO(calibration);                                                                               \
    DO(deep);                                                                                      \
    DO(endings);                                                                                   \
    DO(reruns);                                                                                    \
    DO(machine_seen);                                                                              \
    DO(harm);                                                                                      \
    DO(kernel);                                                                                    \
    DO(lives);                                                                                     \
    DO(preload);                                                                                   \
    DO(history);                                                                                   \
    DO(patterns);                                                                                  \
    DO(valgrind);                                                                                  \
    DO(waits);                                                                                     \
    DO(command);                                                                                   \
    DO(files);                                                                                     \
    DO(help);                                                                                      \
    DO(signals);                                                                                   \
    DO(deadlock);                                                                                  \
    DO(effects);                                                                                   \
    DO(holding);                                                                                   \
    DO(limits);                                                                                    \
    DO(lines);                                                                                     \
    DO(machines);                                                                                  \
    DO(pools);                                                                                     \
    DO(properties);                                                                                \
    DO(queueing);                                                                                  \
    DO(timing);                                                                                    \
    DO(running_ahead);                                                                             \
    DO(flood);                                                                                     \
    DO(bends);                                                                                     \
    DO(kinds);                                                                                     \
    DO(colour);                                                                                    \
    DO(reports);                                                                                   \
    DO(timeline);                                                                                  \
    DO(histogram);                                                                                 \
    DO(json);                                                                                      \
    DO(lock_stat);                                                                                 \
    DO(other_tools);                                                                               \
    DO(shards);                                                                                    \
    DO(study);                                                                                     \
    DO(cpu_set);                                                                                   \
    DO(bad_scenarios);                                                                             \
    DO(definitions);                                                                               \
    DO(repeatable);                                                                                \
    DO(scenarios);                                                                                 \
    DO(settings);                                                                                  \
    DO(distribution);                                                                              \
    DO(excerpts);                                                                                  \
    DO(queues);                                                                                    \
    DO(bad_traces);                                                                                \
    DO(extraction);                                                                                \
    DO(forms);                                                                                     \
    DO(paths);                                                                                     \
    DO(replay);                                                                                    \
    DO(salvage)

#define DECLARE_SUITE(name) void add_##name##_tests(TCase *tests)
EACH_SUITE(DECLARE_SUITE);

static void add_suite(SRunner *runner, const char *name, void (*add_tests)(TCase *),
                      bool is_wanted) {
    if (!is_wanted)
        return;
    Suite *suite = suite_create(name);
    TCase *tests = tcase_create(name);
    tcase_add_checked_fixture(tests, support_setup, support_teardown);
    tcase_set_timeout(tests, 300); /* only to end a hang */
    add_tests(tests);
    suite_add_tcase(suite, tests);
    srunner_add_suite(runner, suite);
}

typedef enum { PASSED, FAILED, NONE_RAN } Verdict;

static Verdict run_half(int half) {
    SRunner *runner = srunner_create(NULL);
    int number = 0;
#define ADD_SUITE(name) add_suite(runner, #name, add_##name##_tests, number++ % 2 == half)
    EACH_SUITE(ADD_SUITE);
    srunner_run_all(runner, CK_ENV);
    Verdict verdict = srunner_ntests_failed(runner) > 0 ? FAILED
                      : srunner_ntests_run(runner) > 0  ? PASSED
                                                        : NONE_RAN;
    srunner_free(runner);
    return verdict;
}

/* Two processes share the suites, to halve the wait. */
int main(void) {
    pid_t child = fork();
    if (child == 0)
        return (int)run_half(1);
    Verdict own = run_half(0);
    int status;
    Verdict other = child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status)
                        ? (Verdict)WEXITSTATUS(status)
                        : FAILED;
    bool has_passed = (own == PASSED && other == NONE_RAN) || (other == PASSED && own != FAILED);
    return has_passed ? 0 : 1;
}
