#include <jansson.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/commands/commands.h"

static void do_nothing(int number) {
    (void)number;
}

/* jansson's parser does not survive a failed allocation: it drops letters, or blames the file. */
static void *allocate_or_exit(size_t size) {
    void *memory = malloc(size);
    if (memory)
        return memory;
    fputs("out of memory\n", stderr);
    _exit(ERROR_SYSTEM);
}

int main(int argc, char **argv) {
    /* So that a write fails with an error, and its half of a file is removed. A handler, unlike
     * ignoring, is not handed down to the commands that smpsim runs. */
    signal(SIGXFSZ, do_nothing);
    signal(SIGPIPE, do_nothing);
    json_set_alloc_funcs(allocate_or_exit, free);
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
