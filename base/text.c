#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"

const char *parse_number(const char *text, double *number) {
    uint64_t whole = 0; /* most are short and whole, and strtod is slow */
    const char *next = text;
    for (; *next >= '0' && *next <= '9' && next < text + 15; next++)
        whole = 10 * whole + (uint64_t)(*next - '0');
    *number = (double)whole;
    if (next > text && !*next)
        return next;
    char *end;
    *number = strtod(text, &end);
    bool is_decimal = end > text && end <= text + strspn(text, "0123456789+-.eE");
    return is_decimal && isfinite(*number) ? end : NULL;
}

bool parse_nanoseconds(const char *text, double *nanoseconds) {
    static const struct {
        const char *name;
        double nanoseconds;
    } units[] = {{"ns", 1},        {"us", 1e3}, {"\u00b5s", 1e3},
                 {"\u03bcs", 1e3}, {"ms", 1e6}, {"s", 1e9}};
    const char *unit = parse_number(text, nanoseconds);
    for (size_t i = 0; unit && i < COUNT_OF(units); i++) {
        if (strcasecmp(unit + strspn(unit, " "), units[i].name) == 0) {
            *nanoseconds *= units[i].nanoseconds;
            return true;
        }
    }
    return false;
}

bool parse_bytes(const char *text, const char *suffix, double *bytes) {
    static const char prefixes[] = "KMGT";
    const char *unit = parse_number(text, bytes);
    if (!unit)
        return false;
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    bool is_binary = prefix && unit[1] == 'i';
    if (prefix)
        *bytes *= pow(is_binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
    unit += (prefix != NULL) + is_binary;
    return *unit == 'B' && strcasecmp(unit + 1, suffix) == 0;
}

const char *file_name_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *name_from_path(Arena *arena, const char *path, const char *fallback) {
    const char *file = file_name_of(path);
    size_t length = strlen(file) - (matches_pattern("*.gz", file) ? strlen(".gz") : 0);
    const char *dot = memrchr(file, '.', length);
    length = dot && isalpha((unsigned char)dot[1]) ? (size_t)(dot - file) : length;
    return name_problem(file, length) ? fallback : arena_text(arena, file, length);
}

bool matches_pattern(const char *pattern, const char *text) {
    const char *after_star = NULL;
    const char *swallowed_to = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            swallowed_to = text;
        } else if (*pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++swallowed_to;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

size_t utf8_decode(const char *text, uint32_t *character) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    *character = code;
    bool is_surrogate = code >= 0xd800 && code < 0xe000;
    return code < smallest[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}

char *make_utf8(char *text) {
    for (size_t at = 0, width; text && text[at]; at += width > 0 ? width : 1) {
        width = utf8_decode(text + at, &(uint32_t){0});
        if (width == 0)
            text[at] = '?';
    }
    return text;
}

const char *name_problem(const char *name, size_t length) {
    if (length == 0)
        return "the name is empty";
    if (length > MAX_NAME_BYTES)
        return "the name is longer than the limit of 4096 bytes";
    for (size_t at = 0, width; at < length; at += width) {
        uint32_t character = (unsigned char)name[at];
        width = character < 0x80 ? 1 : utf8_decode(name + at, &character);
        if (width == 0)
            return "the name is not valid UTF-8; save the file as UTF-8";
        if (character == 0)
            return "the name holds a NUL character";
    }
    return NULL;
}

enum { LONGEST_COMPARED = 64 };

/* Insertions, deletions, replacements and swaps of neighbours each count one; case is ignored. */
static size_t edit_distance(const char *a, const char *b) {
    size_t rows = strlen(a);
    size_t columns = strlen(b);
    if (rows > LONGEST_COMPARED || columns > LONGEST_COMPARED)
        return SIZE_MAX;
    size_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0) {
                size_t gap = cost[i - 1][j] < cost[i][j - 1] ? cost[i - 1][j] : cost[i][j - 1];
                best = cost[i - 1][j - 1] + (strncasecmp(&a[i - 1], &b[j - 1], 1) != 0);
                best = gap + 1 < best ? gap + 1 : best;
            }
            bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            cost[i][j] = swapped && cost[i - 2][j - 2] < best ? cost[i - 2][j - 2] + 1 : best;
        }
    }
    return cost[rows][columns];
}

void spelling_offer(Spelling *spelling, const char *candidate) {
    size_t distance = edit_distance(spelling->word, candidate);
    bool is_close = distance <= 1 + strlen(spelling->word) / 5;
    if (is_close && (!spelling->best || distance < spelling->distance)) {
        spelling->best = candidate;
        spelling->distance = distance;
    }
    size_t used = strlen(spelling->listed);
    size_t room = sizeof spelling->listed - used;
    int wanted = snprintf(spelling->listed + used, room, "%s%s", used ? ", " : "", candidate);
    spelling->too_many |= (size_t)wanted >= room;
}

void spelling_advise(const Spelling *spelling, Error *error) {
    if (spelling->best)
        error_append(error, "; did you mean \"%s\"?", spelling->best);
    else if (spelling->listed[0] && !spelling->too_many)
        error_append(error, "; choose from %s", spelling->listed);
}

void advise_from_list(Error *error, const char *word, const char *const *candidates) {
    Spelling spelling = {.word = word};
    for (; *candidates; candidates++)
        spelling_offer(&spelling, *candidates);
    spelling_advise(&spelling, error);
}
