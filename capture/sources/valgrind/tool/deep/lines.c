/* Finds the cache lines that keep changing hands, and logs the accesses to them.
 *
 * A line warms when it moves to another thread, and cools when its thread gets another turn on the
 * CPU and finds it still there. So a buffer that is handed over now and then stays cold. */
#include "capture/sources/valgrind/tool/deep/deep.h"

#include <pub_tool_aspacemgr.h>

enum { HEAT_OF_MOVE = 2, HEAT_OF_ATOMIC_MOVE = 8, HOT = 6, HOTTEST = 32 };

/* An owner gets this far before another CPU can take the line, so one access stands for them all.
 */
enum { FOLDED_STEPS = 32 };

/* An instruction that has gone through so many lines in order is streaming, which prefetchers hide.
 */
enum { LINES_OF_A_STREAM = 4, STREAM_SLOTS = 4096 };

static Shadow *own_shadows;

void lines_init(void) {
    own_shadows = map_zeros(SHADOW_SLOTS * sizeof(Shadow));
}

MemoryAccess access_from(Addr address, ULong description) {
    return (MemoryAccess){word_at(address), description & ((1ULL << SIZE_SHIFT) - 1),
                          running.clock + (description >> STEPS_SHIFT),
                          (UChar)(description >> SIZE_SHIFT)};
}

/* Neighbouring lines have neighbouring slots. NULL if a warmer line has this one's. */
static Shadow *shadow_of(MemoryWord word, Bool is_atomic) {
    ULong line = word.key / LINE_BYTES;
    ULong region = line / SHADOW_SLOTS * 0x9e3779b97f4a7c15;
    Shadow *shadows = is_between_processes(word) || !own_shadows ? deep->shadows : own_shadows;
    Shadow *shadow = &shadows[(line + (region >> 44)) % SHADOW_SLOTS];
    UInt tag = (UInt)(region >> 16) | 1;
    if (shadow->tag == tag)
        return shadow;
    if (shadow->heat > 0 && (shadow->has_atomics || !is_atomic)) {
        shadow->heat--;
        return NULL;
    }
    *shadow = (Shadow){tag, .user = self->user, .turn = self->turn};
    return shadow;
}

/* A line that every thread has read twice over since it was written is as good as constant. */
static void touch(Shadow *shadow, Bool writes, UInt heat_of_move) {
    Bool is_own = shadow->user == self->user;
    if (is_own ? writes && shadow->has_readers : writes || shadow->is_dirty) {
        shadow->heat = (UChar)smaller(shadow->heat + heat_of_move, HOTTEST);
        shadow->clean_moves = 0;
    } else if (is_own && shadow->turn != self->turn && shadow->heat > 0) {
        shadow->heat--;
    } else if (!is_own && ++shadow->clean_moves > 2 * larger(living_threads, 32)) {
        shadow->heat = 0;
    }
    if (writes || !is_own) {
        shadow->is_dirty = writes;
        shadow->has_readers = !writes;
    }
    shadow->user = self->user;
    shadow->turn = self->turn;
}

static UInt line_if_hot(Shadow *shadow, MemoryWord word) {
    if (shadow->heat < (shadow->has_atomics ? 1 : HOT))
        return 0;
    return shadow->line ? shadow->line : (shadow->line = line_number(word));
}

static Bool may_be_shared(MemoryWord word) {
    return living_threads > 1 || is_between_processes(word);
}

UInt line_after_atomic(const MemoryAccess *access) {
    Shadow *shadow = may_be_shared(access->word) ? shadow_of(access->word, True) : NULL;
    if (!shadow)
        return 0;
    touch(shadow, True, HEAT_OF_ATOMIC_MOVE);
    shadow->has_atomics = True;
    return line_if_hot(shadow, access->word);
}

static Bool is_folded(const MemoryAccess *access, Bool writes) {
    ULong line = access->word.key / LINE_BYTES;
    __auto_type recent = &self->recent[line % RECENT_LINES];
    Bool is_recent = recent->line == line && access->clock - recent->clock < FOLDED_STEPS;
    if (is_recent && (recent->has_written || !writes))
        return True;
    recent->clock = is_recent ? recent->clock : access->clock;
    recent->line = line;
    recent->has_written = writes;
    return False;
}

static Bool is_streaming(const MemoryAccess *access) {
    static struct {
        ULong line;
        UInt run, repeats;
    } streams[STREAM_SLOTS];
    __auto_type stream = &streams[(access->code + 977ULL * self->user) % STREAM_SLOTS];
    ULong line = access->word.key / LINE_BYTES;
    ULong stride = line - stream->line;
    stream->repeats = stride == 0 ? stream->repeats + 1 : 0;
    if (stride > 0 || stream->repeats > LINE_BYTES)
        stream->run = stride > 0 && stride <= LINES_OF_A_STREAM ? stream->run + 1 : 0;
    stream->line = line;
    return stream->run >= LINES_OF_A_STREAM;
}

static void sample(const MemoryAccess *access, Bool writes) {
    if (!self->is_sampling || !may_be_shared(access->word) || is_folded(access, writes) ||
        is_streaming(access))
        return;
    Shadow *shadow = shadow_of(access->word, False);
    if (!shadow)
        return;
    touch(shadow, writes, HEAT_OF_MOVE);
    UInt line = line_if_hot(shadow, access->word);
    if (!line)
        return;
    log_append(entry_about(writes ? ENTRY_WRITE : ENTRY_READ, access, line));
    sampling_spend(1);
}

/* What a waiter keeps in its own frames, such as a count of its tries, gets it nowhere. */
static Bool is_on_own_stack(Addr address) {
    enum { RED_ZONE = 128, NEAR_FRAMES = 2048 };
    return address + RED_ZONE - VG_(get_SP)(self->id) < NEAR_FRAMES;
}

void on_load(Addr address, ULong description) {
    MemoryAccess access = access_from(address, description);
    if (self->waiting.is_attentive)
        waiting_note_look(access.word);
    if (!self->waiting.is_confirmed)
        sample(&access, False);
}

void on_store(Addr address, ULong description) {
    MemoryAccess access = access_from(address, description);
    if (self->waiting.is_attentive && (self->waiting.probe_blocks || !is_on_own_stack(address)))
        waiting_note_progress();
    if (!takes_after_store(&access))
        sample(&access, True);
    waiting_note_write(&access);
}
