/* Sets of CPUs. */
#include <stdlib.h>

#include "analysis/sweep/replications.h"
#include "analysis/sweep/statistics.h"
#include "base/text.h"
#include "sched/cpu_set.h"
#include "sim/event_queue.h"
#include "sim/timers.h"
#include "tests/support/support.h"

START_TEST(a_cpu_set_wraps_round) {
    CpuSet set = {0};
    ck_assert_uint_eq(cpu_set_next(&set, 7), NO_CPU);
    cpu_set_add(&set, 3);
    cpu_set_add(&set, 4095);
    ck_assert_uint_eq(cpu_set_next(&set, 3), 3);
    ck_assert_uint_eq(cpu_set_next(&set, 4), 4095);
    cpu_set_remove(&set, 4095);
    ck_assert_uint_eq(cpu_set_next(&set, 4), 3);
    ck_assert_uint_eq(cpu_set_next(&set, 4095), 3);
}
END_TEST

void add_cpu_set_tests(TCase *tests) {
    ADD_TEST(a_cpu_set_wraps_round);
}
