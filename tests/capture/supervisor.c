/* Static, Go and Java programs. The right answers follow from how those in tests/programs are
 * built.
 */
#include "capture/sources/supervisor/supervisor.h"

#include "tests/support/support.h"

#define RECORD "\"$(dirname \"$SUBJECT\")/without_perf\" \"$SMPSIM\" record --as-cpus 8 -o t "
#define IN_STEP "\"$(dirname \"$SUBJECT\")/in_step\""

typedef struct {
    const char *behaviour;
    double least, most;
    const char *cause, *place; /* each is NULL if it may be any */
} KnownAnswer;

static void check_shape(const char *program, KnownAnswer shape) {
    expect(0, format(RECORD "-- %s %s", program, shape.behaviour));
    const Results *results = results_of("t --machine x86-48 --set machine.smt=1 --cpus 1,8");
    const Run *run = &results->runs[1];
    ck_assert_double_gt(run->speedup, shape.least);
    ck_assert_double_lt(run->speedup, shape.most);
    if (shape.cause)
        ck_assert_str_eq(run->limit.cause, shape.cause);
    if (shape.place)
        ASSERT_CONTAINS(strcmp(run->limit.cause, "lock") == 0 ? run->limit.name : run->limit.where,
                        shape.place);
}

/* 4.5, 4, 8 and 1. */
static const KnownAnswer STATIC_SHAPES[] = {{"has_phases", 3.5, 5.4, .cause = "thread"},
                                            {"has_busy_lock", 2.6, 5.2, "lock", "table_lock"},
                                            {"has_idle_lock", 5.8, .most = 8.1},
                                            {"takes_turns", 0.9, .most = 1.5}};

START_TEST(a_static_program_gets_its_known_answer) {
    check_shape(IN_STEP, STATIC_SHAPES[_i]);
}
END_TEST

/* 3.3, 4 and 8. */
static const KnownAnswer GO_SHAPES[] = {{"serial", 2.4, 4.2, "thread", "main.loadTable"},
                                        {"lock", 2.6, 5.2, "lock", "main.update (shapes.go:"},
                                        {"private", 5.8, .most = 8.1}};

static bool build_go(void) {
    if (!has_program("go"))
        return false;
    expect(0, format("GOCACHE=\"$(dirname \"$SUBJECT\")/go-cache\" GOPATH=\"$PWD\" go build "
                     "-ldflags='-s -w' %s",
                     source_path("tests/programs/shapes.go")));
    return true;
}

/* Either scales well, and gets under 3 if turns end inside its lock. A busy host's late ticks can
 * lower one recording's answer, so the best of five counts. */
START_TEST(a_go_program_that_prints_scales) {
    if (!build_go())
        return;
    double speedup = 0;
    for (int tries = 0; tries < 5 && speedup <= 3.5; tries++) {
        expect(0, format(RECORD "-- ./shapes %s > written 2>&1", _i ? "logs" : "prints"));
        speedup = results_of("t --machine x86-48 --set machine.smt=1 --cpus 1,8")->runs[1].speedup;
    }
    ck_assert_double_gt(speedup, 3.5);
}
END_TEST

START_TEST(a_stripped_go_program_gets_its_known_answer) {
    if (build_go())
        check_shape("./shapes", GO_SHAPES[_i]);
}
END_TEST

/* Twenty sleeps of 10 ms each last as long on any number of CPUs. */
START_TEST(sleeps_keep_their_length_beside_the_work) {
    if (_i == 1 && !build_go())
        return;
    expect(0, format(RECORD "-- %s sleeps", _i == 0 ? IN_STEP : "./shapes"));
    ck_assert_double_gt(results_of("t --cpus 8")->runs[0].elapsed / 1e6, 190);
}
END_TEST

/* Eight busy threads make the program's clock run at an eighth of the outside world's. */
START_TEST(only_work_that_follows_the_outside_world_is_hurried) {
    expect(0, format("mkfifo in; " RECORD "-- " IN_STEP " %s <in | { read -r _ && sleep 0.1 && "
                     "echo; true; } >in",
                     _i ? "awaits_input" : "has_phases"));
    expect(!_i, "smpsim convert t | grep '^doubt hurried '");
}
END_TEST

/* At most 3.1, 2, about 1, and 8, less the JVM's start. */
static const KnownAnswer JAVA_SHAPES[] = {{"serial", 1.2, 3.3, "thread", "Shapes.loadTable"},
                                          {"lock", 1.1, 2.6, "lock", "Shapes."},
                                          {"counter", 0, 2.2, .cause = "line"},
                                          {"adder", 2.6, .most = 8.1}};

START_TEST(a_java_program_gets_its_known_limit) {
    if (!has_program("javac"))
        return;
    expect(0, format("javac -d . %s", source_path("tests/programs/Shapes.java")));
    check_shape("java Shapes", JAVA_SHAPES[_i]);
}
END_TEST

static const char *const WARY[] = {"keeps_time",     "ignores_signals", "handles_a_signal",
                                   "awaits_signals", "stops_a_child",   "execs_from_a_thread",
                                   "sees_its_cpus",  "sees_no_jump"};

START_TEST(the_program_notices_nothing) {
    ck_assert_str_eq(shell(format(RECORD "-- " IN_STEP " %s || echo failed", WARY[_i])).out, "");
}
END_TEST

static const struct {
    const char *arguments;
    int status;
    const char *out, *err_part;
} COMMANDS[] = {
    {"-- sh -c 'echo a | tr a b; exit 3'", 3, "b\n", "status 3"},
    {"-- sh -c 'kill -TERM $$'", 143, "", "SIGTERM"},
    {"-- sh -c '(sleep 0.1; echo late) &'", 0, "late\n", ""},
    {"--delay 0.05s --duration 0.2s -- sh -c 'for i in $(seq 30); do sleep 0.02; done; nproc'", 0,
     "8\n", "window has closed"},
    {"--delay 20s -- true", 2, "", "nothing was recorded"},
    {"-- ./none", 127, "", "./none: cannot run it"},
    {"-- ./setuid ran", 2, "", "has not run it, since it is setuid"},
    {"-- sh -c './setuid ran; true'", 0, "ran\n", "ran unwatched, since ./setuid is setuid"},
    {"--deep -- true", 2, "", "--supervise: "},
};

START_TEST(a_supervised_command_ends_as_documented) {
    expect(0, "cp /bin/echo setuid; chmod u+s setuid");
    Shell result =
        expect(COMMANDS[_i].status, format(RECORD "--supervise %s", COMMANDS[_i].arguments));
    ck_assert_str_eq(result.out, COMMANDS[_i].out);
    ASSERT_CONTAINS(result.err, COMMANDS[_i].err_part);
}
END_TEST

START_TEST(a_sanitizers_build_is_refused) {
    write_file("a.c", "#include <stdio.h>\nint main(void) { puts(\"ran\"); }\n");
    if (shell("cc -fsanitize=address a.c").status != 0)
        return;
    Shell result = expect(2, RECORD "--supervise -- ./a.out");
    ck_assert_str_eq(result.out, "");
    ASSERT_CONTAINS(result.err, "is built with a sanitizer");
}
END_TEST

/* The pipe closes only when every process has gone. */
START_TEST(nothing_outlives_a_killed_supervisor) {
    Shell result = expect(0, "TMPDIR=. \"$SMPSIM\" record --supervise -o t -- sh -c "
                             "'sleep 100 & echo begun; kill -KILL $PPID; sleep 100' | cat");
    ck_assert_str_eq(result.out, "begun\n");
}
END_TEST

START_TEST(a_script_that_starts_a_static_program_is_told_to_supervise) {
    ASSERT_CONTAINS(expect(0, RECORD "-- sh -c '" IN_STEP " has_phases; true'").err, "--supervise");
}
END_TEST

void add_supervisor_tests(TCase *tests) {
    if (!HAS_NAMES || !supervisor_exists())
        return;
    ADD_LOOP(a_static_program_gets_its_known_answer, COUNT_OF(STATIC_SHAPES));
    ADD_LOOP(a_go_program_that_prints_scales, 2);
    ADD_LOOP(a_stripped_go_program_gets_its_known_answer, COUNT_OF(GO_SHAPES));
    ADD_LOOP(sleeps_keep_their_length_beside_the_work, 2);
    ADD_LOOP(only_work_that_follows_the_outside_world_is_hurried, 2);
    ADD_LOOP(a_java_program_gets_its_known_limit, COUNT_OF(JAVA_SHAPES));
    ADD_LOOP(the_program_notices_nothing, COUNT_OF(WARY));
    ADD_LOOP(a_supervised_command_ends_as_documented, COUNT_OF(COMMANDS));
    ADD_TEST(a_sanitizers_build_is_refused);
    ADD_TEST(nothing_outlives_a_killed_supervisor);
    ADD_TEST(a_script_that_starts_a_static_program_is_told_to_supervise);
}
