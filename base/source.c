#include "base/source.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/limits.h"

enum { BUFFER_BYTES = 4 * MAX_LINE_BYTES, INPUT_BYTES = 1 << 16, GZIP_ONLY = MAX_WBITS + 16 };

bool source_blame(const Source *source, Error *error) {
    error_prefix(error, "%s:%" PRIu64 ": ", source->path, source->line ? source->line : 1);
    return false;
}

static bool fail_as_damaged(Source *source, const char *damage, Error *error) {
    source->is_damaged = true;
    error_set(error, ERROR_INPUT, "%s", damage);
    return source_blame(source, error);
}

/* Reads until it has `wanted` bytes of input, or the file ends. */
static bool read_input(Source *source, unsigned wanted, Error *error) {
    z_stream *packed = &source->packed;
    if (packed->avail_in >= wanted)
        return true;
    packed->next_in = memmove(source->input, packed->next_in, packed->avail_in);
    for (ssize_t got = 1; got > 0 && packed->avail_in < wanted; packed->avail_in += (unsigned)got) {
        got = TEMP_FAILURE_RETRY(read(source->descriptor, source->input + packed->avail_in,
                                      INPUT_BYTES - packed->avail_in));
        if (got < 0)
            return FAIL(error, errno == EISDIR ? ERROR_INPUT : ERROR_SYSTEM,
                        "%s: cannot read it: %s", source->path, strerror(errno));
    }
    return true;
}

static bool is_at_gzip_member(const z_stream *packed) {
    return packed->avail_in >= 2 && memcmp(packed->next_in, "\x1f\x8b", 2) == 0;
}

/* Only padding or another member may follow a member. zlib's gzread would drop anything else
 * without a word, which is why it is not used. */
static bool start_member(Source *source, Error *error) {
    z_stream *packed = &source->packed;
    for (;; packed->next_in++, packed->avail_in--) {
        if (!read_input(source, 2, error))
            return false;
        if (packed->avail_in == 0)
            return true;
        if (*packed->next_in != 0)
            break;
    }
    if (!is_at_gzip_member(packed))
        return fail_as_damaged(
            source, "other bytes follow the gzip data, as if text had been appended to it", error);
    source->is_between_members = false;
    return inflateReset(packed) == Z_OK;
}

/* These two add to the output, unless the file has ended. */
static bool unpack(Source *source, Error *error) {
    z_stream *packed = &source->packed;
    for (unsigned room = packed->avail_out; packed->avail_out == room;) {
        if (source->is_between_members && !start_member(source, error))
            return false;
        if (source->is_between_members)
            return true;
        if (!read_input(source, 1, error))
            return false;
        int status = inflate(packed, Z_NO_FLUSH);
        source->is_between_members = status == Z_STREAM_END;
        if (status == Z_MEM_ERROR)
            return FAIL_NO_MEMORY(error);
        if (status != Z_OK && status != Z_STREAM_END && packed->avail_out == room)
            return fail_as_damaged(source,
                                   status == Z_BUF_ERROR
                                       ? "the gzip data is truncated at or after this line"
                                       : "the gzip data is corrupt at or after this line",
                                   error);
    }
    return true;
}

static bool copy(Source *source, Error *error) {
    z_stream *plain = &source->packed;
    if (!read_input(source, 1, error))
        return false;
    unsigned count = plain->avail_in < plain->avail_out ? plain->avail_in : plain->avail_out;
    plain->next_out = mempcpy(plain->next_out, plain->next_in, count);
    plain->avail_out -= count;
    plain->next_in += count;
    plain->avail_in -= count;
    return true;
}

/* Keeps what is unread, and fills the buffer behind it. What comes before any damage is given
 * first, and the next call meets the damage again. */
static bool refill(Source *source, Error *error) {
    size_t kept = (size_t)(source->end - source->next);
    source->next = memmove(source->buffer, source->next, kept);
    z_stream *stream = &source->packed;
    stream->next_out = (unsigned char *)source->buffer + kept;
    stream->avail_out = (unsigned)(BUFFER_BYTES - kept);

    Error problem;
    bool is_read = true;
    for (unsigned room = UINT_MAX; is_read && stream->avail_out > 0 && stream->avail_out < room;) {
        room = stream->avail_out;
        is_read = (source->is_gzipped ? unpack : copy)(source, &problem);
    }
    source->end = (char *)stream->next_out;
    *source->end = '\0';
    if (source->end > source->next + kept)
        return true;
    source->is_exhausted = is_read;
    if (!is_read)
        *error = problem;
    return is_read;
}

static bool skip_byte_order_mark(Source *source, Error *error) {
    if (strncmp(source->next, "\xef\xbb\xbf", 3) == 0)
        source->next += 3;
    if (strncmp(source->next, "\xff\xfe", 2) != 0 && strncmp(source->next, "\xfe\xff", 2) != 0)
        return true;
    error_set(error, ERROR_INPUT, "the file is in UTF-16; save it as UTF-8");
    return source_blame(source, error);
}

static bool start_reading(Source *source, Error *error) {
    source->next = source->end = source->buffer = malloc(BUFFER_BYTES + 1);
    source->packed.next_in = source->input = malloc(INPUT_BYTES);
    if (!source->buffer || !source->input)
        return FAIL_NO_MEMORY(error);
    if (!read_input(source, 2, error))
        return false;
    source->is_gzipped = is_at_gzip_member(&source->packed);
    if (source->is_gzipped && inflateInit2(&source->packed, GZIP_ONLY) != Z_OK)
        return FAIL_NO_MEMORY(error);
    return refill(source, error) && skip_byte_order_mark(source, error);
}

bool source_open(Source *source, const char *path, Error *error) {
    *source = (Source){.path = path, .descriptor = open(path, O_RDONLY | O_CLOEXEC)};
    if (source->descriptor < 0)
        return FAIL(error, errno == ENOMEM ? ERROR_SYSTEM : ERROR_INPUT, "%s: cannot open it: %s",
                    path, strerror(errno));
    bool is_open = start_reading(source, error);
    if (!is_open)
        source_close(source);
    return is_open;
}

void source_close(Source *source) {
    if (source->descriptor >= 0)
        close(source->descriptor);
    inflateEnd(&source->packed);
    free(source->input);
    free(source->buffer);
    *source = (Source){source->path, source->line, .descriptor = -1};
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
