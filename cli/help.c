/* --help, --list and --version. */
#include "base/output.h"
#include "cli/commands/commands.h"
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

bool answer_question(const Options *options, Error *error) {
    Output output;
    if (!output_open(&output, NULL, stdout, error))
        return false;
    if (options->asks_list && !options->asks_help)
        put_lists(output.stream);
    else
        fputs(options->asks_help ? options->command->help : PACKAGE_STRING "\n", output.stream);
    return output_commit(&output, error);
}
