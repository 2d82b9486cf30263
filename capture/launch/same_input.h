/* Gives each run of a command the input that its first run had. Files are wound back. What comes
 * from a pipe or a terminal is kept as it is passed on, and is passed on again. */
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/memory.h"

/* A file that the command inherits, or that one of its arguments names. */
typedef struct {
    const char *name;
    int descriptor;                   /* -1 for a named one */
    off_t offset;                     /* of the descriptor */
    int reading_watch, writing_watch; /* inotify's, for a named one */
    bool was_read, was_written;
    struct stat before;
} InputFile;

typedef struct {
    ARRAY(InputFile) files;
    int readings, writings; /* inotify instances, or -1 */

    FILE *spool; /* all that standard input has given so far; NULL if it is a file */
    off_t spooled_bytes;
    bool is_terminal, has_ended;
    int spool_problem; /* an error number */

    /* During a run. */
    int to_command, stop_signal;
    pthread_t relay;
    bool is_relaying;

    Arena arena;
} SameInput;

/* To precede the first run. It refuses a command whose input cannot be repeated, and must be closed
 * either way. */
bool same_input_open(SameInput *input, char *const *command, Error *error);

/* Sets `file` to the run's standard input, which the caller must close; or to -1 for smpsim's own.
 */
bool same_input_begin_run(SameInput *input, int *file, Error *error);
void same_input_end_run(SameInput *input);

/* Why the last run has left no way to give another the same input, or NULL. */
const char *same_input_obstacle(SameInput *input);

void same_input_close(SameInput *input);
