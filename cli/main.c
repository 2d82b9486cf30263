#include <signal.h>

#include "cli/commands.h"

static void do_nothing(int number) {
    (void)number;
}

int main(int argc, char **argv) {
    /* So that a write fails with an error, and its half of a file is removed. A handler, unlike
     * ignoring, is not handed down to the commands that smpsim runs. */
    signal(SIGXFSZ, do_nothing);
    signal(SIGPIPE, do_nothing);
    Options options;
    Error error;
    int status = 0;
    bool is_done =
        options_parse(argc, argv, &options, &error) &&
        (options_ask_question(&options) ? answer_question(&options, &error)
                                        : options.command->run(&options, &status, &error));
    options_free(&options);
    if (!is_done)
        fprintf(stderr, "%s\n", error.message);
    return is_done || status != 0 ? status : (int)error.kind;
}
