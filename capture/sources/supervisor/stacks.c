#include "capture/sources/supervisor/stacks.h"

enum { MOST_FRAMES = 512 };

typedef struct {
    CodeIndex *index;
    ThreadCopy *copy;
    Tracee *thread;
    uint64_t address, stack_pointer, frame_pointer;
    uint64_t frames[MOST_FRAMES];
    uint32_t count;
    RuntimeTask task;
} Unwinder;

static uint64_t word_at(const Unwinder *unwinder, uint64_t base, int64_t offset) {
    uint64_t word = 0;
    return copied_memory_read(&unwinder->copy->memory, base + (uint64_t)offset, &word, sizeof word)
               ? word
               : 0;
}

static bool is_code(const Unwinder *unwinder, uint64_t address) {
    return address >= SMALLEST_PAGE_BYTES &&
           code_at(unwinder->index, unwinder->thread, address).is_code;
}

static void follow_rule(Unwinder *unwinder, FrameRule rule) {
    unwinder->stack_pointer =
        (rule.is_from_frame_pointer ? unwinder->frame_pointer : unwinder->stack_pointer) +
        (uint64_t)rule.size;
    if (rule.saved_frame_pointer)
        unwinder->frame_pointer =
            word_at(unwinder, unwinder->stack_pointer, rule.saved_frame_pointer);
    unwinder->address = word_at(unwinder, unwinder->stack_pointer, -8);
}

static bool leave_interpreted(Unwinder *unwinder) {
    uint64_t frame = unwinder->frame_pointer;
    CodePlace method =
        code_of_method(unwinder->index, unwinder->thread, word_at(unwinder, frame, JAVA_METHOD),
                       word_at(unwinder, frame, JAVA_BYTECODE));
    if (method.known_as)
        unwinder->frames[unwinder->count - 1] = method.known_as;
    unwinder->task = unwinder->task ? unwinder->task : method.task;
    follow_rule(unwinder, (FrameRule){true, true, 16, .saved_frame_pointer = -16});
    unwinder->stack_pointer = word_at(unwinder, frame, JAVA_CALLERS_STACK);
    return method.known_as;
}

/* Java does not say where its code has only part of its frame, as on the way in and out. */
static FrameRule rule_for_innermost_java(const Unwinder *unwinder, FrameRule rule) {
    const FrameRule rules[] = {rule,
                               {true, false, 8, .saved_frame_pointer = 0},
                               {true, false, 16, .saved_frame_pointer = -16},
                               {true, true, 16, .saved_frame_pointer = -16}};
    for (size_t i = !rule.is_known; i < COUNT_OF(rules); i++)
        if (is_code(unwinder, word_at(unwinder,
                                      rules[i].is_from_frame_pointer ? unwinder->frame_pointer
                                                                     : unwinder->stack_pointer,
                                      rules[i].size - 8)))
            return rules[i];
    return rule;
}

/* Returns whether it has come to the outermost frame, as far as can be told. */
static bool unwind(Unwinder *unwinder) {
    bool has_met_java = false;
    while (unwinder->count < MOST_FRAMES) {
        CodePlace place = code_at(unwinder->index, unwinder->thread, unwinder->address);
        if (!place.is_code)
            return !has_met_java && !unwinder->thread->process->is_go && unwinder->count > 0;
        unwinder->frames[unwinder->count++] = place.known_as;
        unwinder->task = unwinder->task ? unwinder->task : place.task;
        has_met_java |= place.java != JAVA_NONE;
        if (place.java == JAVA_INTERPRETER && !leave_interpreted(unwinder))
            return false;
        if (place.java == JAVA_INTERPRETER)
            continue;
        FrameRule rule = place.java && unwinder->count == 1
                             ? rule_for_innermost_java(unwinder, place.rule)
                             : place.rule;
        if (!rule.is_known)
            return unwinder->count > 1 && !rule.has_lost_caller;
        follow_rule(unwinder, rule);
    }
    return false;
}

/* Of a deep stack, the two ends matter. */
static void keep_frames(const Unwinder *unwinder, ThreadSample *sample) {
    sample->stack_count = unwinder->count < DEEPEST_STACK ? unwinder->count : DEEPEST_STACK;
    for (uint32_t i = 0; i < sample->stack_count; i++) {
        sample->stack[i].value =
            unwinder->frames[i < DEEPEST_STACK / 2 ? i : unwinder->count - sample->stack_count + i];
        code_add_mapping(unwinder->thread->process, sample, sample->stack[i].value);
    }
}

RuntimeTask stack_take(CodeIndex *index, ThreadCopy *copy, ThreadSample *sample) {
    const Registers *registers = &copy->registers;
    Unwinder unwinder = {index,
                         copy,
                         copy->memory.thread,
                         registers->pc + 1,
                         registers->general[SP],
                         .frame_pointer = registers->general[BP]};
    sample->is_cut_short = !unwind(&unwinder);
    sample->is_unwound = true;
    RuntimeTask task = unwinder.task ? unwinder.task : runtime_task_of(unwinder.thread);
    if (runtime_task_name(task)) {
        unwinder.frames[0] = code_named(index, runtime_task_name(task));
        unwinder.count = 1;
        sample->is_cut_short = false;
    }
    keep_frames(&unwinder, sample);
    sample->pc = unwinder.count > 0 ? unwinder.frames[0] - 1 : registers->pc;
    return task;
}
