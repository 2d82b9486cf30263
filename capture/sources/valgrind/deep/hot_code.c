#include "capture/sources/valgrind/deep/hot_code.h"

#include <string.h>

#include "base/text.h"
#include "capture/names/callers.h"
#include "capture/names/naming.h"
#include "capture/sources/valgrind/deep/entries.h"

enum { TICKS_LOOKED_AT = 64, FEWEST_TICKS = 16 };

static uint32_t count_ticks(const DeepLog *log, const DeepThread *thread) {
    uint32_t ticks = 0;
    EntryReader reader = entries_of(log, thread);
    for (const Entry *entry; (entry = next_entry(&reader));)
        ticks += entry->type == ENTRY_TICK;
    return ticks;
}

/* Where there are no symbols, a whole module counts as one routine. */
static const char *routine_at(Symbols *symbols, Location location) {
    if (!location.module)
        return "code that was compiled at run time";
    const char *name = caller_at(symbols, location).symbol.name;
    return name ? name : file_name_of(symbols->paths[location.module].path);
}

/* NULL if none has a quarter of the ticks. */
static const char *commonest_routine(Symbols *symbols, const DeepLog *log, const DeepThread *thread,
                                     uint32_t ticks) {
    const char *names[TICKS_LOOKED_AT];
    size_t count = 0;
    uint64_t seen = 0;
    EntryReader reader = entries_of(log, thread);
    for (const Entry *entry; count < TICKS_LOOKED_AT && (entry = next_entry(&reader));)
        if (entry->type == ENTRY_TICK && seen++ * TICKS_LOOKED_AT >= count * ticks)
            names[count++] = routine_at(symbols, log->sites[entry->site]);
    const char *commonest = NULL;
    for (size_t i = 0, most = count / 4; i < count; i++) {
        size_t alike = 0;
        for (size_t k = i; k < count; k++)
            alike += strcmp(names[i], names[k]) == 0;
        commonest = alike > most ? names[i] : commonest;
        most = alike > most ? alike : most;
    }
    return commonest ? make_presentable(arena_format(symbols->arena, "%s", commonest)) : NULL;
}

const char *busiest_traced_routine(Symbols *symbols, const DeepLog *log, const DeepThread *thread) {
    uint32_t ticks = count_ticks(log, thread);
    return ticks < FEWEST_TICKS ? NULL : commonest_routine(symbols, log, thread, ticks);
}
