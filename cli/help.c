/* --help, --list and --version. */
#include <string.h>

#include "base/layout.h"
#include "base/output.h"
#include "cli/commands.h"
#include "cli/option_table.h"
#include "locks/kinds.h"
#include "script/presets.h"

static void put_lists(FILE *out) {
    fputs("Machine presets, for --machine NAME:\n", out);
    for (const Preset *preset = PRESETS; preset->name; preset++)
        fprintf(out, "  %-10s %s\n", preset->name, preset->description);
    fputs("\nLock kinds, for --set locks.LOCK.kind=KIND:\n", out);
    for (size_t i = 0; i < LOCK_KIND_COUNT; i++)
        fprintf(out, "  %-10s %s\n", LOCK_KINDS[i]->name, LOCK_KINDS[i]->summary);
}

/* Wraps at spaces. The first line has got as far as `indent` already. */
static void put_indented(FILE *out, int indent, const char *text) {
    for (int room = SCREEN_COLUMNS - indent; (int)strlen(text) > room;) {
        const char *space = memrchr(text, ' ', (size_t)room + 1);
        fprintf(out, "%.*s\n%*s", (int)(space - text), text, indent, "");
        text = space + 1;
    }
    fprintf(out, "%s\n", text);
}

static void put_option(FILE *out, const Option *option) {
    enum { HELP_COLUMN = 25 };
    int used = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "  ");
    used += fprintf(out, "--%s %s", option->name, option->value ? option->value : "");
    fprintf(out, "%*s", HELP_COLUMN - used, "");
    put_indented(out, HELP_COLUMN, option->help);
}

static void put_help(FILE *out, const Command *command) {
    fprintf(out, "%s\n", command->help);
    for (const Option *option = ALL_OPTIONS; option < ALL_OPTIONS + OPTION_COUNT; option++)
        if (option->commands & command->bit)
            put_option(out, option);
    fprintf(out, "\n%s", command->examples);
}

bool answer_question(const Options *options, Error *error) {
    Output output;
    if (!output_open(&output, NULL, stdout, error))
        return false;
    if (options->asks_help)
        put_help(output.stream, options->command);
    else if (options->asks_list)
        put_lists(output.stream);
    else
        fputs(PACKAGE_STRING "\n", output.stream);
    return output_commit(&output, error);
}
