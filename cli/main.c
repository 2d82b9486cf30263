#include <signal.h>

#include "cli/commands.h"

int main(int argc, char **argv) {
    signal(SIGXFSZ, SIG_IGN); /* so that a write fails, and its half of a file is removed */
    Options options;
    Error error;
    int status = 0;
    bool is_done = options_parse(argc, argv, &options, &error) &&
                   (options.asks ? answer_question(&options, &error)
                                 : options.command->run(&options, &status, &error));
    options_free(&options);
    if (!is_done)
        fprintf(stderr, "%s\n", error.message);
    return is_done || status != 0 ? status : (int)error.kind;
}
