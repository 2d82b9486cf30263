/* Patterns and names. */
#include <stdlib.h>

#include "analysis/sweep/replications.h"
#include "analysis/sweep/statistics.h"
#include "base/text.h"
#include "sched/cpu_set.h"
#include "sim/event_queue.h"
#include "sim/timers.h"
#include "tests/support/support.h"

START_TEST(patterns_match_as_documented) {
    ck_assert(matches_pattern("*", "a"));
    ck_assert(matches_pattern("a*", "a"));
    ck_assert(matches_pattern("*.c:*0", "db.c:100"));
    ck_assert(matches_pattern("*ab", "aab"));
    ck_assert(!matches_pattern("a*b", "abc"));
    ck_assert(!matches_pattern("a?", "ab"));
}
END_TEST

START_TEST(names_must_be_utf8) {
    ck_assert_ptr_null(name_problem("ロック", 9));
    static const char *const bad[] = {"\xff", "\xc0\x80", "\xed\xa0\x80", "a\xe3\x83", "\x80"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ck_assert_ptr_nonnull(name_problem(bad[i], strlen(bad[i])));
}
END_TEST

void add_text_tests(TCase *tests) {
    ADD_TEST(patterns_match_as_documented);
    ADD_TEST(names_must_be_utf8);
}
