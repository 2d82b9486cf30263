#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

/* There is one terminal, so these are global. */
static const char *present_stage;
static int shown_width;

void progress_clear(void) {
    if (shown_width > 0)
        fprintf(stderr, "\r%*s\r", shown_width, "");
    shown_width = 0;
}

void progress_begin(const char *stage) {
    progress_clear();
    present_stage = isatty(STDERR_FILENO) ? stage : NULL;
    if (present_stage)
        shown_width = fprintf(stderr, "%s...", stage);
}

void progress_count(size_t done, size_t total) {
    if (!present_stage || done * 100 / total == (done - 1) * 100 / total)
        return;
    int width = fprintf(stderr, "\r%s: %zu of %zu replications (%zu%%)  ", present_stage, done,
                        total, done * 100 / total);
    shown_width = width > shown_width ? width : shown_width;
}

void progress_announce(const char *stage, const char *program) {
    progress_clear();
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "smpsim: %s %s\n", stage, program);
}
