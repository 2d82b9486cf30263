#include <signal.h>

#include "cli/commands.h"

static bool run_command(const Options *options, Error *error) {
    return options->action == ACTION_SIMULATE ? command_simulate(options, error)
                                              : command_help(options, error);
}

int main(int argc, char **argv) {
    signal(SIGXFSZ, SIG_IGN); /* so that a write fails, and its half of a file is removed */
    Options options;
    Error error;
    bool is_done = options_parse(argc, argv, &options, &error) && run_command(&options, &error);
    options_free(&options);
    if (is_done)
        return 0;
    fprintf(stderr, "%s\n", error.message);
    return (int)error.kind;
}
