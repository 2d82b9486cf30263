/* Where a command's output goes. A file is replaced only when the new one is whole. */
#pragma once

#include <stdio.h>

#include "base/error.h"

typedef struct {
    FILE *stream;
    const char *name;
    char *target;    /* NULL for standard output, a device or a pipe */
    char *temporary; /* NULL while the file has no name */
} Output;

/* Fails now if output_open would, so that a long run is not wasted. */
bool output_check(const char *path, Error *error);

/* A NULL path stands for `usual`, which is standard output or standard error. */
bool output_open(Output *output, const char *path, FILE *usual, Error *error);

/* A file in TMPDIR that vanishes when it is closed. NULL on failure. */
FILE *output_open_scratch(Error *error);

/* TMPDIR, or else /tmp. */
const char *temporary_folder(void);

/* The path with this ending, and then a number if that is taken. To be freed; NULL if memory runs
 * out. */
char *free_name_beside(const char *path, const char *ending);

bool output_replaces_data(const Output *output);

/* If committing would replace a file, it makes the output go beside that one instead, under a free
 * name with this ending. Returns false if memory runs out. */
bool output_spare_old_file(Output *output, const char *ending);

/* Each of these closes the output. */
bool output_commit(Output *output, Error *error);
void output_discard(Output *output);

/* Commits it if it `is_whole`. Else the error is set already, and it is discarded. */
bool output_finish(Output *output, bool is_whole, Error *error);
