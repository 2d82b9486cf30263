#include "cli/options.h"

#include <getopt.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sim/limits.h"
#include "sim/text.h"

static const struct option LONG_OPTIONS[] = {
    {"cpus", required_argument, .val = 'c'},   {"machine", required_argument, .val = 'm'},
    {"set", required_argument, .val = 's'},    {"seed", required_argument, .val = 'r'},
    {"jobs", required_argument, .val = 'j'},   {"format", required_argument, .val = 'f'},
    {"output", required_argument, .val = 'o'}, {"show", required_argument, .val = 'w'},
    {"list", no_argument, .val = 'l'},         {"help", no_argument, .val = 'h'},
    {"version", no_argument, .val = 'V'},      {0},
};

static uint32_t host_cores(void) {
    cpu_set_t allowed;
    long count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    return count < 1 ? 1 : (uint32_t)count;
}

static bool parse_jobs(const char *text, uint32_t *jobs, Error *error) {
    double count;
    const char *end = parse_number(text, &count);
    if (!end || *end || count < 1 || count > MAX_CPUS || count != floor(count))
        return FAIL(error, ERROR_INPUT, "--jobs: expected a whole number from 1 to %d, not \"%s\"",
                    MAX_CPUS, text);
    *jobs = (uint32_t)count;
    return true;
}

static bool blame(const char *option, Error *error) {
    error_prefix(error, "%s: ", option);
    return false;
}

static bool refuse_unknown(const char *argument, Error *error) {
    char name[64];
    const char *start = argument + strspn(argument, "-");
    snprintf(name, sizeof name, "--%.*s", (int)strcspn(start, "="), start);
    char candidates[COUNT_OF(LONG_OPTIONS)][16];
    Spelling spelling = {.word = name};
    for (size_t i = 0; LONG_OPTIONS[i].name; i++) {
        snprintf(candidates[i], sizeof candidates[i], "--%s", LONG_OPTIONS[i].name);
        spelling_offer(&spelling, candidates[i]);
    }
    error_set(error, ERROR_INPUT, "%s: unknown option", argument);
    spelling_advise(&spelling, error);
    return false;
}

static bool apply_option(int letter, const char *value, Options *options, Error *error) {
    switch (letter) {
    case 1: /* not an option */
        return ARRAY_PUSH(options->inputs, value) || FAIL_NO_MEMORY(error);
    case 's':
        return ARRAY_PUSH(options->assignments, value) || FAIL_NO_MEMORY(error);
    case 'j':
        return parse_jobs(value, &options->jobs, error);
    case 'f':
        options->format = format_named(value, error);
        return options->format || blame("--format", error);
    case 'w':
        return show_named(value, &options->show, error) || blame("--show", error);
    case 'o':
        options->output = strcmp(value, "-") == 0 ? NULL : value;
        return *value || FAIL(error, ERROR_INPUT, "-o: the file's name is empty");
    case 'c':
        options->cpus = value;
        return true;
    case 'm':
        options->machine = value;
        return true;
    case 'r':
        options->seed = value;
        return true;
    default:
        options->action = letter == 'h'   ? ACTION_HELP
                          : letter == 'V' ? ACTION_VERSION
                                          : ACTION_LIST;
        return true;
    }
}

bool options_parse(int argc, char **argv, Options *options, Error *error) {
    *options = (Options){.jobs = host_cores()};
    for (;;) {
        const char *argument = argv[optind];
        int letter = getopt_long(argc, argv, "-:ho:j:", LONG_OPTIONS, NULL);
        if (letter == -1)
            break;
        if (letter == '?')
            return refuse_unknown(argument, error);
        if (letter == ':')
            return FAIL(error, ERROR_INPUT, "%s: it needs a value", argument);
        if (!apply_option(letter, optarg, options, error))
            return false;
    }
    while (optind < argc) /* after "--" */
        if (!apply_option(1, argv[optind++], options, error))
            return false;
    return true;
}

void options_free(Options *options) {
    free(options->inputs.items);
    free(options->assignments.items);
}
