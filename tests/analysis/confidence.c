/* A doubt's two readings, on traces whose speed-ups are known. */
#include "tests/support/support.h"

/* Sixteen threads, each with the same statements. */
static const Results *judge(const char *doubts, const char *statements, int cpus) {
    const char *trace = format("smpsim-trace 3\nmachine lock_cost 0\nexamined\n%s\n", doubts);
    for (int thread = 0; thread < 16; thread++) {
        trace = format("%sthread t%d\n", trace, thread);
        for (int round = 0; round < 20; round++)
            trace = format("%s%s\n", trace, statements);
    }
    write_file("t.trace", trace);
    return results_of(format("t.trace --cpus 1,%d", cpus));
}

/* The first are Amdahl's law. A lock that is held for a share of the work caps the speed-up. */
static const struct {
    const char *doubts;
    double least;
    bool is_low;
} READINGS[] = {
    {"", 16, false},
    {"doubt polling 0.01", 1 / (0.01 + 0.99 / 16), false},
    {"doubt polling 0.05", 1 / (0.05 + 0.95 / 16), false},
    {"doubt polling 0.1", 1 / (0.1 + 0.9 / 16), true},
    {"doubt polling 0.05\ndoubt unseen_waits 0.05", 1 / (0.1 + 0.9 / 16), true},
    {"doubt hurried 0.1", 1 / (0.1 + 0.9 / 16), true},
    {"doubt unseen_tasks 1", 1, true},
    {"doubt long_holds 0.05", 16, false},
    {"doubt long_holds 0.1\ndoubt free_holds 0.1", 10, false},
    {"doubt long_holds 0.25", 4, true},
};

START_TEST(the_range_is_that_of_the_two_readings) {
    const Results *results = judge(READINGS[_i].doubts, "work 100000", 16);
    ASSERT_NEAR(results->range.least, READINGS[_i].least, 0.07);
    ASSERT_NEAR(results->range.most, 16, 0.01);
    ck_assert_str_eq(results->confidence, READINGS[_i].is_low ? "low" : "high");
}
END_TEST

START_TEST(the_first_sentence_has_the_range_the_widest_doubt_and_its_step) {
    judge("doubt polling 0.02\ndoubt long_holds 0.5 table_lock", "work 100000", 16);
    const char *sentence = expect(0, "smpsim t.trace --cpus 1,16 | tr '\\n' ' '").out;
    ck_assert_ptr_eq(strstr(sentence, "t: " CANNOT_TELL ": its speed-up on 16 CPUs lies"),
                     sentence);
    ASSERT_CONTAINS(sentence, "and 16x, since for 50% of the time a hidden lock may be held");
    ASSERT_CONTAINS(sentence, "(table_lock); run it again with --deep");
    ck_assert(!contains(sentence, "at most"));
}
END_TEST

START_TEST(a_range_that_ends_below_two_is_an_answer) {
    const Results *results =
        judge("doubt long_holds 3", "work 100000\nacquire l\nwork 200000\nrelease l", 16);
    ck_assert_double_lt(results->range.least, results->range.most / 2);
    ck_assert_str_eq(results->confidence, "high");
}
END_TEST

START_TEST(a_doubt_with_no_size_is_low_by_itself) {
    const Results *results = judge("doubt gap 0 \"a process was lost.\"", "work 100000", 2);
    ck_assert_str_eq(results_doubt(results), CANNOT_TELL ": a process was lost.");
}
END_TEST

/* One thread reads for as long as the sixteen work, and they wait for it. */
START_TEST(a_hopeful_reading_can_raise_the_range) {
    const char *trace = "smpsim-trace 3\nmachine lock_cost 0\nexamined\ndoubt cold_disk "
                        "0.5\nthread main\niowait 16000\n";
    for (int thread = 0; thread < 16; thread++)
        trace = format("%sspawn t%d\n", trace, thread);
    for (int thread = 0; thread < 16; thread++)
        trace = format("%sthread t%d\nbegin t%d\nwork 1000\n", trace, thread, thread);
    write_file("t.trace", trace);
    SpeedupRange range = results_of("t.trace --cpus 1,16")->range;
    ASSERT_NEAR(range.least, 32.0 / 17, 0.02);
    ASSERT_NEAR(range.most, 16, 0.02);
}
END_TEST

void add_confidence_tests(TCase *tests) {
    ADD_LOOP(the_range_is_that_of_the_two_readings, COUNT_OF(READINGS));
    ADD_TEST(the_first_sentence_has_the_range_the_widest_doubt_and_its_step);
    ADD_TEST(a_range_that_ends_below_two_is_an_answer);
    ADD_TEST(a_doubt_with_no_size_is_low_by_itself);
    ADD_TEST(a_hopeful_reading_can_raise_the_range);
}
