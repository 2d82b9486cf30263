/* The Lua definitions for editors keep up with the code. */
#include "locks/kinds.h"
#include "script/keys.h"
#include "script/presets.h"
#include "tests/support/support.h"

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
        ASSERT_CONTAINS(definitions, format("| \"%s\"\n", preset->name));
    const char *words =
        expect(0, format("sed -n 's/^ *{\"\\([a-z_]*\\)\", \"[({].*/function \\1(/p' '%s'",
                         source_path("script/lua/vocabulary.c")))
            .out;
    ASSERT_CONTAINS(words, "function times(");
    for (OpCode code = 0; code < OP_CODE_COUNT; code++)
        if (OP_TRAITS[code].word)
            ASSERT_CONTAINS(definitions, format("function %s(", OP_TRAITS[code].word));
    for (; *words; words += strcspn(words, "\n") + 1)
        ASSERT_CONTAINS(definitions, format("%.*s", (int)strcspn(words, "\n"), words));
}
END_TEST

void add_definitions_tests(TCase *tests) {
    ADD_TEST(the_lua_definitions_have_every_key_and_word);
}
