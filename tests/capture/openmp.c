/* OpenMP replays as it is meant, under gcc's runtime and LLVM's. See tests/programs/teams.c. */
#include "capture/arch/instructions.h"
#include "tests/support/support.h"

static const struct {
    const char *behaviour;
    double speedup;
    bool is_locked;
} CONSTRUCTS[] = {
    {"static_loop", 2, false}, {"dynamic_loop", 8, false},
    {"guided_loop", 8, false}, {"critical", 2, true},
    {"lock", 2, true},         {"single", 4.5, false},
    {"tasks", 8, false},       {"many_regions", 4.5, false},
    {"two_chains", 2, false},  {"task_tree", 8, false},
    {"task_loop", 8, false},
};

static bool build_teams(const char *compiler) {
    Shell build = shell(format("%s -O2 -g -fopenmp -I%s %s -o teams", compiler, source_path(""),
                               source_path("tests/programs/teams.c")));
    return build.status == 0 || getenv("SMPSIM_TEST_EVERYTHING");
}

/* It allows for a start-up of some milliseconds, and tries again in case the host has stalled. */
static void check_construct(const char *compiler, size_t which) {
    if (!build_teams(compiler))
        return;
    const Results *results = NULL;
    double speedup = CONSTRUCTS[which].speedup;
    for (int tries = 0; tries < 3 && (!results || results->runs[1].speedup < 0.7 * speedup);
         tries++) {
        expect(0, format("smpsim record %s --as-cpus 8 -o t -- ./teams %s",
                         which % 2 && !CONSTRUCTS[which].is_locked ? "" : "--one-cpu",
                         CONSTRUCTS[which].behaviour));
        results = results_of("t --cpus 1,8 --machine x86-48 --set machine.smt=1");
    }
    ck_assert_double_gt(results->runs[1].speedup, 0.7 * speedup);
    ck_assert_double_lt(results->runs[1].speedup, 1.12 * speedup);
    ck_assert_int_eq(strcmp(results->runs[1].limit.cause, "lock") == 0,
                     CONSTRUCTS[which].is_locked);
}

START_TEST(gcc_s_runtime_is_followed) {
    check_construct("gcc", (size_t)_i);
}
END_TEST

START_TEST(llvm_s_runtime_is_followed) {
    check_construct("clang", (size_t)_i);
}
END_TEST

START_TEST(only_a_task_that_cannot_be_followed_is_a_doubt) {
    if (!build_teams("gcc"))
        return;
    expect(0, format("smpsim record -o t -- ./teams %s", _i ? "detached_task" : "tasks"));
    expect(!_i, "smpsim convert t | grep '^doubt unseen_tasks '");
}
END_TEST

void add_openmp_tests(TCase *tests) {
    if (decoding_obstacle())
        return;
    ADD_LOOP(only_a_task_that_cannot_be_followed_is_a_doubt, 2);
    ADD_LOOP(gcc_s_runtime_is_followed, COUNT_OF(CONSTRUCTS));
    ADD_LOOP(llvm_s_runtime_is_followed, COUNT_OF(CONSTRUCTS));
}
