/* Lock extraction, on instruction traces worked by hand. */
#include "tests/support/support.h"

static void write_instructions(const char *body) {
    write_file("t.trace", format("smpsim-instructions 1\n"
                                 "symbol 0x1000 0x40 spinlock\nsymbol 0x2000 0x40 spinunlock\n"
                                 "symbol 0x3000 0x400 foobar\nsymbol 0x4000 0x400 other\n"
                                 "symbol 0x1234 0x4 runq\nsymbol 0x8000 0x100 table\n"
                                 "routine acquire spinlock\nroutine release spinunlock\n%s",
                                 body));
}

#define ACQUIRE(from, back, steps, lock)                                                           \
    "branch " #from " 0x1000 " #steps "\natomic " #lock "\nbranch 0x1020 " #back " 6\n"
#define RELEASE(from, back, steps, lock)                                                           \
    "branch " #from " 0x2000 " #steps "\nstore " #lock "\nbranch 0x2010 " #back " 4\n"

static const struct {
    const char *instructions, *locks;
} CASES[] = {
    {"cpu 0\n" ACQUIRE(0x3010, 0x3014, 12, 0x1234) RELEASE(0x3080, 0x3084, 30, 0x1234) "commit",
     "cpu 0;work 18;acquire runq foobar;work 30;release runq foobar;work 4;commit;"},
    /* Nested, and released out of order by another routine. A lock with no symbol is its address.
     */
    {"thread a\n" ACQUIRE(0x3010, 0x3014, 1, 0x8010) ACQUIRE(
         0x3020, 0x3024, 10, 0x9000) "branch 0x3030 0x4000 5\n" RELEASE(0x4010, 0x4014, 20, 0x8010)
         RELEASE(0x4020, 0x4024, 7, 0x9000),
     "thread a;work 7;acquire table+0x10 foobar;work 16;acquire 0x9000 foobar;work 25;"
     "release table+0x10 other;work 11;release 0x9000 other;work 4;"},
    /* Spinning, partly in a helper, with a forward branch in the loop. Only the last pass is work.
     */
    {"cpu 0\nbranch 0x3010 0x1000 12\natomic 0x1234\nbranch 0x1008 0x1030 3\n"
     "branch 0x1034 0x4000 2\nbranch 0x4004 0x1038 2\nload 0x1234\nbranch 0x103c 0x1030 9000\n"
     "branch 0x103e 0x1004 4\natomic 0x1234\nbranch 0x1020 0x3014 6\n" RELEASE(0x3080, 0x3084, 30,
                                                                               0x1234),
     "cpu 0;work 18;acquire runq foobar;work 30;release runq foobar;work 4;"},
    /* Two CPUs, switched in the middle of a routine and of a hold. */
    {"cpu 0\n" ACQUIRE(0x3010, 0x3014, 1,
                       0x1234) "cpu 1\nbranch 0x4010 0x1000 2\natomic 0x1234\n"
                               "cpu 0\nbranch 0x3020 0x3040 100\ncpu 1\nbranch 0x1010 0x1004 50\n"
                               "cpu 0\n" RELEASE(
                                   0x3080, 0x3084, 30,
                                   0x1234) "cpu 1\nbranch 0x1020 0x4014 6\n" RELEASE(0x4080, 0x4084,
                                                                                     9, 0x1234),
     "cpu 0;work 7;acquire runq foobar;work 130;release runq foobar;work 4;"
     "cpu 1;work 8;acquire runq other;work 9;release runq other;work 4;"},
    /* An argument beats an atomic, which beats an earlier store. */
    {"cpu 0\nbranch 0x3010 0x1000 1\nstore 0x7ff0\natomic 0x1234\natomic 0x9000\nbranch 0x1020 "
     "0x3014 1\n"
     "branch 0x3080 0x2000 5\nstore 0x7ff0\natomic 0x9000\nargument 0x1234\nbranch 0x2010 0x3084 "
     "1\n",
     "cpu 0;work 2;acquire runq foobar;work 5;release runq foobar;work 1;"},
    /* Failures, inside the routine and after it. */
    {"cpu 0\nbranch 0x3010 0x1000 1\natomic 0x1234\nfailed\nbranch 0x1020 0x3014 6\n" ACQUIRE(
         0x3010, 0x3014, 2, 0x1234) "failed\nunit ns\niowait 5",
     "cpu 0;work 15;unit ns;iowait 5;unit steps;"},
    /* A caller with no symbol, a thread that ends holding, and two locks of one name. */
    {"symbol 0x9000 4 runq\nthread a\n" ACQUIRE(0x5010, 0x5015, 1, 0x1234)
         ACQUIRE(0x5020, 0x5025, 1, 0x9000) "end a",
     "group @0x9000 runq;thread a;work 7;acquire runq;work 7;acquire @0x9000;release runq;release "
     "@0x9000;end a;"},
};

static const char *extract(const char *path) {
    Shell result =
        shell(format("smpsim convert '%s' --format locks | tail -n +2 | tr '\\n' ';'", path));
    ck_assert_str_eq(result.err, "");
    return result.out;
}

START_TEST(extraction_is_exact_in_both_forms) {
    write_instructions(CASES[_i].instructions);
    ck_assert_str_eq(extract("t.trace"), CASES[_i].locks);
    ck_assert_int_eq(
        shell("smpsim convert t.trace -o t.bin && smpsim convert t.bin -o again.txt").status, 0);
    ck_assert_str_eq(extract("t.bin"), CASES[_i].locks);
    ck_assert_str_eq(extract("again.txt"), CASES[_i].locks);
}
END_TEST

/* CPU 0 holds from 7 to 137. CPU 1 asks at 8, holds from 137 to 146, and ends at 150. */
START_TEST(an_instruction_trace_simulates) {
    write_instructions(CASES[3].instructions);
    const Run *run = run_of("cpus = 2, workload = { trace = 't.trace' }");
    ck_assert_double_eq(run->elapsed, 150);
    ck_assert_double_eq(lock_of(run, "runq")->counters.wait_total, 129);
}
END_TEST

START_TEST(version_1_still_opens) {
    const char *path = source_path(_i ? "tests/fixtures/instructions-v1.bin"
                                      : "tests/fixtures/instructions-v1.trace");
    ck_assert_str_eq(extract(path),
                     "lock runq ticket;thread main;work 18;acquire runq foobar;work 30;"
                     "release runq foobar;sleep 500;work 7;acquire runq foobar;work 20;"
                     "release runq cleanup;work 8;commit;");
}
END_TEST

static const struct {
    const char *instructions, *message;
} MISTAKES[] = {
    {"branch 1 2 3", "t.trace:10: no thread has started"},
    {"cpu 0\nbranch 0x30z0 1 1", "t.trace:11: \"0x30z0\" is not a whole number"},
    {"cpu 0\nbranch 1 1 -1", "t.trace:11: \"-1\" is not a whole number"},
    {"cpu 0\nload 0x10000000000000000", "t.trace:11: "},
    {"cpu 0\nwork 5",
     "t.trace:11: \"work\" belongs in a trace that starts with \"smpsim-trace 1\""},
    {"cpu 0\nbrnch 1 2 3", "did you mean \"branch\"?"},
    {"cpu 0\nfailed", "t.trace:11: \"failed\" follows no call"},
    {"routine aquire x", "did you mean \"acquire\"?"},
    {"routine acquire ghost\ncpu 0\n", "t.trace:10: routine \"ghost\" has no symbol"},
    {"routine release spinlock", "t.trace:10: routine \"spinlock\" is declared as acquire"},
    {"cpu 0\nbranch 0x3010 0x1000 1\nbranch 0x1020 0x3014 1",
     "t.trace:12: the call of the lock routine on line 11 names no lock"},
    {"cpu 0\n" RELEASE(0x3080, 0x3084, 30, 0x1234), "t.trace:11: the thread releases \"runq\""},
    {"cpu 0\n" ACQUIRE(0x3010, 0x3014, 1, 0x1234),
     "t.trace:11: thread \"cpu 0\" acquires \"runq\""},
};

START_TEST(a_mistake_is_placed) {
    write_instructions(MISTAKES[_i].instructions);
    Shell result = shell("smpsim t.trace");
    ck_assert_int_eq(result.status, 2);
    ASSERT_CONTAINS(result.err, MISTAKES[_i].message);
}
END_TEST

START_TEST(a_routine_that_never_returns_is_warned_of) {
    write_instructions(
        "thread a\nbranch 0x3010 0x1000 12\natomic 0x1234\nbranch 0x1020 0x4000 6\n");
    ASSERT_CONTAINS(expect(0, "smpsim convert t.trace --format locks").out,
                    "on line 11 never returns");
}
END_TEST

START_TEST(nowait_needs_version_2) {
    const char *fixture = source_path("tests/fixtures/instructions-v2");
    const char *locks = "smpsim-trace 2\nthread a\nwork 12\nacquire_nowait 0x9000 main\nwork "
                        "7\nrelease 0x9000 main\nwork 2\n";
    ck_assert_str_eq(expect(0, format("smpsim convert '%s.trace' --format locks", fixture)).out,
                     locks);
    ck_assert_str_eq(expect(0, format("smpsim convert '%s.bin' --format locks", fixture)).out,
                     locks);
    ASSERT_CONTAINS(expect(2, format("sed 1s/2/1/ '%s.trace' >t; smpsim t", fixture)).err,
                    "starts with \"smpsim-instructions 2\"");
}
END_TEST

START_TEST(an_interrupt_in_a_lock_routine_leaves_both_locks_right) {
    const char *fixture = source_path("tests/fixtures/interrupts-v2");
    ck_assert_str_eq(
        expect(0, format("smpsim convert '%s.%s' --format locks", fixture, _i ? "bin" : "trace"))
            .out,
        "smpsim-trace 2\ncpu 0\nwork 117\nacquire device handler\nwork 40\nrelease device handler\n"
        "work 13\nacquire queue caller\nwork 20\nrelease queue caller\nwork 3\n");
    ASSERT_CONTAINS(
        expect(2, format("grep -vx interrupt '%s.trace' | grep -v 0x4 >t; smpsim t", fixture)).err,
        "follows no \"interrupt\"");
}
END_TEST

void add_extraction_tests(TCase *tests) {
    ADD_TEST(nowait_needs_version_2);
    ADD_LOOP(an_interrupt_in_a_lock_routine_leaves_both_locks_right, 2);
    ADD_TEST(a_routine_that_never_returns_is_warned_of);
    ADD_LOOP(extraction_is_exact_in_both_forms, COUNT_OF(CASES));
    ADD_TEST(an_instruction_trace_simulates);
    ADD_LOOP(version_1_still_opens, 2);
    ADD_LOOP(a_mistake_is_placed, COUNT_OF(MISTAKES));
}
