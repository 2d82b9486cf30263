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

static bool check_header(const Words *words, TraceKind *kind, Error *error) {
    const char *first = words->count > 0 ? words->items[0] : "";
    *kind = strcasecmp(first, TRACE_HEADERS[TRACE_OF_INSTRUCTIONS]) == 0 ? TRACE_OF_INSTRUCTIONS
                                                                         : TRACE_OF_LOCKS;
    if (strcasecmp(first, TRACE_HEADERS[*kind]) != 0)
        return FAIL(
            error, ERROR_INPUT,
            "%s; a trace starts with the line \"smpsim-trace 1\" or \"smpsim-instructions 1\"",
            words->count ? "this is not a trace" : "the file is empty");
    if (words->count != 2 || strcmp(words->items[1], "1") != 0)
        return FAIL(error, ERROR_INPUT,
                    "this smpsim reads version 1 of the trace format, \"%s 1\", but the "
                    "file has version \"%.40s\"",
                    TRACE_HEADERS[*kind], words->count > 1 ? words->items[1] : "");
    return true;
}

bool text_read_header(Source *source, TraceKind *kind, Error *error) {
    Words words;
    return read_words(source, &words, error) &&
           (check_header(&words, kind, error) || source_blame(source, error));
}

static bool refuse_keyword(const char *word, TraceKind kind, Error *error) {
    Spelling spelling = {.word = word};
    for (RecordType type = 0; type < RECORD_END_OF_FILE; type++)
        if (record_belongs_in(type, kind))
            spelling_offer(&spelling, RECORD_SYNTAX[type].keyword);
    error_set(error, ERROR_INPUT, "\"%.80s\" is not a trace keyword", word);
    spelling_advise(&spelling, error);
    return false;
}

static bool find_keyword(const char *word, TraceKind kind, RecordType *type, Error *error) {
    for (*type = 0; *type < RECORD_END_OF_FILE; ++*type) {
        const char *keyword = RECORD_SYNTAX[*type].keyword;
        if ((*word | 0x20) == *keyword && strcasecmp(word, keyword) == 0)
            return record_belongs_in(*type, kind) ||
                   FAIL(error, ERROR_INPUT, "\"%s\" belongs in a trace that starts with \"%s 1\"",
                        keyword, TRACE_HEADERS[!kind]);
    }
    return refuse_keyword(word, kind, error);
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

static bool read_operand(Operand operand, const char *word, Record *record, Error *error) {
    if (operand == OPERAND_TIME || operand == OPERAND_COUNT)
        return read_amount(word, operand, &record->amount, error);
    if (operand == OPERAND_ADDRESS || operand == OPERAND_TARGET)
        return read_integer(word, operand == OPERAND_ADDRESS ? &record->address : &record->target,
                            error);
    if (operand == OPERAND_INTEGER)
        return read_integer(word, &record->count, error);
    *(operand == OPERAND_NAME ? &record->name : &record->detail) = word;
    const char *problem = name_problem(word, strlen(word));
    return !problem || FAIL(error, ERROR_INPUT, "%s", problem);
}

static bool parse_record(const Words *words, TraceKind kind, Record *record, Error *error) {
    if (!find_keyword(words->items[0], kind, &record->type, error))
        return false;
    const char *operands = RECORD_SYNTAX[record->type].operands;
    size_t given = words->count - 1;
    bool is_too_many = given > strlen(operands);
    if (is_too_many || (operands[given] && operands[given] != OPERAND_OPTIONAL_DETAIL))
        return FAIL(error, ERROR_INPUT, "too %s words for \"%s%s\"%s", is_too_many ? "many" : "few",
                    RECORD_SYNTAX[record->type].keyword, RECORD_SYNTAX[record->type].usage,
                    is_too_many && *operands == OPERAND_NAME ? "; put a name with spaces in quotes"
                                                             : "");
    for (size_t i = 0; i < given; i++)
        if (!read_operand((Operand)operands[i], words->items[i + 1], record, error))
            return false;
    return true;
}

bool text_read_record(Source *source, TraceKind kind, Record *record, Error *error) {
    Words words;
    *record = (Record){.type = RECORD_END_OF_FILE};
    if (!read_words(source, &words, error))
        return false;
    return words.count == 0 || parse_record(&words, kind, record, error) ||
           source_blame(source, error);
}
