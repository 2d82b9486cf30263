/* The statements that say something about a trace, and are not ops. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "traces/builder.h"

static const char *keep(Program *program, const char *text) {
    return arena_text(&program->arena, text, strlen(text));
}

static const char *place_in(Program *program, const Source *source) {
    return arena_format(&program->arena, "%s:%" PRIu64, source->path, source->line);
}

static bool declare_lock(TraceBuilder *builder, const Record *record, const Source *source,
                         Error *error) {
    Program *program = builder->program;
    uint32_t lock;
    if (!builder_find_lock(builder, record->name, &lock, error))
        return false;
    LockUsage *usage = &program->lock_usage.items[lock];
    if (usage->default_kind)
        return strcasecmp(usage->default_kind, record->detail) == 0 ||
               FAIL(error, ERROR_INPUT, "lock \"%s\" is \"%s\" here, but \"%s\" at %s",
                    record->name, record->detail, usage->default_kind, usage->default_kind_place);
    usage->default_kind = keep(program, record->detail);
    usage->default_kind_place = place_in(program, source);
    return (usage->default_kind && usage->default_kind_place) || FAIL_NO_MEMORY(error);
}

static bool group_lock(TraceBuilder *builder, const Record *record, const Source *source,
                       Error *error) {
    (void)source;
    uint32_t lock;
    if (!builder_find_lock(builder, record->name, &lock, error))
        return false;
    LockUsage *usage = &builder->program->lock_usage.items[lock];
    if (usage->row && strcmp(usage->row, record->detail) != 0)
        return FAIL(error, ERROR_INPUT, "lock \"%s\" is in the row \"%s\" already", record->name,
                    usage->row);
    usage->row = keep(builder->program, record->detail);
    return usage->row || FAIL_NO_MEMORY(error);
}

static bool set_option(TraceBuilder *builder, const Record *record, const Source *source,
                       Error *error) {
    (void)source;
    uint32_t lock;
    if (!builder_find_lock(builder, record->name, &lock, error))
        return false;
    LockUsage *usage = &builder->program->lock_usage.items[lock];
    if (record->type == RECORD_LINES)
        usage->default_lines = (uint32_t)record->amount;
    if (record->type == RECORD_STANDS_FOR)
        usage->stands_for = (uint32_t)record->amount;
    if (record->type == RECORD_SPIN)
        usage->default_spin_ns = (float)fmin(record->amount, 1e12);
    if (record->type == RECORD_BACKOFF)
        usage->default_backoff_ns = (float)fmin(record->amount, 1e12);
    usage->is_falsely_shared |= record->type == RECORD_FALSE_SHARING;
    usage->is_unpreempted |= record->type == RECORD_UNPREEMPTED;
    usage->is_unsampled |= record->type == RECORD_UNSAMPLED;
    usage->is_private |= record->type == RECORD_PRIVATE;
    usage->is_per_cpu |= record->type == RECORD_PER_CPU;
    return true;
}

static bool set_commits_each(TraceBuilder *builder, const Record *record, const Source *source,
                             Error *error) {
    (void)source;
    Program *program = builder->program;
    if (record->amount < 1 || record->amount > UINT32_MAX)
        return FAIL(error, ERROR_INPUT, "a commit must stand for 1 to %u transactions", UINT32_MAX);
    bool differs = program->threads.count > 0 && fmax(program->commits_each, 1) != record->amount;
    program->commits_each = record->amount;
    return !differs || FAIL(error, ERROR_INPUT,
                            "the commits before this line stand for another number of "
                            "transactions, so they cannot be replayed together");
}

static bool set_sample(TraceBuilder *builder, const Record *record, const Source *source,
                       Error *error) {
    (void)source;
    Program *program = builder->program;
    if (record->amount < 1)
        return FAIL(error, ERROR_INPUT, "a sample's factor must be at least 1");
    bool differs = program->threads.count > 0 && fmax(program->sample_factor, 1) != record->amount;
    program->sample_factor = (uint32_t)record->amount;
    return !differs || FAIL(error, ERROR_INPUT,
                            "the threads before this line have another factor, and samples of "
                            "different sizes cannot be replayed together");
}

static bool set_preference(TraceBuilder *builder, const Record *record, const Source *source,
                           Error *error) {
    (void)source;
    uint32_t lock;
    if (!builder_find_lock(builder, record->name, &lock, error))
        return false;
    for (uint8_t preference = 0; PREFERENCE_NAMES[preference]; preference++) {
        if (strcasecmp(record->detail, PREFERENCE_NAMES[preference]) == 0) {
            builder->program->lock_usage.items[lock].default_prefer = preference;
            return true;
        }
    }
    error_set(error, ERROR_INPUT, "\"%.80s\" is not something that a lock prefers", record->detail);
    advise_from_list(error, record->detail, PREFERENCE_NAMES);
    return false;
}

static bool add_cost(TraceBuilder *builder, const Record *record, const Source *source,
                     Error *error) {
    Program *program = builder->program;
    RecordedCost cost = {keep(program, record->name), place_in(program, source), record->amount};
    if (record->type == RECORD_MACHINE && strcmp(record->name, "cache_size") == 0)
        program->host_cache = record->amount;
    bool is_added = record->type == RECORD_ALSO ? ARRAY_PUSH(program->other_costs, cost)
                                                : ARRAY_PUSH(program->costs, cost);
    return (cost.key && cost.place && is_added) || FAIL_NO_MEMORY(error);
}

static bool keep_doubt(Program *program, DoubtKind kind, double size, const char *place,
                       Error *error) {
    Doubt doubt = {kind, size, place ? keep(program, place) : NULL};
    return ((doubt.place || !place) && ARRAY_PUSH(program->doubts, doubt)) || FAIL_NO_MEMORY(error);
}

static bool add_doubt(TraceBuilder *builder, const Record *record, const Source *source,
                      Error *error) {
    (void)source;
    enum { LARGEST_SIZE = 100 };
    if (record->amount > LARGEST_SIZE)
        return FAIL(error, ERROR_INPUT, "a doubt's size is a share or a factor, of at most %d",
                    LARGEST_SIZE);
    for (DoubtKind kind = 0; kind < DOUBT_KIND_COUNT; kind++)
        if (strcasecmp(record->name, DOUBT_WORDS[kind]) == 0)
            return keep_doubt(builder->program, kind, record->amount, record->detail, error);
    error_set(error, ERROR_INPUT, "\"%.80s\" is not a kind of doubt", record->name);
    advise_from_list(error, record->name, DOUBT_WORDS);
    return false;
}

/* Versions 1 and 2 have no `doubt`, and store one as a warning with a certain opening. */
static bool add_warning(TraceBuilder *builder, const Record *record, const Source *source,
                        Error *error) {
    (void)source;
    if (strncmp(record->name, CANNOT_TELL, strlen(CANNOT_TELL)) == 0) {
        const char *reason = record->name + strlen(CANNOT_TELL);
        reason += strspn(reason, ":. ");
        return keep_doubt(builder->program, DOUBT_GAP, 0, *reason ? reason : NULL, error);
    }
    const char *text = keep(builder->program, record->name);
    return (text && ARRAY_PUSH(builder->program->warnings, text)) || FAIL_NO_MEMORY(error);
}

static bool set_unit(TraceBuilder *builder, const Record *record, const Source *source,
                     Error *error) {
    (void)source;
    builder->program->has_units = true;
    return record_parse_unit(record->name, &builder->is_in_ns, error);
}

static bool set_skew(TraceBuilder *builder, const Record *record, const Source *source,
                     Error *error) {
    (void)source;
    uint32_t lock;
    if (record->amount > 100)
        return FAIL(error, ERROR_INPUT, "a skew is a percentage, and %g is over 100",
                    record->amount);
    if (!builder_find_lock(builder, record->name, &lock, error))
        return false;
    builder->program->lock_usage.items[lock].skew = (float)(record->amount / 100);
    return true;
}

static bool set_busiest(TraceBuilder *builder, const Record *record, const Source *source,
                        Error *error) {
    (void)source;
    Program *program = builder->program;
    if (!builder->is_in_thread)
        return record_refuse_outside_thread(error);
    RecordedThread *thread = &program->threads.items[program->threads.count - 1];
    thread->busiest = keep(program, record->name);
    return thread->busiest || FAIL_NO_MEMORY(error);
}

static bool set_flag(TraceBuilder *builder, const Record *record, const Source *source,
                     Error *error) {
    (void)source, (void)error;
    builder->program->is_server |= record->type == RECORD_SERVER;
    builder->program->was_examined |= record->type == RECORD_EXAMINED;
    builder->program->was_sampled |= record->type == RECORD_SAMPLED;
    if (record->type == RECORD_HOST_CPUS)
        builder->program->host_cpus = (uint32_t)record->amount;
    builder->program->is_deep |= record->type == RECORD_DEEP;
    builder->program->has_kernel |= record->type == RECORD_KERNEL;
    return true;
}

/* Of a trace's several files, one that failed counts. */
static bool set_command_end(TraceBuilder *builder, const Record *record, const Source *source,
                            Error *error) {
    (void)source;
    if (record->amount > UINT8_MAX || record->count > UINT8_MAX)
        return FAIL(error, ERROR_INPUT, "a status and a signal are each at most %d", UINT8_MAX);
    for (Ending how = 0; how < ENDING_COUNT; how++) {
        if (strcasecmp(record->name, ENDING_NAMES[how]) != 0)
            continue;
        if (!command_has_failed(builder->program->command))
            builder->program->command =
                (CommandEnd){how, (uint64_t)record->amount, (uint32_t)record->count};
        return true;
    }
    error_set(error, ERROR_INPUT, "\"%.80s\" is not a way for a command to end", record->name);
    advise_from_list(error, record->name, ENDING_NAMES);
    return false;
}

typedef bool Declarer(TraceBuilder *builder, const Record *record, const Source *source,
                      Error *error);

static Declarer *const DECLARERS[RECORD_END_OF_FILE] = {
    [RECORD_LOCK] = declare_lock,
    [RECORD_GROUP] = group_lock,
    [RECORD_LINES] = set_option,
    [RECORD_SPIN] = set_option,
    [RECORD_BACKOFF] = set_option,
    [RECORD_FALSE_SHARING] = set_option,
    [RECORD_UNPREEMPTED] = set_option,
    [RECORD_SAMPLE] = set_sample,
    [RECORD_COMMITS_EACH] = set_commits_each,
    [RECORD_UNSAMPLED] = set_option,
    [RECORD_DEEP] = set_flag,
    [RECORD_PREFER] = set_preference,
    [RECORD_SKEW] = set_skew,
    [RECORD_MACHINE] = add_cost,
    [RECORD_ALSO] = add_cost,
    [RECORD_WARNING] = add_warning,
    [RECORD_UNIT] = set_unit,
    [RECORD_BUSIEST] = set_busiest,
    [RECORD_SERVER] = set_flag,
    [RECORD_EXAMINED] = set_flag,
    [RECORD_KERNEL] = set_flag,
    [RECORD_PRIVATE] = set_option,
    [RECORD_PER_CPU] = set_option,
    [RECORD_ENDING] = set_command_end,
    [RECORD_COMPLETE] = set_flag,
    [RECORD_DOUBT] = add_doubt,
    [RECORD_HOST_CPUS] = set_flag,
    [RECORD_STANDS_FOR] = set_option,
    [RECORD_SAMPLED] = set_flag,
    [RECORD_REUSE] = builder_amend_flow,
    [RECORD_WRITTEN_BACK] = builder_amend_flow,
    [RECORD_SHARERS] = builder_amend_flow,
};

bool builder_declare(TraceBuilder *builder, const Record *record, const Source *source,
                     Error *error) {
    assert(DECLARERS[record->type]);
    return DECLARERS[record->type](builder, record, source, error);
}
