/* What --deep finds in real programs. The right answers follow from how tests/programs/sharing.c is
 * built. The step and the machine are given, so that the host's speed does not matter. */
#include "capture/launch/calibrate.h"
#include "tests/support/support.h"

#ifdef HAVE_LIBDW

#define SHARING "\"${SUBJECT%/*}/sharing\""

static const Run *predict(const char *arguments) {
    expect(0, format("smpsim record --deep --step 0.3ns --as-cpus 8 -o t -- %s %s", SHARING,
                     arguments));
    const Results *results = results_of("t --machine x86-48 --set machine.smt=1 --cpus 1,8");
    ck_assert_str_eq(results->confidence, "high");
    return &results->runs[1];
}

static const struct {
    const char *behaviour, *name, *kind;
} LOCKS[] = {
    {"spin", "own_word", "ttas"},    {"yield", "own_word", "ttas"}, {"futex", "own_word", "futex"},
    {"ticket", "tickets", "ticket"}, {"queue", "tail", "mcs"},      {"forked", NULL, "futex"},
};

/* Half of the work is under the lock, so no number of CPUs gives more than 2. */
START_TEST(a_lock_is_found_with_its_kind) {
    const Run *run = predict(format("%s 8 2000 3000 3000", LOCKS[_i].behaviour));
    ck_assert_str_eq(run->limit.cause, "lock");
    const LockResult *lock = lock_of(run, LOCKS[_i].name ? LOCKS[_i].name : run->limit.name);
    ck_assert_str_eq(lock->name, run->limit.name);
    ck_assert_str_eq(lock->kind, LOCKS[_i].kind);
    ASSERT_NEAR((double)lock->counters.acquisitions, 8 * 2000, 0.15);
    ck_assert_double_lt(run->speedup, 2.2);
}
END_TEST

START_TEST(readers_of_a_word_go_on_together) {
    const Run *run = predict("readers 8 2000 3000 3000");
    ck_assert_str_eq(lock_of(run, "own_word")->kind, "rwspin");
    ck_assert_double_gt(run->speedup, 4);
}
END_TEST

/* The holds follow one another so closely that they might be taken for a waiter's attempts. */
START_TEST(short_reads_before_a_wait_are_reads) {
    const char *kind = lock_of(predict("readers 2 50000 100 100"), "own_word")->kind;
    ASSERT_CONTAINS("rwspin, or a line if no writer was seen to keep anyone out", kind);
}
END_TEST

START_TEST(a_shared_line_is_named) {
    const Run *run = predict(_i ? "neighbours 8 100000 20" : "counter 8 100000 20");
    ck_assert_str_eq(run->limit.cause, "line");
    ck_assert_str_eq(run->limit.name, _i ? "cells" : "hits");
    ck_assert_str_eq(lock_of(run, run->limit.name)->sharing, _i ? "false" : "true");
}
END_TEST

static const char *const SCALING[] = {"own_counter 8 100000 200", "padded 8 100000 200",
                                      "pin 8 3000 3000 3000", "allocation 8 20000 1000"};

START_TEST(what_keeps_nobody_out_scales) {
    ck_assert_double_gt(predict(SCALING[_i])->speedup, 6.4);
}
END_TEST

/* A round is 8 parts of work and one more, and takes 2. */
START_TEST(spinning_at_a_barrier_is_no_work) {
    ASSERT_NEAR(predict("barrier 8 300 30000 30000")->speedup, 4.5, 0.1);
}
END_TEST

START_TEST(the_lock_inside_random_is_found) {
    const Run *run = predict("random_number 8 20000 20");
    ck_assert_str_eq(run->limit.cause, "lock");
    ck_assert_double_lt(run->speedup, 1);
}
END_TEST

START_TEST(output_and_status_are_passed_on) {
    Shell result = expect(7, "smpsim record --deep -o t -- sh -c 'echo hello; exit 7'");
    ck_assert_str_eq(result.out, "hello\n");
}
END_TEST

/* Each round of its loop is four instructions, and needs the last round's product and sum: four
 * cycles, where the usual guess gives two and a half. */
START_TEST(an_instruction_s_time_is_estimated_from_its_loop) {
    const char *warnings =
        expect(0, "smpsim record --deep -o t -- " SHARING " own_counter 2 1000 50000").err;
    ASSERT_CONTAINS(warnings, "off by a factor of 2");
    double step_ns =
        strtod(strstr(warnings, "estimated to take ") + strlen("estimated to take "), NULL);
    ASSERT_NEAR(step_ns, calibrate_cycle_ns(), 0.3);
    ASSERT_CONTAINS(expect(0, "smpsim convert t").out, "doubt instruction_time 2");
}
END_TEST

START_TEST(time_in_the_kernel_is_still_a_doubt) {
    expect(0, "smpsim record --deep --as-cpus 4 -o t -- \"${SUBJECT%/*}/waits\" stays_in_kernel");
    ASSERT_CONTAINS(results_of("t --cpus 4")->range.cause, "in the kernel");
}
END_TEST

START_TEST(a_program_that_valgrind_refuses_gets_the_reason) {
    Shell result = shell("cp /bin/true own && chmod u+s own && smpsim record --deep -o t -- ./own");
    ck_assert_int_ne(result.status, 0);
    ASSERT_CONTAINS(result.err, "it is setuid");
}
END_TEST

void add_deep_tests(TCase *tests) {
    if (!has_part("smpsim-tracer-amd64-linux"))
        return;
    ADD_LOOP(a_lock_is_found_with_its_kind, COUNT_OF(LOCKS));
    ADD_TEST(readers_of_a_word_go_on_together);
    ADD_TEST(short_reads_before_a_wait_are_reads);
    ADD_LOOP(a_shared_line_is_named, 2);
    ADD_LOOP(what_keeps_nobody_out_scales, COUNT_OF(SCALING));
    ADD_TEST(spinning_at_a_barrier_is_no_work);
    ADD_TEST(the_lock_inside_random_is_found);
    ADD_TEST(output_and_status_are_passed_on);
    ADD_TEST(an_instruction_s_time_is_estimated_from_its_loop);
    ADD_TEST(time_in_the_kernel_is_still_a_doubt);
    ADD_TEST(a_program_that_valgrind_refuses_gets_the_reason);
}

#else

void add_deep_tests(TCase *tests) {
    (void)tests;
}

#endif
