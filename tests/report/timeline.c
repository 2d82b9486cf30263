/* The timeline for Perfetto. */
#include "tests/support/awkward.h"
#include "tests/support/support.h"

/* The sum of the slices of one name, in nanoseconds. */
static double time_in_slices(const char *name, double *last_end) {
    json_t *top = json_load_file("timeline.json", 0, NULL);
    ck_assert_ptr_nonnull(top);
    double sum = 0;
    size_t index;
    json_t *event;
    json_array_foreach(json_object_get(top, "traceEvents"), index, event) {
        double length = 1000 * json_number_value(json_object_get(event, "dur"));
        *last_end =
            fmax(*last_end, 1000 * json_number_value(json_object_get(event, "ts")) + length);
        sum += strcmp(json_string_value(json_object_get(event, "name")), name) == 0 ? length : 0;
    }
    json_decref(top);
    return sum;
}

START_TEST(a_timeline_adds_up_and_changes_nothing) {
    write_awkward_scenario();
    const char *options =
        _i ? "--machine x86-48 --set 'locks.*.kind=futex' --set workload.threads=9" : "";
    const Run *run = &results_of(format("s.lua %s --timeline timeline.json", options))->runs[0];
    double end = 0;
    for (const LockResult *lock = run->locks; lock < run->locks + run->lock_count; lock++)
        ASSERT_NEAR(time_in_slices(lock->name, &end), lock->counters.hold_total * run->step_ns,
                    1e-3);
    expect(0, "smpsim s.lua --set run.warmup=0 --timeline timeline.json --window 1ms+50us");
    end = 0;
    ASSERT_NEAR(time_in_slices("running thread 1", &end), 45000, 0.25);
    ASSERT_NEAR(end, 1050000, 1e-9);
}
END_TEST

void add_timeline_tests(TCase *tests) {
    ADD_LOOP(a_timeline_adds_up_and_changes_nothing, 2);
}
