/* Simulates caches of every size at once, on one line in so many. A line's depth in a stack of the
 * latest used is the least cache that would have kept it. */
#include "capture/sources/valgrind/tool/deep/deep.h"

#include <pub_tool_mallocfree.h>

enum {
    MOST_CACHED = 1 << 22,
    SLOT_BITS = 23,
    SHORTEST_SPAN_STEPS = 4 << 20,
    SPANS_TO_DOUBLE = 2048
};

/* A thread seldom keeps its CPU for longer. */
enum { TURN_STEPS = 12 << 20 };

/* A stream's sampled lines are never further apart than this. */
enum { STREAM_GAP_LINES = 4 * LINES_IN_A_SAMPLE, STREAM_SLOTS = 256 };

typedef enum { OF_THREAD, OF_PROCESS, STACK_SORTS } StackSort;

/* A stack is a run of lists, each for a range of depths. */
struct LineStack {
    struct {
        UInt newest, oldest, count;
    } levels[CACHE_LEVELS + 1];
};

typedef struct {
    UInt newer, older, level;
} Rank;

typedef struct {
    ULong line, steps;
    LineStack *owner; /* the stack of the last thread to use it */
    Rank ranks[STACK_SORTS];
    UInt waits;
    Bool is_dirty; /* since it was last fetched */
} CachedLine;

static CachedLine *cached;
static UInt *slots;
static UInt cached_count, level_room[CACHE_LEVELS];
static LineStack process_stack;

void caches_init(void) {
    cached = map_zeros(MOST_CACHED * sizeof *cached);
    slots = map_zeros(sizeof *slots << SLOT_BITS);
    double depth = 1.189207 * SMALLEST_REUSE_BYTES / (LINES_IN_A_SAMPLE * LINE_BYTES);
    for (UInt level = 0, above = 0; level < CACHE_LEVELS; above += level_room[level++]) {
        level_room[level] = (UInt)depth - above;
        depth *= 1.414214;
    }
}

static void take_out(LineStack *stack, StackSort sort, UInt number) {
    Rank rank = cached[number].ranks[sort];
    *(rank.newer ? &cached[rank.newer].ranks[sort].older : &stack->levels[rank.level].newest) =
        rank.older;
    *(rank.older ? &cached[rank.older].ranks[sort].newer : &stack->levels[rank.level].oldest) =
        rank.newer;
    stack->levels[rank.level].count--;
}

static void put_in(LineStack *stack, StackSort sort, UInt number, UInt level) {
    UInt newest = stack->levels[level].newest;
    cached[number].ranks[sort] = (Rank){0, newest, level};
    *(newest ? &cached[newest].ranks[sort].newer : &stack->levels[level].oldest) = number;
    stack->levels[level].newest = number;
    stack->levels[level].count++;
}

static void put_on_top(LineStack *stack, StackSort sort, UInt number) {
    put_in(stack, sort, number, 0);
    for (UInt level = 0; level < CACHE_LEVELS && stack->levels[level].count > level_room[level];
         level++) {
        UInt oldest = stack->levels[level].oldest;
        take_out(stack, sort, oldest);
        put_in(stack, sort, oldest, level + 1);
    }
}

/* 0 if there is no room for another. */
static UInt number_of(ULong line) {
    UInt slot = (UInt)(line * 0xd6e8feb86659fd93 >> (64 - SLOT_BITS));
    while (slots[slot] && cached[slots[slot]].line != line)
        slot = (slot + 1) % (1U << SLOT_BITS);
    if (!slots[slot] && cached_count + 1 < MOST_CACHED)
        cached[slots[slot] = ++cached_count].line = line;
    return slots[slot];
}

static Bool continues_stream(Addr code, ULong line) {
    static ULong last_lines[STREAM_SLOTS];
    ULong *last = &last_lines[code % STREAM_SLOTS];
    Bool is_near = line - *last + STREAM_GAP_LINES <= 2ULL * STREAM_GAP_LINES;
    *last = line;
    return is_near;
}

/* The span keeps the site that has most of its misses, if any has. */
static void count_miss(ReuseKind kind, UInt level, Addr code, ULong line) {
    TrafficSpan *span = self->span;
    span->fetched[kind][level]++;
    span->scattered[level] += !continues_stream(code, line);
    if (self->miss_lead == 0 && code != self->miss_code)
        span->site = site_of(self->miss_code = code);
    self->miss_lead += code - self->miss_code + 256 < 512 ? 1 : -1ULL;
}

static void count_use(CachedLine *use, Addr code, Bool is_store) {
    Bool is_own = use->owner == self->lines;
    Bool is_soon = use->waits == self->waits && self->steps - use->steps < TURN_STEPS;
    UInt level = use->owner ? use->ranks[is_own ? OF_THREAD : OF_PROCESS].level : FIRST_USE;
    if (level > 0)
        count_miss(!is_own   ? REUSE_SHARED
                   : is_soon ? REUSE_SOON
                             : REUSE_LATER,
                   level, code, use->line);
    use->is_dirty &= level == 0;
    self->span->written += is_store && !use->is_dirty;
    use->is_dirty |= is_store;
}

void on_sampled_line(ULong line, Addr code, ULong is_store) {
    UInt number = number_of(line);
    CachedLine *use = &cached[number];
    if (!self->lines)
        self->lines = VG_(calloc)("lines", 1, sizeof(LineStack));
    if (self->span)
        count_use(use, code, is_store != 0);
    if (!number)
        return;
    if (use->owner) {
        take_out(use->owner, OF_THREAD, number);
        take_out(&process_stack, OF_PROCESS, number);
    }
    use->owner = self->lines;
    use->steps = self->steps;
    use->waits = self->waits;
    put_on_top(self->lines, OF_THREAD, number);
    put_on_top(&process_stack, OF_PROCESS, number);
}

static void begin_span(void) {
    UInt number = ++deep->span_count;
    if (number >= MOST_SPANS)
        return;
    *(self->last_span ? &self->last_span->next : &self->record->first_span) = number;
    self->span = self->last_span = &deep->spans[number];
    self->span->first_clock = clock_now();
    self->miss_lead = self->miss_code = 0;
}

void caches_count_steps(ULong steps, ULong kernel_steps) {
    self->steps += steps;
    if (!self->record || !log_is_open()) {
        self->span = NULL;
        return;
    }
    if (self->span) {
        self->span->steps += steps;
        self->span->kernel_steps += kernel_steps;
    }
    ULong most_steps = (ULong)SHORTEST_SPAN_STEPS << deep->span_count / SPANS_TO_DOUBLE % 32;
    if ((!self->span || self->span->steps > most_steps) && deep->span_count < MOST_SPANS)
        begin_span();
}
