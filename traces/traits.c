/* The statements that say what a thread's work is like: its traffic, and the routine that it is in.
 */
#include <string.h>

#include "base/text.h"
#include "traces/builder.h"

/* Far more than any memory gives one thread. */
static const double MOST_BYTES_IN_A_STEP = 1e9;

static bool read_rate(const TraceBuilder *builder, double amount, double *rate, Error *error) {
    *rate = builder->is_in_ns ? amount * builder->step_ns : amount;
    return *rate <= MOST_BYTES_IN_A_STEP ||
           FAIL(error, ERROR_INPUT, "%g is more bytes than the limit of %g in a step", amount,
                MOST_BYTES_IN_A_STEP);
}

static bool keep_text(Program *program, const char *text, const char **kept, Error *error) {
    *kept = text ? arena_text(&program->arena, text, strlen(text)) : NULL;
    return *kept || !text || FAIL_NO_MEMORY(error);
}

static bool add_traffic(TraceBuilder *builder, const Record *record, Error *error) {
    Flow flow = {.sharers = 1};
    if (record->amount == 0 && !record->detail)
        return program_add(builder->program, OP_TRAFFIC, builder->flow = 0, 0, error);
    return read_rate(builder, record->amount, &flow.rate, error) &&
           keep_text(builder->program, record->detail, &flow.where, error) &&
           program_add_flow(builder->program, flow, &builder->flow, error) &&
           program_add(builder->program, OP_TRAFFIC, builder->flow, 0, error);
}

/* The name "-" stands for none. */
static bool enter_routine(TraceBuilder *builder, const Record *record, Error *error) {
    Program *program = builder->program;
    uint32_t number = names_add(&program->routine_names, 0, record->name);
    if (number == NO_NAME)
        return FAIL_NO_MEMORY(error);
    if (number >= MAX_OPERAND)
        return FAIL(error, ERROR_INPUT, "there are more routines than the limit of %d",
                    MAX_OPERAND);
    NamedRoutine routine;
    if (number == program->routines.count &&
        !(keep_text(program, record->name, &routine.name, error) &&
          keep_text(program, record->detail, &routine.callers, error) &&
          (ARRAY_PUSH(program->routines, routine) || FAIL_NO_MEMORY(error))))
        return false;
    builder->routine = strcmp(record->name, NO_ROUTINE_NAME) == 0 ? 0 : number + 1;
    return program_add(program, OP_ROUTINE, builder->routine, 0, error);
}

bool builder_describe(TraceBuilder *builder, const Record *record, Error *error) {
    return record->type == RECORD_TRAFFIC ? add_traffic(builder, record, error)
                                          : enter_routine(builder, record, error);
}

static bool add_reuse(TraceBuilder *builder, Flow *flow, const Record *record, Error *error) {
    double rate;
    if (!read_rate(builder, record->amount, &rate, error))
        return false;
    for (ReuseKind kind = 0; kind < REUSE_KIND_COUNT; kind++) {
        if (strcasecmp(record->name, REUSE_NAMES[kind]) != 0)
            continue;
        flow->reuse_count++;
        return ARRAY_PUSH(builder->program->reuses,
                          (Reuse){kind, (float)record->count, (float)rate}) ||
               FAIL_NO_MEMORY(error);
    }
    error_set(error, ERROR_INPUT, "\"%.80s\" is not a kind of reuse", record->name);
    advise_from_list(error, record->name, REUSE_NAMES);
    return false;
}

bool builder_amend_flow(TraceBuilder *builder, const Record *record, const Source *source,
                        Error *error) {
    (void)source;
    if (!builder->is_in_thread || !builder->flow)
        return FAIL(
            error, ERROR_INPUT,
            "\"%s\" must follow a \"traffic\" of the same thread, which has a rate or a place",
            STATEMENTS[record->type].keyword);
    Flow *flow = &builder->program->flows.items[builder->flow - 1];
    if (record->type == RECORD_REUSE)
        return add_reuse(builder, flow, record, error);
    if (record->type == RECORD_SHARERS)
        flow->sharers = record->amount >= 1 ? (uint32_t)record->amount : 1;
    else
        flow->written_back = record->amount;
    return flow->written_back <= 1 ||
           FAIL(error, ERROR_INPUT, "what is written back is a share of what is fetched, up to 1");
}

bool builder_restate(TraceBuilder *builder, bool with_routine, bool holds, Error *error) {
    Program *program = builder->program;
    return (!builder->flow ||
            program_add(program, OP_TRAFFIC, holds ? builder->flow : 0, 0, error)) &&
           (!builder->routine || !with_routine ||
            program_add(program, OP_ROUTINE, holds ? builder->routine : 0, 0, error));
}
