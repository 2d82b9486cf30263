/* Colour in tables. */
#include "tests/support/support.h"

static const char *const AWKWARD_NAMES[] = {"</script>", "=1+1", "a,\"b\"", "ロック",
                                            "x: 1 [<f>] ]] \\*"};

static void write_awkward_scenario(void) {
    const char *ops = "work(exp(9000))";
    for (size_t i = 0; i < COUNT_OF(AWKWARD_NAMES); i++)
        ops = format("%s, hold([=[%s]=], exp(%zu), [=[%s]=])", ops, AWKWARD_NAMES[i], 300 * (i + 1),
                     AWKWARD_NAMES[i]);
    write_file(
        "s.lua",
        format("return { cpus = 4, machine = { step_ns = 0.5 }, run = { transactions = 2000, "
               "replications = 1, interval = '1ms' }, workload = { transaction = { %s } } }",
               ops));
}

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
