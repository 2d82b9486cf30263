/* The second half of extraction: names the locks, and gives each thread's events in one piece. */
#include <inttypes.h>
#include <stdlib.h>

#include "traces/instructions/extractor.h"

typedef struct {
    const char *name;
    uint32_t depth; /* how many times the current thread holds it */
} FoundLock;

typedef struct {
    Extractor *extractor;
    RecordSink sink;
    Error *error;
    FoundLock *locks;
    size_t held;
    Names rows;
    Arena arena;
} Playback;

static bool give(Playback *playback, Record record) {
    return playback->sink.take(playback->sink.context, &record, playback->error);
}

static const char *name_of_address(Playback *playback, uint64_t address) {
    SymbolTable *symbols = &playback->extractor->symbols;
    AddressSpan symbol = symbol_table_find(symbols, address);
    if (symbol.name == NO_NAME)
        return arena_format(&playback->arena, "0x%" PRIx64, address);
    const char *name = names_text(&symbols->names, symbol.name);
    return address == symbol.start
               ? name
               : arena_format(&playback->arena, "%s+0x%" PRIx64, name, address - symbol.start);
}

/* Locks whose symbols have the same name stay separate locks, in one row of the results. */
static bool name_lock(Playback *playback, uint64_t address, FoundLock *lock) {
    const char *row = name_of_address(playback, address);
    uint32_t known = names_count(&playback->rows);
    uint32_t number = row ? names_add(&playback->rows, 0, row) : NO_NAME;
    lock->name = number == known ? row : arena_format(&playback->arena, "@0x%" PRIx64, address);
    if (number == NO_NAME || !lock->name)
        return FAIL_NO_MEMORY(playback->error);
    return number == known || give(playback, (Record){RECORD_GROUP, lock->name, .detail = row});
}

static bool give_work(Playback *playback, double steps) {
    return steps == 0 || give(playback, (Record){RECORD_WORK, .amount = steps});
}

static const char *text_of(const Names *names, uint32_t number) {
    return number == NO_NAME ? NULL : names_text(names, number);
}

static bool give_lock_event(Playback *playback, const Extracted *event) {
    FoundLock *lock = &playback->locks[event->subject];
    if (event->type != RECORD_RELEASE)
        playback->held += lock->depth++ == 0;
    else if (lock->depth > 0)
        playback->held -= --lock->depth == 0;
    const char *routine = text_of(&playback->extractor->symbols.names, event->detail);
    return give(playback, (Record){event->type, lock->name, .detail = routine});
}

static bool release_everything(Playback *playback) {
    for (uint32_t lock = 0; playback->held > 0; lock++)
        while (playback->locks[lock].depth > 0)
            if (!give_lock_event(
                    playback,
                    &(Extracted){.type = RECORD_RELEASE, .subject = lock, .detail = NO_NAME}))
                return false;
    return true;
}

/* Work is always in steps, so a wait in nanoseconds is bracketed by changes of unit. */
static bool give_other_event(Playback *playback, const Extracted *event) {
    const Names *texts = &playback->extractor->texts;
    bool is_in_ns = event->is_in_ns && record_has_effect(event->type, EFFECT_BLOCKS);
    return (event->type != RECORD_END || release_everything(playback)) &&
           (!is_in_ns || give(playback, (Record){RECORD_UNIT, .name = "ns"})) &&
           give(playback, (Record){event->type, text_of(texts, event->subject),
                                   text_of(texts, event->detail), .amount = event->amount}) &&
           (!is_in_ns || give(playback, (Record){RECORD_UNIT, .name = "steps"}));
}

static bool give_stream(Playback *playback, const BranchStream *stream) {
    for (size_t i = 0; i < stream->events.count; i++) {
        const Extracted *event = &stream->events.items[i];
        bool is_lock_event = record_has_effect(event->type, EFFECT_ACQUIRES) ||
                             record_has_effect(event->type, EFFECT_RELEASES);
        playback->extractor->source->line = event->line;
        if (!give_work(playback, event->steps) ||
            !(is_lock_event ? give_lock_event : give_other_event)(playback, event))
            return false;
    }
    return give_work(playback, stream->steps);
}

static bool give_all(Playback *playback) {
    const Extractor *extractor = playback->extractor;
    for (size_t i = 0; i < extractor->locks.keys.count; i++)
        if (!name_lock(playback, extractor->locks.keys.items[i], &playback->locks[i]))
            return false;
    if (!give_stream(playback, &extractor->declarations))
        return false;
    for (size_t i = 0; i < extractor->streams.count; i++)
        if (!give_stream(playback, &extractor->streams.items[i]))
            return false;
    return true;
}

bool extractor_finish(Extractor *extractor, RecordSink sink, Error *error) {
    Playback playback = {extractor, sink, .error = error};
    playback.locks = ARENA_NEW(&playback.arena, FoundLock, extractor->locks.keys.count);
    bool is_given = playback.locks ? give_all(&playback) : FAIL_NO_MEMORY(error);
    names_free(&playback.rows);
    arena_free(&playback.arena);
    return is_given;
}
