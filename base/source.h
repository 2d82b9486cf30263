/* Reads a file that may be gzipped, line by line, as people save it: with a byte-order mark or
 * not, with any kind of line ending, with or without a last one. */
#pragma once

#include <stdint.h>
#include <zlib.h>

#include "base/error.h"

typedef struct {
    const char *path;
    uint64_t line; /* the number of the last line read */
    int descriptor;
    bool is_gzipped, is_between_members;
    z_stream packed;      /* its input is what has been read from the file, and not yet used */
    unsigned char *input; /* where that lies */
    char *buffer;
    char *next, *end; /* what is unread in the buffer */
    bool is_exhausted, is_damaged;
    bool lacks_line_ending; /* the last line read */
    bool after_carriage_return;
} Source;

bool source_open(Source *source, const char *path, Error *error);
void source_close(Source *source);

/* Sets `line` to the next line without its ending, or to NULL after the last. The caller may change
 * the text, which lasts until the next call. */
bool source_read_line(Source *source, char **line, Error *error);

/* Reads `count` bytes, or fewer at the end of the file. */
bool source_read_bytes(Source *source, void *bytes, size_t count, size_t *got, Error *error);

/* For a source that has just been opened. */
bool source_starts_with(const Source *source, const char *text);

/* Puts "FILE:LINE: " before an error's cause, and returns false. */
bool source_blame(const Source *source, Error *error);
