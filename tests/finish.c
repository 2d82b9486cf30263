/* The help, the man page, the completion and the Lua definitions keep up with the code. */
#include "locks/kinds.h"
#include "script/keys.h"
#include "script/presets.h"
#include "tests/support.h"

static const char *const COMMANDS[] = {"",        "predict", "advise",   "record",
                                       "monitor", "analyze", "explain",  "compare",
                                       "convert", "merge",   "calibrate"};

/* The options that the parser knows, from its own table. */
static const char *list_options(void) {
    return expect(0, format("sed -n 's/^ *{\"\\([a-z-]*\\)\", TAKES.*/--\\1/p' '%s'",
                            source_path("cli/options.c")))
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

START_TEST(completion_offers_what_fits) {
    static const struct {
        const char *words, *offers;
    } cases[] = {{"ad", "advise"},
                 {"record --ins", "--instructions"},
                 {"x.lua --sh", "--shard --show"},
                 {"x --machine x8", "x86-48 x86-88"},
                 {"x --format = h", "html"},
                 {"x --set locks.a.kind = rw", "rwspin rwsuspend"}};
    const char *script =
        format(". '%s'; COMP_WORDS=(smpsim %s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); "
               "_smpsim \"$SMPSIM\"; echo -n ${COMPREPLY[*]}",
               source_path("share/completion/smpsim"), cases[_i].words);
    write_file("try", script);
    ck_assert_str_eq(expect(0, "bash try").out, cases[_i].offers);
}
END_TEST

START_TEST(the_lua_definitions_have_every_key_and_word) {
    const char *definitions = read_file(source_path("share/lua/smpsim.lua"));
    const Section sections[] = {TOP_KEYS,  MACHINE_KEYS, SCHEDULER_KEYS,
                                LOCK_KEYS, GROUP_KEYS,   RUN_KEYS};
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        for (size_t k = 0; k < sections[i].count; k++)
            ASSERT_CONTAINS(definitions, format(" %s? ", sections[i].fields[k].key));
    for (size_t i = 0; i < LOCK_KIND_COUNT; i++)
        ASSERT_CONTAINS(definitions, format("| \"%s\" #", LOCK_KINDS[i]->name));
    for (const Preset *preset = PRESETS; preset->name; preset++)
        ASSERT_CONTAINS(definitions, format("\"%s\"|", preset->name));
    const char *words =
        expect(0, format("sed -n 's/^ *{\"\\([a-z_]*\\)\", \"[({].*/function \\1(/p' '%s'",
                         source_path("script/vocabulary.c")))
            .out;
    ASSERT_CONTAINS(words, "function hold(");
    for (; *words; words += strcspn(words, "\n") + 1)
        ASSERT_CONTAINS(definitions, format("%.*s", (int)strcspn(words, "\n"), words));
}
END_TEST

START_TEST(abbreviations_keep_their_meanings) {
    const char *trace = source_path("traces/samples/nested.trace");
    expect(0, format("smpsim '%s' --cpus 1 --sa --sh locks && smpsim record --a 2 -o t -- true",
                     trace));
    ASSERT_CONTAINS(expect(2, "smpsim --se 1").err, "several options");
}
END_TEST

START_TEST(one_output_never_replaces_another) {
    write_file("s.lua", "return { workload = { transaction = work(5) } }");
    ASSERT_CONTAINS(expect(2, "smpsim s.lua -o ./x.json --timeline x.json").err,
                    "is for the results");
}
END_TEST

START_TEST(convert_chooses_runs_and_is_pointed_to) {
    write_file("s.lua", "return { workload = { transaction = work(5) } }");
    expect(0, "smpsim s.lua --cpus 1-3 -o all.json");
    const Results *results = results_of("convert all.json --cpus 2");
    ck_assert_uint_eq(results->run_count, 1);
    ck_assert_uint_eq(results->runs[0].cpus, 2);
    ASSERT_CONTAINS(expect(2, "smpsim convert all.json --cpus 4").err, "no run on 4");
    expect(0,
           "smpsim analyze s.lua --cpus 2,8 -o theory.json && smpsim advise s.lua -o advice.json");
    ck_assert_str_eq(results_of("convert theory.json --cpus 8")->runs[0].variant, "trace");
    ASSERT_CONTAINS(expect(0, "smpsim convert advice.json").out, "no lock is the limit");
    ASSERT_CONTAINS(expect(2, "smpsim all.json").err, "smpsim convert");
}
END_TEST

void add_finish_tests(TCase *tests) {
    ADD_TEST(abbreviations_keep_their_meanings);
    ADD_TEST(one_output_never_replaces_another);
    ADD_TEST(convert_chooses_runs_and_is_pointed_to);
    ADD_LOOP(each_command_has_help_for_all_that_it_takes, COUNT_OF(COMMANDS));
    ADD_TEST(the_man_page_has_every_command_and_option);
    ADD_LOOP(completion_offers_what_fits, 6);
    ADD_TEST(the_lua_definitions_have_every_key_and_word);
}
