#include "base/source.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"

enum { BUFFER_BYTES = 4 * MAX_LINE_BYTES };

bool source_blame(const Source *source, Error *error) {
    error_prefix(error, "%s:%" PRIu64 ": ", source->path, source->line ? source->line : 1);
    return false;
}

static bool fail_to_read(Source *source, int status, Error *error) {
    if (status == Z_ERRNO)
        return FAIL(error, errno == EISDIR ? ERROR_INPUT : ERROR_SYSTEM, "%s: cannot read it: %s",
                    source->path, strerror(errno));
    if (status == Z_MEM_ERROR)
        return FAIL_NO_MEMORY(error);
    source->is_damaged = true;
    error_set(error, ERROR_INPUT, "the gzip data is %s at or after this line",
              status == Z_BUF_ERROR ? "truncated" : "corrupt");
    return source_blame(source, error);
}

/* Keeps what is unread, and reads more behind it. */
static bool refill(Source *source, Error *error) {
    size_t kept = (size_t)(source->end - source->next);
    memmove(source->buffer, source->next, kept);
    int got = gzread(source->file, source->buffer + kept, (unsigned)(BUFFER_BYTES - kept));
    int status;
    gzerror(source->file, &status);
    if (got <= 0 && status != Z_OK)
        return fail_to_read(source, status, error);
    source->is_exhausted = got <= 0;
    source->next = source->buffer;
    source->end = source->buffer + kept + (got > 0 ? got : 0);
    *source->end = '\0';
    return true;
}

static bool skip_byte_order_mark(Source *source, Error *error) {
    if (strncmp(source->next, "\xef\xbb\xbf", 3) == 0)
        source->next += 3;
    if (strncmp(source->next, "\xff\xfe", 2) != 0 && strncmp(source->next, "\xfe\xff", 2) != 0)
        return true;
    error_set(error, ERROR_INPUT, "the file is in UTF-16; save it as UTF-8");
    return source_blame(source, error);
}

bool source_open(Source *source, const char *path, Error *error) {
    *source = (Source){.path = path, .file = gzopen(path, "rbe")};
    if (!source->file)
        return FAIL(error, errno == ENOMEM ? ERROR_SYSTEM : ERROR_INPUT, "%s: cannot open it: %s",
                    path, strerror(errno));
    source->next = source->end = source->buffer = malloc(BUFFER_BYTES + 1);
    bool is_open = (source->buffer || FAIL_NO_MEMORY(error)) && refill(source, error) &&
                   skip_byte_order_mark(source, error);
    if (!is_open)
        source_close(source);
    return is_open;
}

void source_close(Source *source) {
    gzclose(source->file);
    free(source->buffer);
    source->file = NULL;
    source->buffer = NULL;
}

/* Leaves a whole line in the buffer, unless it is too long, and finds where it stops. */
static bool find_line_end(Source *source, char **stop, Error *error) {
    for (;;) {
        if (source->after_carriage_return && source->next < source->end) {
            source->next += *source->next == '\n';
            source->after_carriage_return = false;
        }
        *stop = source->next + strcspn(source->next, "\r\n");
        if (*stop < source->end || source->is_exhausted || *stop - source->next > MAX_LINE_BYTES)
            return true;
        if (!refill(source, error))
            return false;
    }
}

bool source_read_line(Source *source, char **line, Error *error) {
    char *stop;
    *line = NULL;
    if (!find_line_end(source, &stop, error))
        return false;
    if (source->next == source->end)
        return true;
    source->line++;
    if (stop - source->next > MAX_LINE_BYTES) {
        error_set(error, ERROR_INPUT, "the line is longer than the limit of %d bytes",
                  MAX_LINE_BYTES);
        return source_blame(source, error);
    }
    if (stop < source->end && *stop == '\0') {
        error_set(error, ERROR_INPUT, "the line holds a NUL byte, so this is not UTF-8 text");
        return source_blame(source, error);
    }
    *line = source->next;
    source->lacks_line_ending = stop == source->end;
    source->after_carriage_return = *stop == '\r';
    source->next = stop + (stop < source->end);
    *stop = '\0';
    return true;
}

bool source_read_bytes(Source *source, void *bytes, size_t count, size_t *got, Error *error) {
    for (*got = 0; *got < count && !(source->next == source->end && source->is_exhausted);) {
        if (source->next == source->end && !refill(source, error))
            return false;
        size_t unread = (size_t)(source->end - source->next);
        size_t part = unread < count - *got ? unread : count - *got;
        memcpy((char *)bytes + *got, source->next, part);
        source->next += part;
        *got += part;
    }
    return true;
}

bool source_starts_with(const Source *source, const char *text) {
    return strncmp(source->next, text, strlen(text)) == 0;
}
