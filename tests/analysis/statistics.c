/* Statistics, against published tables. */
#include <stdlib.h>

#include "analysis/sweep/replications.h"
#include "analysis/sweep/statistics.h"
#include "base/text.h"
#include "sched/cpu_set.h"
#include "sim/event_queue.h"
#include "sim/timers.h"
#include "tests/support/support.h"

START_TEST(t_values_match_the_tables) {
    ASSERT_NEAR(student_t95(1), 12.706, 1e-4);
    ASSERT_NEAR(student_t95(2), 4.303, 2e-4);
    ASSERT_NEAR(student_t95(4), 2.776, 2e-4);
    ASSERT_NEAR(student_t95(9), 2.262, 2e-4);
    ASSERT_NEAR(student_t95(9999), 1.960, 2e-4);
    /* Rates of 9, 10 and 11 have a deviation of 1. */
    Sample samples[] = {{18, 2e9, 0}, {20, 2e9, 0}, {22, 2e9, 0}};
    Run run = {.step_ns = 1,
               .elapsed = 6e9,
               .transactions = 60,
               .samples.items = samples,
               .samples.count = 3};
    replications_conclude(&(Experiment){.model = &(Model){.group_count = 0}}, &run);
    ASSERT_NEAR(run.throughput_ci95, 4.303 / sqrt(3), 2e-4);
}
END_TEST

void add_statistics_tests(TCase *tests) {
    ADD_TEST(t_values_match_the_tables);
}
