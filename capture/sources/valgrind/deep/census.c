#include "capture/sources/valgrind/deep/census.h"

#include <math.h>

#include "capture/sources/valgrind/deep/entries.h"

/* A few lines make most of the transfers. The rest are left as the plain misses that the program's
 * measured speed includes. */
enum { MOST_KEPT_LINES = 2048, FEWEST_MOVES = 8 };

/* By the offset at which an access begins. */
typedef struct {
    Vote users[LINE_BYTES];
    uint32_t writes[LINE_BYTES];
} ByteUse;

typedef struct {
    Census *census;
    uint32_t thread;
    ByteUse **bytes; /* by line; NULL unless it is kept */
} Counter;

static void count_hold(Counter *counter, const Stride *stride) {
    Census *census = counter->census;
    const Entry *entry = stride->entry;
    if (stride->lock) {
        stride->lock->holds++;
        stride->lock->long_holds += stride->is_long;
        census->modules[census->verdicts.log->sites[entry->site].module].holds += !stride->is_long;
    } else if (entry->type == EVENT_ACQUIRE && entry->object <= census->object_count) {
        census->holds[entry->object]++;
        census->long_holds[entry->object] += stride->is_long;
        census->library_holds += !stride->is_long;
    }
}

static void count_stride(void *context, const Stride *stride) {
    Counter *counter = context;
    Census *census = counter->census;
    const Location *sites = census->verdicts.log->sites;
    const Entry *entry = stride->entry;
    census->modules[sites[stride->site].module].steps += (double)stride->steps;
    census->kernel_steps += (double)stride->kernel_steps;
    if (entry->type == ENTRY_KERNEL)
        census->thread_in_calls[doubt_of_call(entry->object)] += (double)stride->kernel_steps;
    census->flushes += entry->type == ENTRY_KERNEL && call_flushes(entry->object)
                           ? (double)stride->kernel_steps / fmax(entry->detail, 1)
                           : 0;
    if (entry->type == ENTRY_TICK) {
        ModuleUse *module = &census->modules[sites[entry->site].module];
        module->ticks++;
        module->loop_ticks += entry->detail > 0;
        module->loop_pace += entry->detail;
    }
    census->waits +=
        entry->type == ENTRY_WOKEN || entry->type == EVENT_WAIT_END || entry->type == EVENT_BARRIER;
    if (stride->is_sampled && (entry->type == ENTRY_TAKE || entry->type == EVENT_ACQUIRE))
        count_hold(counter, stride);
    EventType access = access_in(&census->verdicts, stride);
    if (access == EVENT_WORK)
        return;
    LineUse *line = &census->lines[entry->object];
    vote_for(&line->users, counter->thread);
    line->writes += access != EVENT_READ;
    line->atomics += access == EVENT_ATOMIC;
    line->module = access == EVENT_ATOMIC ? (uint32_t)sites[entry->site].module : line->module;
}

static void count_bytes(void *context, const Stride *stride) {
    Counter *counter = context;
    EventType access = access_in(&counter->census->verdicts, stride);
    ByteUse *bytes = access == EVENT_WORK ? NULL : counter->bytes[stride->entry->object];
    if (!bytes)
        return;
    vote_for(&bytes->users[stride->entry->offset], counter->thread);
    bytes->writes[stride->entry->offset] += access != EVENT_READ;
}

static bool walk_all(Counter *counter, StrideVisitor *visit) {
    Census *census = counter->census;
    FOR_EACH_DEEP_THREAD (thread, census->verdicts.log) {
        counter->thread = thread->number;
        if (!walk_thread(&census->verdicts, thread, census->shift, visit, counter))
            return false;
        for (size_t kind = 0; kind < COUNT_OF(census->in_calls); kind++) {
            rivalry_add(&census->in_calls[kind], census->thread_in_calls[kind]);
            census->thread_in_calls[kind] = 0;
        }
    }
    return true;
}

/* A line cannot move more often than others use it, and a write sends it to only so many. */
static uint64_t likely_moves(const LineUse *line) {
    enum { READERS_OF_A_WRITE = 8 };
    uint64_t by_others = vote_changes(line->users);
    uint64_t by_writes = (uint64_t)line->writes * READERS_OF_A_WRITE;
    return line->writes < 2 ? 0 : by_others < by_writes ? by_others : by_writes;
}

static int compare_lines(const void *left, const void *right) {
    const LineUse *a = *(LineUse *const *)left;
    const LineUse *b = *(LineUse *const *)right;
    return likely_moves(a) != likely_moves(b) ? ORDER_OF(likely_moves(b), likely_moves(a))
                                              : ORDER_OF(a, b);
}

static bool choose_lines(Counter *counter, uint32_t line_count) {
    Census *census = counter->census;
    LineUse **order = ARENA_NEW(&census->arena, LineUse *, line_count);
    if (!order)
        return false;
    for (uint32_t i = 0; i < line_count; i++)
        order[i] = &census->lines[i];
    qsort(order + 1, line_count - 1, sizeof(LineUse *), compare_lines);
    for (uint32_t i = 1;
         i < line_count && i <= MOST_KEPT_LINES && likely_moves(order[i]) >= FEWEST_MOVES; i++) {
        order[i]->is_kept = true;
        census->modules[order[i]->module].atomics += order[i]->atomics;
        if (!(counter->bytes[order[i] - census->lines] = ARENA_NEW(&census->arena, ByteUse, 1)))
            return false;
    }
    return true;
}

/* A thread that sets a field up, or adds it to a total at the end, does not share it. */
static void judge_sharing(LineUse *line, const ByteUse *bytes) {
    uint32_t shared_writes = 0;
    for (size_t offset = 0; offset < LINE_BYTES; offset++) {
        Vote users = bytes->users[offset];
        shared_writes += users.lead < 0.9 * users.count ? bytes->writes[offset] : 0;
        if (bytes->writes[offset] > 1.5 * bytes->writes[line->busiest_offset])
            line->busiest_offset = (uint8_t)offset;
    }
    line->is_falsely_shared = shared_writes < line->writes / 2;
}

bool census_take(Census *census, const DeepLog *log, uint32_t object_count) {
    *census = (Census){.shift = log->shift, .object_count = object_count};
    Arena *arena = &census->arena;
    Counter counter = {census, .bytes = ARENA_NEW(arena, ByteUse *, MOST_LINES)};
    census->lines = ARENA_NEW(arena, LineUse, MOST_LINES);
    census->holds = ARENA_NEW(arena, uint32_t, object_count + 1);
    census->long_holds = ARENA_NEW(arena, uint32_t, object_count + 1);
    if (!counter.bytes || !census->lines || !census->holds || !census->long_holds ||
        !verdicts_reach(&census->verdicts, log) || !walk_all(&counter, count_stride) ||
        !choose_lines(&counter, log->line_count + 1) || !walk_all(&counter, count_bytes))
        return false;
    for (uint32_t line = 1; line < MOST_LINES; line++)
        if (counter.bytes[line])
            judge_sharing(&census->lines[line], counter.bytes[line]);
    return true;
}

void census_free(Census *census) {
    verdicts_free(&census->verdicts);
    arena_free(&census->arena);
}
