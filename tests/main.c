/* CK_RUN_SUITE=timing runs one suite alone. */
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/support.h"

#define EACH_SUITE(DO)                                                                             \
    DO(advice)                                                                                     \
    DO(compare)                                                                                    \
    DO(statistics)                                                                                 \
    DO(sweeps)                                                                                     \
    DO(theory)                                                                                     \
    DO(text)                                                                                       \
    DO(ahead)                                                                                      \
    DO(traffic)                                                                                    \
    DO(serial)                                                                                     \
    DO(memory)                                                                                     \
    DO(samples)                                                                                    \
    DO(supervisor)                                                                                 \
    DO(sampled)                                                                                    \
    DO(openmp)                                                                                     \
    DO(confidence)                                                                                 \
    DO(spins)                                                                                      \
    DO(calibration)                                                                                \
    DO(deep)                                                                                       \
    DO(endings)                                                                                    \
    DO(reruns)                                                                                     \
    DO(machine_seen)                                                                               \
    DO(harm)                                                                                       \
    DO(kernel)                                                                                     \
    DO(lives)                                                                                      \
    DO(preload)                                                                                    \
    DO(history)                                                                                    \
    DO(patterns)                                                                                   \
    DO(valgrind)                                                                                   \
    DO(waits)                                                                                      \
    DO(command)                                                                                    \
    DO(files)                                                                                      \
    DO(help)                                                                                       \
    DO(signals)                                                                                    \
    DO(deadlock)                                                                                   \
    DO(effects)                                                                                    \
    DO(holding)                                                                                    \
    DO(limits)                                                                                     \
    DO(lines)                                                                                      \
    DO(machines)                                                                                   \
    DO(pools)                                                                                      \
    DO(properties)                                                                                 \
    DO(queueing)                                                                                   \
    DO(timing)                                                                                     \
    DO(running_ahead)                                                                              \
    DO(flood)                                                                                      \
    DO(bends)                                                                                      \
    DO(kinds)                                                                                      \
    DO(colour)                                                                                     \
    DO(reports)                                                                                    \
    DO(timeline)                                                                                   \
    DO(histogram)                                                                                  \
    DO(json)                                                                                       \
    DO(lock_stat)                                                                                  \
    DO(other_tools)                                                                                \
    DO(shards)                                                                                     \
    DO(study)                                                                                      \
    DO(cpu_set)                                                                                    \
    DO(bad_scenarios)                                                                              \
    DO(definitions)                                                                                \
    DO(repeatable)                                                                                 \
    DO(scenarios)                                                                                  \
    DO(settings)                                                                                   \
    DO(distribution)                                                                               \
    DO(excerpts)                                                                                   \
    DO(queues)                                                                                     \
    DO(bad_traces)                                                                                 \
    DO(extraction)                                                                                 \
    DO(forms)                                                                                      \
    DO(paths)                                                                                      \
    DO(replay)                                                                                     \
    DO(salvage)

#define DECLARE_SUITE(name) void add_##name##_tests(TCase *tests);
EACH_SUITE(DECLARE_SUITE)

#define LIST_SUITE(name) {#name, add_##name##_tests},
static const struct {
    const char *name;
    void (*add_tests)(TCase *);
} SUITES[] = {EACH_SUITE(LIST_SUITE)};

typedef struct {
    atomic_int next_suite, tests, failures;
} Progress;

static void run_suite(const char *name, void (*add_tests)(TCase *), Progress *progress) {
    const char *wanted = getenv("CK_RUN_SUITE");
    if (wanted && strcmp(wanted, name) != 0)
        return;
    Suite *suite = suite_create(name);
    TCase *tests = tcase_create(name);
    tcase_add_checked_fixture(tests, support_setup, support_teardown);
    tcase_set_timeout(tests, 300); /* only to end a hang */
    add_tests(tests);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    progress->tests += srunner_ntests_run(runner);
    progress->failures += srunner_ntests_failed(runner);
    srunner_free(runner);
}

static void run_free_suites(Progress *progress) {
    for (size_t next; (next = (size_t)progress->next_suite++) < COUNT_OF(SUITES);)
        run_suite(SUITES[next].name, SUITES[next].add_tests, progress);
}

/* Two processes share the suites, to halve the wait. */
int main(void) {
    Progress *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = progress == MAP_FAILED ? -1 : fork();
    if (child < 0)
        return EXIT_FAILURE;
    run_free_suites(progress);
    if (child == 0)
        return EXIT_SUCCESS;
    int status;
    bool has_finished = waitpid(child, &status, 0) == child && status == 0;
    printf("In all, %d tests ran and %d failed.\n", progress->tests, progress->failures);
    return has_finished && progress->tests > 0 && progress->failures == 0 ? EXIT_SUCCESS
                                                                          : EXIT_FAILURE;
}
