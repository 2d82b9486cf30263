#include "traces/text_reader.h"

#include <math.h>
#include <string.h>

#include "sim/limits.h"
#include "sim/text.h"
#include "traces/words.h"

/* Indexed by RecordType, commonest first. In `operands`: n a name, d a detail, o an optional
 * detail, t a time, c a count. */
static const struct {
    const char *keyword, *operands, *usage;
} SYNTAX[RECORD_END_OF_FILE] = {
    [RECORD_WORK] = {"work", "t", " DURATION"},
    [RECORD_ACQUIRE] = {"acquire", "no", " LOCK [ROUTINE]"},
    [RECORD_RELEASE] = {"release", "no", " LOCK [ROUTINE]"},
    [RECORD_COMMIT] = {"commit", "", ""},
    [RECORD_ACQUIRE_SHARED] = {"acquire_shared", "no", " LOCK [ROUTINE]"},
    [RECORD_IOWAIT] = {"iowait", "t", " DURATION"},
    [RECORD_SLEEP] = {"sleep", "t", " DURATION"},
    [RECORD_POST] = {"post", "n", " EVENT"},
    [RECORD_WAIT] = {"wait", "n", " EVENT"},
    [RECORD_BARRIER] = {"barrier", "nc", " NAME COUNT"},
    [RECORD_THREAD] = {"thread", "n", " NAME"},
    [RECORD_CPU] = {"cpu", "c", " NUMBER"},
    [RECORD_LOCK] = {"lock", "nd", " LOCK KIND"},
    [RECORD_UNIT] = {"unit", "n", " steps|ns"},
};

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

static bool is_header(const Words *words) {
    return words->count > 0 && strcasecmp(words->items[0], "smpsim-trace") == 0;
}

static bool check_header(const Words *words, Error *error) {
    if (!is_header(words))
        return FAIL(error, ERROR_INPUT, "%s; a trace starts with the line \"smpsim-trace 1\"",
                    words->count ? "this is not a trace" : "the file is empty");
    if (words->count != 2 || strcmp(words->items[1], "1") != 0)
        return FAIL(error, ERROR_INPUT,
                    "this smpsim reads version 1 of the trace format, \"smpsim-trace 1\", but the "
                    "file has version \"%.40s\"",
                    words->count > 1 ? words->items[1] : "");
    return true;
}

bool text_read_header(Source *source, Error *error) {
    Words words;
    return read_words(source, &words, error) &&
           (check_header(&words, error) || source_blame(source, error));
}

static bool find_keyword(const char *word, RecordType *type, Error *error) {
    for (*type = 0; *type < COUNT_OF(SYNTAX); ++*type)
        if (strcasecmp(word, SYNTAX[*type].keyword) == 0)
            return true;
    Spelling spelling = {.word = word};
    for (size_t i = 0; i < COUNT_OF(SYNTAX); i++)
        spelling_offer(&spelling, SYNTAX[i].keyword);
    error_set(error, ERROR_INPUT, "\"%.80s\" is not a trace keyword", word);
    spelling_advise(&spelling, error);
    return false;
}

static bool read_amount(const char *word, bool is_count, double *amount, Error *error) {
    const char *end = parse_number(word, amount);
    if (!end || *end)
        return FAIL(error, ERROR_INPUT,
                    "\"%.80s\" is not a number; write it like %s, with no unit or separator", word,
                    is_count ? "4" : "1200 or 0.5");
    if (*amount < 0)
        return FAIL(error, ERROR_INPUT, "%.80s is negative", word);
    if (is_count && (*amount != floor(*amount) || *amount > MAX_THREADS))
        return FAIL(error, ERROR_INPUT, "%.80s is not a whole number up to %d", word, MAX_THREADS);
    return true;
}

static bool read_operand(char letter, const char *word, Record *record, Error *error) {
    if (letter == 't' || letter == 'c')
        return read_amount(word, letter == 'c', &record->amount, error);
    *(letter == 'n' ? &record->name : &record->detail) = word;
    const char *problem = name_problem(word, strlen(word));
    return !problem || FAIL(error, ERROR_INPUT, "%s", problem);
}

static bool parse_record(const Words *words, Record *record, Error *error) {
    if (!find_keyword(words->items[0], &record->type, error))
        return false;
    const char *operands = SYNTAX[record->type].operands;
    size_t given = words->count - 1;
    bool is_too_many = given > strlen(operands);
    if (is_too_many || (operands[given] && operands[given] != 'o'))
        return FAIL(error, ERROR_INPUT, "too %s words for \"%s%s\"%s", is_too_many ? "many" : "few",
                    SYNTAX[record->type].keyword, SYNTAX[record->type].usage,
                    is_too_many && *operands == 'n' ? "; put a name with spaces in quotes" : "");
    for (size_t i = 0; i < given; i++)
        if (!read_operand(operands[i], words->items[i + 1], record, error))
            return false;
    return true;
}

bool text_read_record(Source *source, Record *record, Error *error) {
    Words words;
    *record = (Record){.type = RECORD_END_OF_FILE};
    if (!read_words(source, &words, error))
        return false;
    return words.count == 0 || parse_record(&words, record, error) || source_blame(source, error);
}
