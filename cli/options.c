#include "cli/options.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "capture/watch.h"
#include "cli/commands.h"
#include "sim/limits.h"
#include "sim/text.h"

static const Command *const COMMANDS[] = {&RECORD_COMMAND, &MONITOR_COMMAND, &PREDICT_COMMAND,
                                          &CALIBRATE_COMMAND, &CONVERT_COMMAND};

static const struct option ALL_OPTIONS[] = {
    {"cpus", required_argument, .val = 'c'},
    {"machine", required_argument, .val = 'm'},
    {"set", required_argument, .val = 's'},
    {"seed", required_argument, .val = 'r'},
    {"jobs", required_argument, .val = 'j'},
    {"format", required_argument, .val = 'f'},
    {"output", required_argument, .val = 'o'},
    {"show", required_argument, .val = 'w'},
    {"saturated", no_argument, .val = 'S'},
    {"as-cpus", required_argument, .val = 'a'},
    {"one-cpu", no_argument, .val = '1'},
    {"delay", required_argument, .val = 'd'},
    {"duration", required_argument, .val = 'D'},
    {"keep", required_argument, .val = 'k'},
    {"interval", required_argument, .val = 'i'},
    {"exact", no_argument, .val = 'e'},
    {"transactions", required_argument, .val = 't'},
    {"list", no_argument, .val = 'l'},
    {"help", no_argument, .val = 'h'},
    {"version", no_argument, .val = 'V'},
};

enum { NOT_AN_OPTION = 1 };

static bool parse_count(const char *text, double most, uint64_t *count, Error *error) {
    double number;
    const char *end = parse_number(text, &number);
    if (!end || *end || number < 1 || number > most || number != floor(number))
        return FAIL(error, ERROR_INPUT, "expected a whole number from 1 to %.0f, not \"%s\"", most,
                    text);
    *count = (uint64_t)number;
    return true;
}

static bool parse_time(const char *text, double least_ns, double *nanoseconds, Error *error) {
    if (parse_nanoseconds(text, nanoseconds) && *nanoseconds >= least_ns)
        return true;
    return FAIL(error, ERROR_INPUT,
                "expected a time of at least %gms, like 500ms or 2s, not \"%s\"", least_ns / 1e6,
                text);
}

static bool refuse_unknown(const char *argument, const struct option *own, Error *error) {
    char name[64];
    const char *start = argument + strspn(argument, "-");
    snprintf(name, sizeof name, "--%.*s", (int)strcspn(start, "="), start);
    char candidates[COUNT_OF(ALL_OPTIONS)][16];
    Spelling spelling = {.word = name};
    for (size_t i = 0; own[i].name; i++) {
        snprintf(candidates[i], sizeof candidates[i], "--%s", own[i].name);
        spelling_offer(&spelling, candidates[i]);
    }
    error_set(error, ERROR_INPUT, "%s: unknown option", argument);
    spelling_advise(&spelling, error);
    return false;
}

static const char **text_option(int letter, Options *options) {
    const char *letters = "cmrfk";
    const char **const texts[] = {&options->cpus, &options->machine, &options->seed,
                                  &options->format, &options->keep};
    const char *found = strchr(letters, letter);
    return found ? texts[found - letters] : NULL;
}

static bool apply_option(int letter, const char *value, Options *options, Error *error) {
    switch (letter) {
    case NOT_AN_OPTION:
        return ARRAY_PUSH(options->inputs, value) || FAIL_NO_MEMORY(error);
    case 's':
    case 'S':
        return ARRAY_PUSH(options->assignments,
                          letter == 's' ? value : "workload.saturated=true") ||
               FAIL_NO_MEMORY(error);
    case 'j':
        return parse_count(value, MAX_CPUS, &options->jobs, error);
    case 'a':
        return parse_count(value, MAX_CPUS, &options->told_cpus, error);
    case 't':
        return parse_count(value, 1e15, &options->transactions, error);
    case 'd':
        return parse_time(value, 0, &options->delay_ns, error);
    case 'D':
        return parse_time(value, 1e6, &options->duration_ns, error);
    case 'i':
        return parse_time(value, 1e6, &options->interval_ns, error);
    case 'w':
        return show_named(value, &options->show, error);
    case 'o':
        options->output = strcmp(value, "-") == 0 ? NULL : value;
        return *value || FAIL(error, ERROR_INPUT, "the file's name is empty");
    case 'e':
    case '1':
        *(letter == 'e' ? &options->is_exact : &options->runs_on_one_cpu) = true;
        return true;
    case 'h':
    case 'V':
    case 'l':
        options->asks = letter == 'h' ? ASKS_HELP : letter == 'V' ? ASKS_VERSION : ASKS_LIST;
        return true;
    default:
        *text_option(letter, options) = value;
        return true;
    }
}

static const struct option *option_with(const struct option *own, int letter) {
    while (own->name && own->val != letter)
        own++;
    return own->name ? own : NULL;
}

/* A program's own options are left alone, with or without "--" before it. */
static bool parse_options(int argc, char **argv, Options *options, Error *error) {
    struct option own[COUNT_OF(ALL_OPTIONS) + 1] = {0};
    for (size_t i = 0, count = 0; i < COUNT_OF(ALL_OPTIONS); i++)
        if (strchr(options->command->letters, ALL_OPTIONS[i].val) ||
            strchr("hV", ALL_OPTIONS[i].val))
            own[count++] = ALL_OPTIONS[i];
    for (;;) {
        const char *argument = argv[optind];
        int letter = getopt_long(argc, argv,
                                 options->command->runs_program ? "+:ho:j:" : "-:ho:j:", own, NULL);
        if (letter == -1)
            return true;
        if (letter == ':')
            return FAIL(error, ERROR_INPUT, "%s: it needs a value", argument);
        const struct option *option = option_with(own, letter);
        if (!option && letter != NOT_AN_OPTION)
            return refuse_unknown(argument, own, error);
        if (!apply_option(letter, optarg, options, error)) {
            error_prefix(error, "--%s: ", option ? option->name : "");
            return false;
        }
    }
}

bool options_parse(int argc, char **argv, Options *options, Error *error) {
    *options = (Options){.command = &SIMULATE_COMMAND, .jobs = watch_available_cpus()};
    for (size_t i = 0; argc > 1 && i < COUNT_OF(COMMANDS); i++)
        if (strcmp(argv[1], COMMANDS[i]->name) == 0)
            options->command = COMMANDS[i];
    int skipped = options->command != &SIMULATE_COMMAND;
    if (!parse_options(argc - skipped, argv + skipped, options, error))
        return false;
    char **rest = argv + skipped + optind;
    if (options->command->runs_program) {
        options->program = rest;
        return *rest || options->asks ||
               FAIL(error, ERROR_INPUT, "smpsim %s: name a command to run, after --",
                    options->command->name);
    }
    for (; *rest; rest++) /* after "--" */
        if (!apply_option(NOT_AN_OPTION, *rest, options, error))
            return false;
    return true;
}

void options_free(Options *options) {
    free(options->inputs.items);
    free(options->assignments.items);
}
