#include "traces/formats/text_reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/formats/words.h"

/* Skips blank lines and comments. Leaves no words at the end of the file. */
static bool read_words(Source *source, Words *words, Error *error) {
    char *line;
    *words = (Words){0};
    do {
        if (!source_read_line(source, &line, error))
            return false;
        if (line && !words_split(line, words, error))
            return source_blame(source, error);
    } while (line && words->count == 0);
    return true;
}

static bool check_header(const Words *words, TraceHeader *header, Error *error) {
    const char *first = words->count > 0 ? words->items[0] : "";
    bool has_instructions = strcasecmp(first, TRACE_HEADERS[TRACE_OF_INSTRUCTIONS]) == 0;
    header->kind = has_instructions ? TRACE_OF_INSTRUCTIONS : TRACE_OF_LOCKS;
    if (strcasecmp(first, TRACE_HEADERS[header->kind]) != 0)
        return FAIL(
            error, ERROR_INPUT,
            "%s; a trace starts with the line \"smpsim-trace 1\" or \"smpsim-instructions 1\"",
            words->count ? "this is not a trace" : "the file is empty");

    const char *version = words->count > 1 ? words->items[1] : "";
    uint32_t latest = trace_latest_version(header->kind);
    header->version = words->count == 2 && strlen(version) == 1 ? (uint32_t)(*version - '0') : 0;
    return (header->version >= 1 && header->version <= latest) ||
           FAIL(error, ERROR_INPUT,
                "this smpsim reads %s %u of the trace format, \"%s %u\", but the file has version "
                "\"%.40s\"",
                latest > 1 ? "versions 1 to" : "version", latest, TRACE_HEADERS[header->kind],
                latest, version);
}

bool text_read_header(Source *source, TraceHeader *header, Error *error) {
    Words words;
    return read_words(source, &words, error) &&
           (check_header(&words, header, error) || source_blame(source, error));
}

static bool refuse_keyword(const char *word, TraceHeader header, Error *error) {
    Spelling spelling = {.word = word};
    for (RecordType type = 0; type < RECORD_END_OF_FILE; type++)
        if (record_belongs_in(type, header))
            spelling_offer(&spelling, STATEMENTS[type].keyword);
    error_set(error, ERROR_INPUT, "\"%.80s\" is not a trace keyword", word);
    spelling_advise(&spelling, error);
    return false;
}

static bool refuse_misplaced(const Statement *statement, TraceKind kind, Error *error) {
    TraceKind home = statement->kinds >> kind & 1 ? kind : !kind;
    return FAIL(error, ERROR_INPUT, "\"%s\" belongs in a trace that starts with \"%s %u\"",
                statement->keyword, TRACE_HEADERS[home], statement->since ? statement->since : 1);
}

/* Each kind of trace may have its own statement for one keyword. */
static bool find_keyword(const char *word, TraceHeader header, RecordType *type, Error *error) {
    const Statement *misplaced = NULL;
    for (*type = 0; *type < RECORD_END_OF_FILE; ++*type) {
        const char *keyword = STATEMENTS[*type].keyword;
        if (!keyword || (*word | 0x20) != *keyword || strcasecmp(word, keyword) != 0)
            continue;
        if (record_belongs_in(*type, header))
            return true;
        misplaced = &STATEMENTS[*type];
    }
    return misplaced ? refuse_misplaced(misplaced, header.kind, error)
                     : refuse_keyword(word, header, error);
}

static bool read_integer(const char *word, uint64_t *number, Error *error) {
    bool is_hexadecimal = strncasecmp(word, "0x", 2) == 0;
    const char *digits = is_hexadecimal ? word + 2 : word;
    size_t length = strspn(digits, is_hexadecimal ? "0123456789abcdefABCDEF" : "0123456789");
    errno = 0;
    *number = strtoull(digits, NULL, is_hexadecimal ? 16 : 10);
    return (length > 0 && !digits[length] && errno == 0) ||
           FAIL(error, ERROR_INPUT,
                "\"%.80s\" is not a whole number of up to 64 bits; write it like 12 or 0x1f40",
                word);
}

static bool read_amount(const char *word, Operand operand, double *amount, Error *error) {
    const char *end = parse_number(word, amount);
    if (!end || *end)
        return FAIL(error, ERROR_INPUT,
                    "\"%.80s\" is not a number; write it like %s, with no unit or separator", word,
                    operand == OPERAND_COUNT ? "4" : "1200 or 0.5");
    return record_check_amount(*amount, operand, error);
}

static bool read_name(const char *word, const char **name, Error *error) {
    *name = word;
    const char *problem = name_problem(word, strlen(word));
    return !problem || FAIL(error, ERROR_INPUT, "%s", problem);
}

static bool read_operand(Operand operand, const char *word, Record *record, Error *error) {
    switch (operand) {
    case OPERAND_TIME:
    case OPERAND_COUNT:
        return read_amount(word, operand, &record->amount, error);
    case OPERAND_ADDRESS:
        return read_integer(word, &record->address, error);
    case OPERAND_TARGET:
        return read_integer(word, &record->target, error);
    case OPERAND_INTEGER:
        return read_integer(word, &record->count, error);
    case OPERAND_NAME:
        return read_name(word, &record->name, error);
    case OPERAND_DETAIL:
    case OPERAND_OPTIONAL_DETAIL:
        return read_name(word, &record->detail, error);
    }
    UNREACHABLE();
}

static bool parse_record(const Words *words, TraceHeader header, Record *record, Error *error) {
    if (!find_keyword(words->items[0], header, &record->type, error))
        return false;
    const char *operands = STATEMENTS[record->type].operands;
    size_t given = words->count - 1;
    bool is_too_many = given > strlen(operands);
    if (is_too_many || (operands[given] && operands[given] != OPERAND_OPTIONAL_DETAIL))
        return FAIL(error, ERROR_INPUT, "too %s words for \"%s%s\"%s", is_too_many ? "many" : "few",
                    STATEMENTS[record->type].keyword, STATEMENTS[record->type].usage,
                    is_too_many && *operands == OPERAND_NAME ? "; put a name with spaces in quotes"
                                                             : "");
    for (size_t i = 0; i < given; i++)
        if (!read_operand((Operand)operands[i], words->items[i + 1], record, error))
            return false;
    return true;
}

bool text_read_record(Source *source, TraceHeader header, Record *record, Error *error) {
    Words words;
    *record = (Record){.type = RECORD_END_OF_FILE};
    if (!read_words(source, &words, error))
        return false;
    return words.count == 0 || parse_record(&words, header, record, error) ||
           source_blame(source, error);
}
