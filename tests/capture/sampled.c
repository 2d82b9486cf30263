/* What one plain run finds, with perf events refused. The right answers follow from how
 * tests/programs/sharing.c is built, and the machine is given, so that the host's does not matter.
 */
#include "capture/arch/instructions.h"
#include "tests/support/support.h"

#define RECORD "\"${SUBJECT%/*}/without_perf\" \"$SMPSIM\" record --one-cpu --as-cpus 8 -o t --"
#define SHARING "\"${SUBJECT%/*}/sharing\""
#define ON_EIGHT "t --machine x86-48 --set machine.smt=1 --cpus 1,8"

static const Results *predict(const char *arguments) {
    expect(0, format("%s %s %s", RECORD, SHARING, arguments));
    return results_of(ON_EIGHT);
}

/* Half of the work is under each of the program's own locks. */
static const struct {
    const char *arguments, *cause, *name, *sharing;
} LIMITED[] = {
    {"counter 8 3000000 20", "line", "hits", "true"},
    {"neighbours 8 6000000 4", "line", "cells", "false"},
    {"random_number 8 1500000 20", "lock", "", NULL},
    {"spin 8 80000 200 200", "lock", "own_word", NULL},
    {"yield 8 80000 200 200", "lock", "own_word", NULL},
    {"futex 8 80000 200 200", "lock", "own_word", NULL},
    {"semaphore 8 2000 0 10000", "lock", "one_unit", NULL},
    {"ticket 8 80000 200 200", "lock", "tickets", NULL},
    {"queue 8 80000 200 200", "lock", "tail", NULL},
    {"forked 8 80000 200 200", "lock", "futex (sharing.c:", NULL},
};

START_TEST(what_is_shared_is_priced_and_named) {
    const Results *results = predict(LIMITED[_i].arguments);
    const Run *run = &results->runs[1];
    ck_assert_double_lt(run->speedup, 3);
    ck_assert_str_eq(run->limit.cause, LIMITED[_i].cause);
    ASSERT_CONTAINS(run->limit.name, LIMITED[_i].name);
    if (LIMITED[_i].sharing)
        ck_assert_str_eq(lock_of(run, run->limit.name)->sharing, LIMITED[_i].sharing);
}
END_TEST

static const char *const SCALING[] = {"own_counter 8 150000 200", "padded 8 150000 200",
                                      "pin 8 5000 3000 3000",     "allocation 8 30000 1000",
                                      "readers 8 5000 3000 3000", "signals 8 100 0 300000"};

START_TEST(what_keeps_nobody_out_scales) {
    ck_assert_double_gt(predict(SCALING[_i])->runs[1].speedup, 5);
}
END_TEST

START_TEST(padding_an_array_is_one_change) {
    expect(0, RECORD " " SHARING " neighbours 32 1500000 4");
    const Run *run = &results_of(ON_EIGHT " --set locks.cells.private=true")->runs[1];
    ck_assert_double_gt(run->speedup, 6);
}
END_TEST

/* A round is 8 parts of work and one more, and takes 2. */
START_TEST(spinning_at_a_barrier_is_no_work) {
    ASSERT_NEAR(predict("barrier 8 100 300000 300000")->runs[1].speedup, 4.5, 0.25);
}
END_TEST

/* A round takes some tens of microseconds, and a fifth of it is under the lock. */
START_TEST(a_long_hold_of_a_spin_lock_is_given_to_its_holder) {
    ASSERT_NEAR(predict("spin 8 2500 40000 10000")->runs[1].speedup, 5, 0.5);
}
END_TEST

/* Stopping a thread often, to find its spins, adds nothing to its work. */
START_TEST(short_phases_between_spins_keep_their_length) {
    double alone = predict("padded 8 300 30000")->runs[1].cpu_time[ACTIVITY_WORK];
    double spinning = predict("spinning_barrier 8 300 30000 0")->runs[1].cpu_time[ACTIVITY_WORK];
    ASSERT_NEAR(spinning, alone, 0.5);
}
END_TEST

/* A preempted holder would otherwise make one CPU several times slower, and eight seem better. */
START_TEST(a_posix_spin_lock_is_judged_against_its_work) {
    ASSERT_NEAR(predict("posix_spin 8 1000 10000 10000")->runs[1].speedup, 2, 0.2);
}
END_TEST

/* They have a quarter of the work. */
START_TEST(the_writers_of_a_hidden_lock_take_turns) {
    const Run *run = &predict("writers 8 1000 0 50000")->runs[1];
    ck_assert_double_gt(run->speedup, 1.3);
    ck_assert_double_lt(run->speedup, 6.5);
}
END_TEST

/* The disk may really hold up a run, as when the kernel is writing that file back. */
START_TEST(waiting_for_another_writer_is_not_waiting_for_the_disk) {
    const char *cause = "blocking";
    for (int tries = 0; tries < 3 && strcmp(cause, "blocking") == 0; tries++) {
        expect(0, format("rm -f written; %s %s %s > written", RECORD, SHARING,
                         _i ? "writing 8 4000 3000" : "printing 8 10000 2000 200"));
        cause = results_of(ON_EIGHT)->runs[1].limit.cause;
    }
    ck_assert_str_ne(cause, "blocking");
}
END_TEST

START_TEST(a_program_under_a_sanitizer_runs_and_is_doubted) {
    if (shell(format("cc -fsanitize=undefined -D_GNU_SOURCE -pthread -I%s %s -o checked",
                     source_path(""), source_path("tests/programs/sharing.c")))
            .status != 0)
        return;
    ASSERT_CONTAINS(expect(0, RECORD " ./checked counter 4 10000").err, "under a sanitizer");
}
END_TEST

void add_sampled_tests(TCase *tests) {
    if (!HAS_NAMES || decoding_obstacle())
        return;
    ADD_LOOP(what_is_shared_is_priced_and_named, COUNT_OF(LIMITED));
    ADD_LOOP(what_keeps_nobody_out_scales, COUNT_OF(SCALING));
    ADD_TEST(padding_an_array_is_one_change);
    ADD_TEST(spinning_at_a_barrier_is_no_work);
    ADD_TEST(a_long_hold_of_a_spin_lock_is_given_to_its_holder);
    ADD_TEST(short_phases_between_spins_keep_their_length);
    ADD_TEST(a_posix_spin_lock_is_judged_against_its_work);
    ADD_TEST(the_writers_of_a_hidden_lock_take_turns);
    ADD_LOOP(waiting_for_another_writer_is_not_waiting_for_the_disk, 2);
    ADD_TEST(a_program_under_a_sanitizer_runs_and_is_doubted);
}
