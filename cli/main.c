#include <jansson.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/ctrl_c.h"
#include "cli/commands.h"
#include "cli/deliver.h"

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

/* So that a write fails with an error, and its half of a file is removed. The commands that smpsim
 * runs inherit ignoring, but not a handler, and so get what smpsim itself was given. */
static void survive(int number) {
    if (signal(number, do_nothing) == SIG_IGN)
        signal(number, SIG_IGN);
}

int main(int argc, char **argv) {
    survive(SIGXFSZ);
    survive(SIGPIPE);
    json_set_alloc_funcs(allocate_or_exit, free);
    Options options;
    Error error;
    int status = 0;
    bool is_done =
        options_parse(argc, argv, &options, &error) &&
        (options_ask_question(&options) ? answer_question(&options, &error)
                                        : check_output_names(&options, &error) &&
                                              options.command->run(&options, &status, &error));
    options_free(&options);
    if (!is_done)
        fprintf(stderr, "%s\n", error.message);
    ctrl_c_pass_on(status);
    return is_done || status != 0 ? status : (int)error.kind;
}
