/* The help, the man page and the completion keep up with the options. */
#include "locks/kinds.h"
#include "script/keys.h"
#include "script/presets.h"
#include "tests/support/support.h"

static const char *const COMMANDS[] = {"",        "predict", "advise",   "record",
                                       "monitor", "analyze", "explain",  "compare",
                                       "convert", "merge",   "calibrate"};

/* The options that the parser knows, from its own table. */
static const char *list_options(void) {
    return expect(0, format("sed -n 's/^ *{\"\\([a-z-]*\\)\", TAKES.*/--\\1/p' '%s'",
                            source_path("cli/option_table.c")))
        .out;
}

START_TEST(each_command_has_help_for_all_that_it_takes) {
    const char *help = expect(0, format("smpsim %s --help", COMMANDS[_i])).out;
    ASSERT_CONTAINS(help, "\nExample");
    ck_assert_str_eq(
        shell(format("smpsim %s --help | awk 'length > 80 && !/^Manual/'", COMMANDS[_i])).out, "");
    for (const char *line = list_options(); *line; line += strcspn(line, "\n") + 1) {
        const char *option = format("%.*s", (int)strcspn(line, "\n"), line);
        const char *refusal = shell(format("smpsim %s %s=", COMMANDS[_i], option)).err;
        bool is_taken = !strstr(refusal, "unknown option") ||
                        shell(format("smpsim %s %s --help", COMMANDS[_i], option)).status == 0;
        if (is_taken && strcmp(option, "--help") != 0 && strcmp(option, "--version") != 0)
            ASSERT_CONTAINS(help, option);
    }
}
END_TEST

START_TEST(the_man_page_has_every_command_and_option) {
    const char *page = expect(0, format("tr -d '\\\\' <'%s'", source_path("share/smpsim.1"))).out;
    for (size_t i = 1; i < COUNT_OF(COMMANDS); i++)
        ASSERT_CONTAINS(page, format(".B %s\n", COMMANDS[i]));
    ASSERT_CONTAINS(list_options(), "--cpus\n");
    for (const char *line = list_options(); *line; line += strcspn(line, "\n") + 1)
        ASSERT_CONTAINS(page, format("%.*s", (int)strcspn(line, "\n"), line));
}
END_TEST

static const struct {
    const char *words, *offers;
} COMPLETION_OFFERS_CASES[] = {{"ad", "advise"},
                               {"record --ins", "--instructions"},
                               {"x.lua --sh", "--shard --show"},
                               {"x --machine x8", "x86-48 x86-88"},
                               {"x --format = h", "html"},
                               {"x --set locks.a.kind = rw", "rwlock rwsem rwspin rwsuspend"}};

START_TEST(completion_offers_what_fits) {
    const char *script =
        format(". '%s'; COMP_WORDS=(smpsim %s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); "
               "_smpsim \"$SMPSIM\"; echo -n ${COMPREPLY[*]}",
               source_path("share/completion/smpsim"), COMPLETION_OFFERS_CASES[_i].words);
    write_file("try", script);
    ck_assert_str_eq(expect(0, "bash try").out, COMPLETION_OFFERS_CASES[_i].offers);
}
END_TEST

START_TEST(abbreviations_keep_their_meanings) {
    const char *trace = source_path("traces/samples/nested.trace");
    expect(0, format("smpsim '%s' --cpus 1 --sa --sh locks && smpsim record --a 2 -o t -- true",
                     trace));
    ASSERT_CONTAINS(expect(2, "smpsim --se 1").err, "several options");
}
END_TEST

void add_help_tests(TCase *tests) {
    ADD_LOOP(each_command_has_help_for_all_that_it_takes, COUNT_OF(COMMANDS));
    ADD_TEST(the_man_page_has_every_command_and_option);
    ADD_LOOP(completion_offers_what_fits, COUNT_OF(COMPLETION_OFFERS_CASES));
    ADD_TEST(abbreviations_keep_their_meanings);
}
