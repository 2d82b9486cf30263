/* Colour in tables. */
#include "tests/support/awkward.h"
#include "tests/support/support.h"

START_TEST(colour_is_for_terminals_that_want_it) {
    write_awkward_scenario();
    const char *on_terminal = "script -qec '\"$SMPSIM\" s.lua' /dev/null";
    ASSERT_CONTAINS(expect(0, format("NO_COLOR= TERM=xterm %s", on_terminal)).out, "\033[1m");
    ck_assert_ptr_null(
        strchr(expect(0, format("NO_COLOR=1 TERM=xterm %s", on_terminal)).out, '\033'));
    ck_assert_ptr_null(strchr(expect(0, "NO_COLOR= TERM=xterm smpsim s.lua").out, '\033'));
}
END_TEST

void add_colour_tests(TCase *tests) {
    ADD_TEST(colour_is_for_terminals_that_want_it);
}
