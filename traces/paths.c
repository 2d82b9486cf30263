/* The runs of kernel paths in a trace. Each path is built as a trace of its own, with a thread for
 * each run. */
#include <strings.h>

#include "base/text.h"
#include "traces/builder.h"

static TraceBuilder *builder_of(TraceBuilder *builder, KernelPath path) {
    Program **program = &builder->program->paths[path];
    if (!*program && (*program = program_new()) &&
        (builder->paths[path] = malloc(sizeof(TraceBuilder))))
        *builder->paths[path] = (TraceBuilder){*program, .step_ns = builder->step_ns};
    return builder->paths[path];
}

bool builder_open_path(TraceBuilder *builder, const Record *record, const Source *source,
                       Error *error) {
    KernelPath path = 0;
    while (path < PATH_COUNT && strcasecmp(record->name, KERNEL_PATH_NAMES[path]) != 0)
        path++;
    if (path == PATH_COUNT) {
        error_set(error, ERROR_INPUT, "\"%.80s\" is not a kernel path", record->name);
        advise_from_list(error, record->name, KERNEL_PATH_NAMES);
        return source_blame(source, error);
    }
    builder->open_path = builder_of(builder, path);
    if (!builder->open_path)
        return FAIL_NO_MEMORY(error);
    return builder_add(builder->open_path,
                       &(Record){RECORD_THREAD, .name = KERNEL_PATH_NAMES[path]}, source, error);
}

bool builder_add_to_path(TraceBuilder *builder, const Record *record, const Source *source,
                         Error *error) {
    OpEffect effect = OP_TRAITS[STATEMENTS[record->type].op].effect;
    if (effect != EFFECT_WORKS && effect != EFFECT_ACQUIRES && effect != EFFECT_RELEASES &&
        effect != EFFECT_ACCESSES) {
        error_set(error, ERROR_INPUT,
                  "a kernel path can only work, take locks and use cache "
                  "lines, so it cannot have \"%s\"",
                  STATEMENTS[record->type].keyword);
        return source_blame(source, error);
    }
    builder->open_path->is_in_ns = builder->is_in_ns;
    return builder_add(builder->open_path, record, source, error);
}

bool builder_close_path(TraceBuilder *builder, const Source *source, Error *error) {
    TraceBuilder *path = builder->open_path;
    builder->open_path = NULL;
    return !path || builder_add(path, &(Record){.type = RECORD_END_OF_FILE}, source, error);
}

/* The trace's declarations hold for its paths. The linker gathers the rest by the row's name. */
static void copy_rows(const Program *whole, Program *path) {
    for (uint32_t lock = 0; lock < names_count(&path->locks); lock++) {
        uint32_t declared = names_find(&whole->locks, 0, names_text(&path->locks, lock));
        if (declared != NO_NAME)
            path->lock_usage.items[lock].row = whole->lock_usage.items[declared].row;
    }
}

bool builder_finish_paths(TraceBuilder *builder, Error *error) {
    for (size_t path = 0; path < PATH_COUNT; path++) {
        if (!builder->paths[path])
            continue;
        if (!builder_finish(builder->paths[path], error))
            return false;
        copy_rows(builder->program, builder->paths[path]->program);
    }
    return true;
}
