#include "capture/names/callers.h"

#include <ctype.h>
#include <string.h>

/* A stack with its inlined calls written out, innermost first. */
typedef struct {
    Caller callers[ORIGIN_FRAMES * MOST_INLINED];
    size_t frame_ends[ORIGIN_FRAMES]; /* where the callers of each real frame end */
    size_t count;
} Stack;

static void expand(Symbols *symbols, const Location *frames, size_t frame_count, Stack *stack) {
    stack->count = 0;
    for (size_t frame = 0; frame < frame_count; frame++) {
        InlineChain chain = {.count = 0};
        if (frame == 0 || frames[frame].module)
            symbols_find_call(symbols, frames[frame], &chain);
        for (size_t i = 0; i < chain.count; i++)
            stack->callers[stack->count++] = (Caller){chain.calls[i], frames[frame]};
        stack->frame_ends[frame] = stack->count;
    }
}

static bool starts_threads(const char *name) {
    static const char *const names[] = {"start_thread",     "clone",
                                        "clone3",           "__clone3",
                                        "run_posix_thread", "__libc_start_call_main"};
    for (size_t i = 0; name && i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

bool is_library_code(Symbol symbol) {
    if (symbol.is_library || starts_threads(symbol.name))
        return true;
    if (symbol.file)
        return strncmp(symbol.file, "/usr/include/", strlen("/usr/include/")) == 0 ||
               strncmp(symbol.file, "/rustc/", strlen("/rustc/")) == 0 ||
               strstr(symbol.file, "library/std/src/") ||
               strstr(symbol.file, "library/core/src/") ||
               strstr(symbol.file, "library/alloc/src/") ||
               (strstr(symbol.file, "/include/") && strstr(symbol.file, "/c++/"));
    return symbol.name && (strncmp(symbol.name + (*symbol.name == '<'), "std::", 5) == 0 ||
                           strstr(symbol.name, "__gthread_"));
}

/* As a word or part of a compound, but not as in "block", "clock" or "locks". */
static bool mentions_lock(const char *name) {
    for (const char *found = name; (found = strcasestr(found, "lock")); found++) {
        bool ends_other_word =
            found > name && islower((unsigned char)*found) && strchr("bBcC", found[-1]);
        if (!ends_other_word && !islower((unsigned char)found[strlen("lock")]))
            return true;
    }
    return false;
}

/* A function and its class say what it does, and the namespaces around them do not. */
static const char *without_namespaces(const char *name) {
    const char *last = name;
    const char *before_last = name;
    for (const char *colons = name;
         (colons = strstr(colons, "::")) && colons < name + strcspn(name, "<");) {
        before_last = last;
        last = colons += 2;
    }
    return before_last;
}

/* Where nothing shows what a function does, one that is named after locks is taken to wrap them. */
static bool seems_a_wrapper(Symbol symbol) {
    if (is_library_code(symbol))
        return true;
    const char *name = symbol.name ? without_namespaces(symbol.name) : NULL;
    return name && (strcasestr(name, "mutex") || strcasestr(name, "latch") ||
                    strcasestr(name, "mtx") || strstr(name, "alloc") || mentions_lock(name));
}

/* From `first` outwards. If every caller is to be skipped, none is. */
static size_t skip(const Stack *stack, size_t first, bool (*is_skipped)(Symbol)) {
    for (size_t i = first; i < stack->count; i++)
        if (!is_skipped(stack->callers[i].symbol))
            return i;
    return first;
}

Caller caller_at(Symbols *symbols, Location return_address) {
    Stack stack;
    expand(symbols, &return_address, 1, &stack);
    size_t own = skip(&stack, 0, is_library_code);
    return stack.callers[is_library_code(stack.callers[own].symbol) ? stack.count - 1 : own];
}

/* A wrapper returns with the lock held, and the holder does not. So the holder's is the innermost
 * frame that is still there at the release, as its return address shows. `released_in` gets that
 * frame's place in the release's stack, which is -1 if the holder left by jumping to the unlock. */
static bool find_holding_frame(const Origin *origin, size_t *frame, int *released_in) {
    for (*frame = 0; *frame + 1 < ORIGIN_FRAMES && origin->frames[*frame + 1].module; ++*frame) {
        Location return_address = origin->frames[*frame + 1];
        for (*released_in = -1; *released_in + 1 < ORIGIN_FRAMES; ++*released_in) {
            Location other = origin->release_frames[*released_in + 1];
            if (other.module == return_address.module && other.offset == return_address.offset)
                return true;
        }
    }
    return false;
}

static bool is_same_call(Symbol a, Symbol b) {
    return a.line == b.line && a.file == b.file;
}

static bool is_same_function(Symbol a, Symbol b) {
    return a.name && b.name && strcmp(a.name, b.name) == 0;
}

/* Goes into the frame's inlined calls for as long as the acquisition and the release are in the
 * same one. */
static size_t innermost_shared(const Stack *taking, size_t frame, const InlineChain *releasing) {
    size_t first = frame > 0 ? taking->frame_ends[frame - 1] : 0;
    size_t place = taking->frame_ends[frame] - 1;
    for (size_t other = releasing->count - 1; place > first && other > 0; place--, other--)
        if (!is_same_call(taking->callers[place].symbol, releasing->calls[other]) ||
            !is_same_function(taking->callers[place - 1].symbol, releasing->calls[other - 1]))
            break;
    return place;
}

Caller holder_of(Symbols *symbols, const Origin *origin) {
    Stack stack;
    expand(symbols, origin->frames, ORIGIN_FRAMES, &stack);
    size_t frame;
    int released_in;
    if (!find_holding_frame(origin, &frame, &released_in))
        return stack.callers[skip(&stack, skip(&stack, 0, is_library_code), seems_a_wrapper)];
    size_t place = stack.frame_ends[frame] - 1;
    if (released_in >= 0) {
        InlineChain releasing;
        symbols_find_call(symbols, origin->release_frames[released_in], &releasing);
        place = innermost_shared(&stack, frame, &releasing);
    }
    return stack.callers[skip(&stack, place, is_library_code)];
}

/* A nameless function that a wrapper calls is one of its parts, in a stripped program. */
static size_t skip_parts_of_wrapper(const Stack *stack, size_t first) {
    for (size_t i = first; i < stack->count; i++)
        if (stack->callers[i].symbol.name)
            return seems_a_wrapper(stack->callers[i].symbol) &&
                           !is_library_code(stack->callers[i].symbol)
                       ? i
                       : first;
    return first;
}

Makers makers_of(Symbols *symbols, const Origin *origin) {
    Stack stack;
    expand(symbols, origin->frames, ORIGIN_FRAMES, &stack);
    size_t maker = skip(&stack, 0, is_library_code);
    maker = origin->was_traced ? skip_parts_of_wrapper(&stack, maker) : maker;
    Makers makers = {stack.callers[maker],
                     .is_wrapper = seems_a_wrapper(stack.callers[maker].symbol)};
    if (maker + 1 < stack.count)
        makers.user = stack.callers[skip(&stack, maker + 1,
                                         makers.is_wrapper ? seems_a_wrapper : is_library_code)];
    return makers;
}
