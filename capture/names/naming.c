#include "capture/names/naming.h"

#include <inttypes.h>
#include <string.h>

#include "base/names.h"
#include "base/text.h"

/* A few locks in one variable are told apart by their offsets, and a few users of one routine that
 * makes locks by their own places. More than that are alike. */
enum { MOST_FIELDS = 4, MOST_MAKERS = 64, LONGEST_NAME = 240 };

char *make_presentable(char *name) {
    size_t length = make_utf8(name) ? strnlen(name, LONGEST_NAME) : 0;
    while (length > 0 && (name[length] & 0xc0) == 0x80) /* inside a character */
        length--;
    if (name)
        name[length] = '\0';
    return name;
}

static char *name_address(Symbols *symbols, Location location) {
    const char *module = location.module ? file_name_of(symbols->paths[location.module].path) : "?";
    return arena_format(symbols->arena, "%s+0x%" PRIx64, module, location.offset);
}

static char *name_call(Symbols *symbols, Location location) {
    Symbol symbol = symbols_find_call(symbols, location);
    char *place =
        symbol.file ? arena_format(symbols->arena, "%s:%d", file_name_of(symbol.file), symbol.line)
                    : name_address(symbols, location);
    return symbol.name && place ? arena_format(symbols->arena, "%.100s (%s)", symbol.name, place)
                                : place;
}

char *name_caller(Symbols *symbols, Location location) {
    Symbol symbol = symbols_find_call(symbols, location);
    return make_presentable(symbol.name ? arena_format(symbols->arena, "%s", symbol.name)
                                        : name_address(symbols, location));
}

static bool is_library_code(Symbol symbol) {
    if (symbol.file)
        return is_system_header(symbol.file);
    return symbol.name &&
           (strncmp(symbol.name, "std::", 5) == 0 || strstr(symbol.name, "__gthread_"));
}

/* A name in two parts, of which the second is kept only if it tells a few things apart. */
typedef struct {
    const char *stem, *detail;
    uint32_t most_details;
    uint32_t stem_number;
} Draft;

static Draft draft_from_frames(Symbols *symbols, const Origin *origin) {
    size_t frame = 0;
    while (frame + 1 < ORIGIN_FRAMES && origin->frames[frame + 1].module &&
           is_library_code(symbols_find_call(symbols, origin->frames[frame])))
        frame++;
    Draft draft = {name_call(symbols, origin->frames[frame]), .detail = ""};
    const char *detail = NULL;
    if (origin->was_made && frame + 1 < ORIGIN_FRAMES) {
        detail = name_call(symbols, origin->frames[frame + 1]);
        draft.most_details = MOST_MAKERS;
    } else if (origin->data.module) {
        detail = name_address(symbols, origin->data);
        draft.most_details = MOST_FIELDS;
    }
    if (detail)
        draft.detail =
            arena_format(symbols->arena, origin->was_made ? " from %s" : " at %s", detail);
    return draft;
}

static Draft draft_name(Symbols *symbols, const Origin *origin) {
    if (origin->name[0])
        return (Draft){arena_format(symbols->arena, "%.95s", origin->name), .detail = ""};
    Symbol variable = symbols_find_data(symbols, origin->data);
    if (!variable.name)
        return draft_from_frames(symbols, origin);
    const char *offset =
        variable.offset ? arena_format(symbols->arena, "+0x%" PRIx64, variable.offset) : "";
    return (Draft){variable.name, offset, .most_details = MOST_FIELDS};
}

typedef struct {
    const ProgramPlaces *places;
    Symbols symbols;
    Names stems, details, rows;
    Draft *drafts;
    uint32_t *detail_counts; /* by stem */
    const char **row_texts;
} Namer;

static bool add_draft(Namer *namer, uint32_t origin) {
    Draft *draft = &namer->drafts[origin];
    *draft = draft_name(&namer->symbols, &namer->places->origins[origin]);
    if (!draft->stem || !draft->detail)
        return false;
    draft->stem_number = names_add(&namer->stems, 0, draft->stem);
    uint32_t known = names_count(&namer->details);
    if (draft->stem_number == NO_NAME ||
        names_add(&namer->details, draft->stem_number, draft->detail) == NO_NAME)
        return false;
    namer->detail_counts[draft->stem_number] += names_count(&namer->details) - known;
    return true;
}

static const char *final_name(Namer *namer, const Draft *draft) {
    uint32_t details = namer->detail_counts[draft->stem_number];
    bool tells_apart = details > 1 && details <= draft->most_details;
    const char *name = make_presentable(
        arena_format(namer->symbols.arena, "%s%s", draft->stem, tells_apart ? draft->detail : ""));
    uint32_t row = name ? names_add(&namer->rows, 0, name) : NO_NAME;
    if (row == NO_NAME)
        return NULL;
    return namer->row_texts[row] ? namer->row_texts[row] : (namer->row_texts[row] = name);
}

static bool fill_names(Namer *namer, const bool *is_used, uint32_t origins, uint32_t sites,
                       ProgramNames *names) {
    for (uint32_t origin = 0; origin < origins; origin++)
        if (is_used[origin] && !add_draft(namer, origin))
            return false;
    for (uint32_t origin = 0; origin < origins; origin++) {
        names->rows[origin] = is_used[origin] ? final_name(namer, &namer->drafts[origin]) : "";
        if (!names->rows[origin])
            return false;
    }
    for (uint32_t site = 0; site < sites; site++) {
        names->sites[site] =
            make_presentable(name_call(&namer->symbols, namer->places->sites[site]));
        if (!names->sites[site])
            return false;
    }
    return true;
}

bool name_program(const ProgramPlaces *places, const bool *is_used, Arena *arena,
                  ProgramNames *names) {
    uint32_t origins = places->origin_count;
    uint32_t sites = places->site_count;
    Namer namer = {places, .symbols = {.paths = places->modules, .arena = arena},
                   .drafts = ARENA_NEW(arena, Draft, origins),
                   .detail_counts = ARENA_NEW(arena, uint32_t, origins),
                   .row_texts = ARENA_NEW(arena, const char *, origins)};
    *names = (ProgramNames){ARENA_NEW(arena, const char *, origins),
                            ARENA_NEW(arena, const char *, sites)};
    bool is_named = namer.drafts && namer.detail_counts && namer.row_texts && names->rows &&
                    names->sites && fill_names(&namer, is_used, origins, sites, names);
    symbols_free(&namer.symbols);
    names_free(&namer.stems);
    names_free(&namer.details);
    names_free(&namer.rows);
    return is_named;
}

bool name_history(History *history, const ProgramPlaces *places, ProgramNames *names) {
    bool *is_used = ARENA_NEW(&history->arena, bool, places->origin_count);
    for (size_t i = 1; is_used && i < history->objects.count; i++)
        is_used[history->objects.items[i].origin] |= history->objects.items[i].user != 0;
    return is_used && name_program(places, is_used, &history->arena, names);
}
