/* Gives each sample the routine that a person would change, to share its work out.
 *
 * Some routines only arrange the work: they begin a thread, or are on its stack when it waits for
 * others. The one to change is what those call. If that is a helper, which other sorts of thread
 * use too, it is the call itself. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/names.h"
#include "base/text.h"
#include "capture/names/callers.h"
#include "capture/names/naming.h"
#include "capture/samples/profile.h"

enum { MOST_CALLERS_NAMED = 4, FEWEST_SAMPLES = 3 };

typedef struct {
    bool arranges, is_helper;
    uint32_t user; /* the sort of thread that was last seen in it, plus one */
} Function;

typedef struct {
    uint32_t function;
    Caller caller;
} OwnFrame;

typedef struct {
    uint32_t first, count; /* of the frames, innermost first */
} FrameSpan;

/* A function, or one call in it. */
typedef struct {
    const char *function;
    const OwnFrame *frame, *end; /* of one of its samples at its commonest line */
    uint32_t lead;
} Label;

typedef struct {
    Profile *profile;
    Names names;
    ARRAY(Function) functions;
    NumberMap locations;
    ARRAY(FrameSpan) expansions; /* by location, into `inlined` */
    ARRAY(OwnFrame) inlined, frames;
    FrameSpan *stacks; /* by sample, into `frames` */
    NumberMap keys;
    ARRAY(Label) labels;
} Labeller;

static uint32_t function_named(Labeller *labeller, const char *name) {
    History *history = labeller->profile->history;
    uint32_t number = names_add(&labeller->names, 0, name);
    history->has_failed |= number == NO_NAME;
    if (number == labeller->functions.count)
        PUSH_OR_FAIL(history, labeller->functions, (Function){0});
    return number;
}

static uint32_t nameless_function(Labeller *labeller, Location location) {
    Symbols *symbols = &labeller->profile->symbols;
    char name[256];
    snprintf(name, sizeof name, "%.200s+0x%" PRIx64,
             file_name_of(symbols->paths[location.module].path),
             symbols_find_start(symbols, location));
    return function_named(labeller, name);
}

/* The program's own functions at a return address. */
static FrameSpan expand(Labeller *labeller, Location location) {
    Profile *profile = labeller->profile;
    uint32_t number = number_map_add(&labeller->locations, location.module << 48 | location.offset);
    profile->history->has_failed |= number == NO_NUMBER;
    if (number == labeller->expansions.count) {
        InlineChain chain = {.count = 0};
        if (location.module && !is_system_code(profile, location))
            symbols_find_call(&profile->symbols, location, &chain);
        FrameSpan span = {(uint32_t)labeller->inlined.count, 0};
        for (const Symbol *call = chain.calls; call < chain.calls + chain.count; call++) {
            if (is_library_code(*call) || (call->name && strcmp(call->name, "_start") == 0))
                continue;
            OwnFrame frame = {call->name ? function_named(labeller, call->name)
                                         : nameless_function(labeller, location),
                              {*call, location}};
            PUSH_OR_FAIL(profile->history, labeller->inlined, frame);
            span.count++;
        }
        PUSH_OR_FAIL(profile->history, labeller->expansions, span);
    }
    return profile->history->has_failed ? (FrameSpan){0} : labeller->expansions.items[number];
}

static FrameSpan add_stack(Labeller *labeller, const ThreadSample *sample) {
    History *history = labeller->profile->history;
    CallStack stack;
    profile_unwind(labeller->profile, sample, &stack);
    size_t first = labeller->frames.count;
    for (size_t i = 0; i < stack.count; i++) {
        FrameSpan span = expand(labeller, stack.frames[i]);
        for (uint32_t k = 0; k < span.count; k++)
            PUSH_OR_FAIL(history, labeller->frames, labeller->inlined.items[span.first + k]);
    }
    return (FrameSpan){(uint32_t)first, (uint32_t)(labeller->frames.count - first)};
}

static Function *function_at(const Labeller *labeller, uint32_t frame) {
    return &labeller->functions.items[labeller->frames.items[frame].function];
}

static void survey_functions(Labeller *labeller) {
    Profile *profile = labeller->profile;
    for (size_t i = 0; i < profile->landmarks.count; i++) {
        FrameSpan stack = add_stack(labeller, profile->landmarks.items[i]);
        for (uint32_t k = 0; k < stack.count && !profile->history->has_failed; k++)
            function_at(labeller, stack.first + k)->arranges = true;
    }
    for (size_t i = 0; i < profile->samples.count; i++) {
        const PlacedSample *sample = &profile->samples.items[i];
        FrameSpan stack = labeller->stacks[i] = add_stack(labeller, sample->taken);
        if (stack.count == 0 || profile->history->has_failed)
            continue;
        uint32_t user = labeller->frames.items[stack.first + stack.count - 1].function + 1;
        if (!sample->taken->is_unwound)
            user = thread_at(profile->history, sample->thread)->routine + 1;
        for (uint32_t k = 0; k < stack.count && !sample->taken->is_cut_short; k++) {
            Function *function = function_at(labeller, stack.first + k);
            function->arranges |= k + 1 == stack.count;
            function->is_helper |= function->user && function->user != user;
            function->user = user;
        }
    }
}

/* Returns its number, from 1. */
static uint32_t label_stack(Labeller *labeller, FrameSpan stack) {
    uint32_t place = stack.first;
    while (place + 1 < stack.first + stack.count && !function_at(labeller, place)->arranges)
        place++;
    bool is_call = place > stack.first && function_at(labeller, place - 1)->is_helper;
    place -= place > stack.first && !is_call && function_at(labeller, place)->arranges;
    const OwnFrame *frame = &labeller->frames.items[place];
    uint32_t line = is_call ? (uint32_t)frame->caller.symbol.line : 0;
    uint32_t number = number_map_add(&labeller->keys, key_of_pair(frame->function, line));
    History *history = labeller->profile->history;
    history->has_failed |= number == NO_NUMBER;
    if (number == labeller->labels.count)
        PUSH_OR_FAIL(history, labeller->labels,
                     (Label){names_text(&labeller->names, frame->function), .lead = 0});
    if (history->has_failed)
        return 0;
    Label *label = &labeller->labels.items[number];
    if (label->lead == 0)
        *label = (Label){label->function, frame, labeller->frames.items + stack.first + stack.count,
                         .lead = 0};
    label->lead += label->frame->caller.symbol.line == frame->caller.symbol.line ? 1 : -1U;
    return number + 1;
}

static NamedRoutine name_label(Symbols *symbols, const Label *label) {
    NamedRoutine routine = {
        label->frame->caller.symbol.name
            ? name_call(symbols, label->frame->caller)
            : make_presentable(arena_format(symbols->arena, "%s", label->function)),
        NULL};
    for (const OwnFrame *outer = label->frame + 1;
         outer < label->end && outer <= label->frame + MOST_CALLERS_NAMED; outer++) {
        const char *call = outer->caller.symbol.name ? name_call(symbols, outer->caller) : NULL;
        if (call)
            routine.callers = routine.callers
                                  ? make_presentable(arena_format(symbols->arena, "%s < %s",
                                                                  routine.callers, call))
                                  : call;
    }
    return routine;
}

/* It has a quarter of a thread's samples. `counts` is by label, and is left clear. */
static void name_busiest(Labeller *labeller, const PlacedSample *first, const PlacedSample *end,
                         uint32_t *counts) {
    History *history = labeller->profile->history;
    uint32_t busiest = 0;
    for (const PlacedSample *sample = first; sample < end; sample++)
        if (sample->routine && ++counts[sample->routine] > counts[busiest])
            busiest = sample->routine;
    if (busiest > 0 && labeller->labels.items && counts[busiest] >= FEWEST_SAMPLES &&
        4L * counts[busiest] >= end - first)
        thread_at(history, first->thread)->busiest_routine = make_presentable(
            arena_format(&history->arena, "%s", labeller->labels.items[busiest - 1].function));
    for (const PlacedSample *sample = first; sample < end; sample++)
        counts[sample->routine] = 0;
}

static void name_labels(Labeller *labeller) {
    Profile *profile = labeller->profile;
    History *history = profile->history;
    for (size_t i = 0; i < labeller->labels.count; i++) {
        NamedRoutine routine = name_label(&profile->symbols, &labeller->labels.items[i]);
        history->has_failed |= !routine.name;
        PUSH_OR_FAIL(history, history->routines, routine);
    }
    const PlacedSample *samples = profile->samples.items;
    uint32_t *counts = calloc(labeller->labels.count + 1, sizeof *counts);
    history->has_failed |= !counts;
    for (size_t first = 0, end = 0; counts && first < profile->samples.count; first = end) {
        while (end < profile->samples.count && samples[end].thread == samples[first].thread)
            end++;
        name_busiest(labeller, samples + first, samples + end, counts);
    }
    free(counts);
}

void name_routines(Profile *profile) {
    History *history = profile->history;
    Labeller labeller = {profile, .stacks = calloc(profile->samples.count + 1, sizeof(FrameSpan))};
    history->has_failed |= !labeller.stacks;
    if (labeller.stacks)
        survey_functions(&labeller);
    for (size_t i = 0; labeller.stacks && i < profile->samples.count && !history->has_failed; i++)
        if (labeller.stacks[i].count > 0)
            profile->samples.items[i].routine = label_stack(&labeller, labeller.stacks[i]);
    if (!history->has_failed)
        name_labels(&labeller);
    void *arrays[] = {labeller.stacks,        labeller.functions.items, labeller.expansions.items,
                      labeller.inlined.items, labeller.frames.items,    labeller.labels.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    number_map_free(&labeller.locations);
    number_map_free(&labeller.keys);
    names_free(&labeller.names);
}
