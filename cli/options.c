#include "cli/options.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "capture/launch/host.h"
#include "cli/commands.h"
#include "cli/option_table.h"

static const Command *const COMMANDS[] = {
    &RECORD_COMMAND,  &MONITOR_COMMAND, &PREDICT_COMMAND,   &ANALYZE_COMMAND, &COMPARE_COMMAND,
    &EXPLAIN_COMMAND, &ADVISE_COMMAND,  &CALIBRATE_COMMAND, &CONVERT_COMMAND, &MERGE_COMMAND};

/* getopt_long gives an option's letter, or else its place in the table from FIRST_LONG on. */
enum { NOT_AN_OPTION = 1, FIRST_LONG = 256 };

static bool parse_count(const char *text, double most, uint64_t *count, Error *error) {
    double number;
    const char *end = parse_number(text, &number);
    if (!end || *end || number < 1 || number > most || number != floor(number))
        return FAIL(error, ERROR_INPUT, "expected a whole number from 1 to %.0f, not \"%s\"", most,
                    text);
    *count = (uint64_t)number;
    return true;
}

static bool parse_ratio(const char *text, double *ratio, Error *error) {
    const char *end = parse_number(text, ratio);
    return (end && (!*end || strcmp(end, "x") == 0) && *ratio > 0 && isfinite(*ratio)) ||
           FAIL(error, ERROR_INPUT, "expected a number above 0, like 12.5, not \"%s\"", text);
}

static bool parse_time(const char *text, double least_ns, double *nanoseconds, Error *error) {
    if (parse_nanoseconds(text, nanoseconds) && *nanoseconds >= least_ns && *nanoseconds <= 1e18)
        return true;
    bool is_short = least_ns > 0 && least_ns < 1e6;
    return FAIL(error, ERROR_INPUT, "expected a time of at least %g%s, like %s, not \"%s\"",
                is_short ? least_ns : least_ns / 1e6, is_short ? "ns" : "ms",
                least_ns > 0 && least_ns < 1 ? "0.3ns" : "500ms or 2s", text);
}

static bool refuse_unknown(const char *argument, const struct option *own, Error *error) {
    char name[64];
    const char *start = argument + strspn(argument, "-");
    snprintf(name, sizeof name, "--%.*s", (int)strcspn(start, "="), start);
    char candidates[2 * MOST_OPTIONS][24];
    Spelling spelling = {.word = name};
    size_t completions = 0;
    for (size_t i = 0; own[i].name; i++) {
        snprintf(candidates[i], sizeof candidates[i], "--%s", own[i].name);
        completions += argument[1] == '-' && strncmp(candidates[i], name, strlen(name)) == 0;
        if (i == 0 || own[i].val != own[i - 1].val)
            spelling_offer(&spelling, candidates[i]);
    }
    if (completions > 1)
        return FAIL(error, ERROR_INPUT, "%s: several options start so; write it out", argument);
    error_set(error, ERROR_INPUT, "%s: unknown option", argument);
    spelling_advise(&spelling, error);
    return false;
}

static bool add_text(Texts *texts, const char *text, Error *error) {
    return ARRAY_PUSH(*texts, text) || FAIL_NO_MEMORY(error);
}

static bool apply_option(const Option *option, const char *value, Options *options, Error *error) {
    void *member = (char *)options + option->offset;
    switch (option->takes) {
    case TAKES_NOTHING:
        return *(bool *)member = true;
    case TAKES_TEXT:
        *(const char **)member = value;
        return *value || FAIL(error, ERROR_INPUT, "its value is empty");
    case TAKES_TEXTS:
        return add_text(member, option->implied ? option->implied : value, error);
    case TAKES_COUNT:
        return parse_count(value, option->limit, member, error);
    case TAKES_RATIO:
        return parse_ratio(value, member, error);
    case TAKES_TIME:
        return parse_time(value, option->limit, member, error);
    case TAKES_SHOW:
        return show_named(value, member, error);
    }
    UNREACHABLE();
}

static void list_own_options(const Command *command, struct option *own) {
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        const Option *option = &ALL_OPTIONS[i];
        bool has_value = option->value != NULL;
        if (!(option->commands & command->bit))
            continue;
        *own++ = (struct option){option->name, has_value, .val = FIRST_LONG + (int)i};
        if (option->stem)
            *own++ = (struct option){option->stem, has_value, .val = FIRST_LONG + (int)i};
    }
}

static const Option *option_for(const Command *command, int code) {
    for (size_t i = 0; i < OPTION_COUNT; i++)
        if ((code == FIRST_LONG + (int)i || code == ALL_OPTIONS[i].letter) &&
            (ALL_OPTIONS[i].commands & command->bit))
            return &ALL_OPTIONS[i];
    return NULL;
}

/* A program's own options are left alone, with or without "--" before it. */
static bool parse_options(int argc, char **argv, Options *options, Error *error) {
    struct option own[2 * MOST_OPTIONS] = {0};
    list_own_options(options->command, own);
    for (;;) {
        const char *argument = argv[optind];
        int code = getopt_long(argc, argv,
                               options->command->runs_program ? "+:ho:j:" : "-:ho:j:", own, NULL);
        if (code == -1)
            return true;
        if (code == ':')
            return FAIL(error, ERROR_INPUT, "%s: it needs a value", argument);
        const Option *option = option_for(options->command, code);
        if (!option && code != NOT_AN_OPTION)
            return refuse_unknown(argument, own, error);
        if (!(option ? apply_option(option, optarg, options, error)
                     : add_text(&options->inputs, optarg, error))) {
            error_prefix(error, "--%s: ", option ? option->name : "");
            return false;
        }
    }
}

bool options_parse(int argc, char **argv, Options *options, Error *error) {
    *options = (Options){.command = &SIMULATE_COMMAND, .jobs = host_usable_cpu_count()};
    for (size_t i = 0; argc > 1 && i < COUNT_OF(COMMANDS); i++)
        if (strcmp(argv[1], COMMANDS[i]->name) == 0)
            options->command = COMMANDS[i];
    int skipped = options->command != &SIMULATE_COMMAND;
    if (!parse_options(argc - skipped, argv + skipped, options, error))
        return false;
    if (options->output && strcmp(options->output, "-") == 0)
        options->output = NULL;
    char **rest = argv + skipped + optind;
    if (options->command->runs_program) {
        options->program = rest;
        return *rest || options_ask_question(options) ||
               FAIL(error, ERROR_INPUT, "smpsim %s: name a command to run, after --",
                    options->command->name);
    }
    for (; *rest; rest++) /* after "--" */
        if (!add_text(&options->inputs, *rest, error))
            return false;
    return true;
}

void options_free(Options *options) {
    free(options->inputs.items);
    for (size_t i = 0; i < OPTION_COUNT; i++)
        if (ALL_OPTIONS[i].takes == TAKES_TEXTS && !ALL_OPTIONS[i].implied)
            free(((Texts *)((char *)options + ALL_OPTIONS[i].offset))->items);
}
