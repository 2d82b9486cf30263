#include "capture/names/naming.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/names.h"
#include "base/text.h"
#include "capture/names/callers.h"
#include "capture/names/skews.h"

/* A few locks in one variable are told apart by their offsets, and a few users of one routine that
 * makes locks by their own places. More than that are alike. */
enum { MOST_FIELDS = 4, MOST_MAKERS = 64 };

/* It leaves room for what is added to a row's name. */
enum { LONGEST_NAME = 3000, HASH_DIGITS = 8 };

char *make_presentable(char *name) {
    if (name && strlen(name) > LONGEST_NAME)
        sprintf(name + LONGEST_NAME - HASH_DIGITS - 1, "~%0*" PRIx32, HASH_DIGITS,
                (uint32_t)hash_text(name));
    return make_utf8(name);
}

static char *name_address(Symbols *symbols, Location location) {
    const char *module = location.module ? file_name_of(symbols->paths[location.module].path) : "?";
    return arena_format(symbols->arena, "%s+0x%" PRIx64, module, location.offset);
}

char *name_call(Symbols *symbols, Caller caller) {
    Symbol symbol = caller.symbol;
    if (caller.location.module == LISTED_MODULE && symbol.line == 0)
        return make_presentable(arena_format(symbols->arena, "%s", symbol.name));
    char *place =
        symbol.file ? arena_format(symbols->arena, "%s:%d", file_name_of(symbol.file), symbol.line)
                    : name_address(symbols, caller.location);
    return make_presentable(
        symbol.name && place ? arena_format(symbols->arena, "%s (%s)", symbol.name, place) : place);
}

char *name_site(Symbols *symbols, Location location) {
    return name_call(symbols, caller_at(symbols, location));
}

char *name_caller(Symbols *symbols, Location location) {
    const char *name = caller_at(symbols, location).symbol.name;
    return make_presentable(name ? arena_format(symbols->arena, "%s", name)
                                 : name_address(symbols, location));
}

/* One lock that does much of its family's work is the one to fix, and sharding the family would
 * not. */
static bool is_hot(uint64_t acquisitions, uint64_t family_total, uint32_t family_size) {
    double mean_of_others = (double)(family_total - acquisitions) / (family_size - 1.0);
    return family_size > 1 && acquisitions >= 100 && acquisitions >= family_total / 4 &&
           (double)acquisitions >= 4 * mean_of_others;
}

/* Something to add to a name, if it tells things of that name apart. */
typedef struct {
    const char *text;
    uint32_t most;    /* different ones, beyond which only hot ones are added */
    bool is_needed;   /* even where it tells nothing apart */
    bool shows_alone; /* on the only thing of its name */
} Detail;

enum { DETAIL_SOURCE, DETAIL_VARIABLE, DETAIL_MEMBER, DETAIL_COUNT };

typedef struct {
    const char *name;
    Detail details[DETAIL_COUNT];
} Draft;

typedef struct {
    const ProgramPlaces *places;
    const uint64_t *acquisitions;
    Symbols symbols;
    Draft *drafts;
    ProgramNames *names;
    uint64_t busiest_stripped;
} Namer;

static const char *with_prefix(Namer *namer, const char *prefix, const char *text) {
    return text ? arena_format(namer->symbols.arena, "%s%s", prefix, text) : NULL;
}

/* Static variables of two files may have one name, and so may those of two functions. */
static Draft draft_from_variable(Namer *namer, Symbol variable, const Origin *origin) {
    Symbols *symbols = &namer->symbols;
    Location location = origin->data;
    /* A library's own variable, such as `lock`, means nothing to those who only call the library.
     */
    bool is_strange = origin->was_traced && variable.file &&
                      strstr(file_name_of(symbols->paths[location.module].path), ".so");
    const char *source =
        file_name_of(variable.file ? variable.file : symbols->paths[location.module].path);
    location.offset -= variable.offset;
    const char *offset =
        variable.offset ? arena_format(symbols->arena, "+0x%" PRIx64, variable.offset) : "";
    return (Draft){
        variable.name,
        {{with_prefix(namer, " in ", source), UINT32_MAX, .is_needed = is_strange},
         {with_prefix(namer, " at ", name_address(symbols, location)), .most = UINT32_MAX},
         {offset, .most = MOST_FIELDS}}};
}

static Draft draft_from_frames(Namer *namer, const Origin *origin, uint64_t acquisitions) {
    Symbols *symbols = &namer->symbols;
    Makers makers = origin->was_made || origin->was_traced
                        ? makers_of(symbols, origin)
                        : (Makers){.maker = holder_of(symbols, origin)};
    Draft draft = {name_call(symbols, makers.maker), {{.text = ""}, {.text = ""}, {.text = ""}}};
    if (makers.user.location.module)
        draft.details[DETAIL_SOURCE] =
            (Detail){with_prefix(namer, " from ", name_call(symbols, makers.user)), MOST_MAKERS,
                     .is_needed = makers.is_wrapper};
    if (origin->data.module)
        draft.details[DETAIL_MEMBER] = (Detail){
            with_prefix(namer, " at ", name_address(symbols, origin->data)), .most = MOST_FIELDS};

    uint64_t module = makers.maker.location.module;
    if (!makers.maker.symbol.file && acquisitions > namer->busiest_stripped &&
        symbols_are_stripped(symbols, module)) {
        namer->busiest_stripped = acquisitions;
        namer->names->stripped_module = symbols->paths[module].path;
    }
    return draft;
}

static Draft draft_from_block(Namer *namer, const Origin *origin, uint64_t acquisitions) {
    Draft draft = draft_from_frames(namer, origin, acquisitions);
    draft.name = with_prefix(namer, "allocated in ", draft.name);
    draft.details[DETAIL_MEMBER] =
        (Detail){arena_format(namer->symbols.arena, " +0x%" PRIx64, origin->data.offset),
                 MOST_FIELDS, .shows_alone = true};
    return draft;
}

static bool make_draft(Namer *namer, uint32_t number) {
    const Origin *origin = &namer->places->origins[number];
    Draft *draft = &namer->drafts[number];
    Symbol variable = symbols_find_data(&namer->symbols, origin->data);
    if (origin->name[0])
        *draft = (Draft){origin->name, {{.text = ""}, {.text = ""}, {.text = ""}}};
    else if (variable.name)
        *draft = draft_from_variable(namer, variable, origin);
    else if (origin->is_on_heap)
        *draft = draft_from_block(namer, origin, namer->acquisitions[number]);
    else
        *draft = draft_from_frames(namer, origin, namer->acquisitions[number]);
    if (origin->stands_for_many)
        draft->details[DETAIL_MEMBER].text = "";
    return draft->name && draft->details[0].text && draft->details[1].text &&
           draft->details[2].text;
}

/* Things of one name, and how many acquisitions they have. */
typedef struct {
    uint64_t acquisitions;
    uint32_t size;
} NameCount;

typedef struct {
    Names families, members;
    NameCount *family_counts, *member_counts;
} NameCounts;

/* Returns the member's number, or NO_NAME if memory runs out. */
static uint32_t count_member(NameCounts *census, const char *family_name, const char *member_name,
                             uint64_t acquisitions) {
    uint32_t family = names_add(&census->families, 0, family_name);
    uint32_t member =
        family == NO_NAME ? NO_NAME : names_add(&census->members, family, member_name);
    if (member == NO_NAME)
        return NO_NAME;
    census->family_counts[family].size += census->member_counts[member].size++ == 0;
    census->family_counts[family].acquisitions += acquisitions;
    census->member_counts[member].acquisitions += acquisitions;
    return member;
}

static bool is_telling(const NameCounts *census, uint32_t member, Detail detail) {
    NameCount family = census->family_counts[names_scope(&census->members, member)];
    return detail.is_needed ||
           ((family.size > 1 || detail.shows_alone) && family.size <= detail.most) ||
           is_hot(census->member_counts[member].acquisitions, family.acquisitions, family.size);
}

static bool add_details(Namer *namer, size_t which) {
    uint32_t origins = namer->places->origin_count;
    Arena scratch = {0};
    NameCounts census = {.family_counts = ARENA_NEW(&scratch, NameCount, origins),
                         .member_counts = ARENA_NEW(&scratch, NameCount, origins)};
    uint32_t *members = ARENA_NEW(&scratch, uint32_t, origins);
    bool has_memory = census.family_counts && census.member_counts && members;
    for (uint32_t i = 0; has_memory && i < origins; i++)
        if (namer->acquisitions[i] > 0)
            has_memory = (members[i] = count_member(&census, namer->drafts[i].name,
                                                    namer->drafts[i].details[which].text,
                                                    namer->acquisitions[i])) != NO_NAME;
    for (uint32_t i = 0; has_memory && i < origins; i++) {
        Draft *draft = &namer->drafts[i];
        if (namer->acquisitions[i] > 0 && is_telling(&census, members[i], draft->details[which]))
            has_memory =
                (draft->name = with_prefix(namer, draft->name, draft->details[which].text)) != NULL;
    }
    names_free(&census.families);
    names_free(&census.members);
    arena_free(&scratch);
    return has_memory;
}

/* A row cannot be both, and a lock often lies in one variable with what it guards. */
static bool tell_lines_from_locks(Namer *namer) {
    const ProgramPlaces *places = namer->places;
    Names locks = {0};
    bool has_memory = true;
    for (uint32_t i = 0; has_memory && i < places->origin_count; i++)
        if (namer->acquisitions[i] > 0 && !places->origins[i].is_line)
            has_memory = names_add(&locks, 0, namer->drafts[i].name) != NO_NAME;
    for (uint32_t i = 0; has_memory && i < places->origin_count; i++) {
        Draft *draft = &namer->drafts[i];
        if (namer->acquisitions[i] > 0 && places->origins[i].is_line &&
            names_find(&locks, 0, draft->name) != NO_NAME)
            has_memory = (draft->name = with_prefix(namer, draft->name, " (data)")) != NULL;
    }
    names_free(&locks);
    return has_memory;
}

static bool fill_names(Namer *namer) {
    const ProgramPlaces *places = namer->places;
    Symbols *symbols = &namer->symbols;
    for (uint32_t origin = 0; origin < places->origin_count; origin++)
        if (namer->acquisitions[origin] > 0 && !make_draft(namer, origin))
            return false;
    if (!add_details(namer, DETAIL_SOURCE) || !add_details(namer, DETAIL_VARIABLE))
        return false;
    for (uint32_t origin = 0; origin < places->origin_count; origin++)
        namer->names->families[origin] = namer->drafts[origin].name;
    if (!add_details(namer, DETAIL_MEMBER) || !tell_lines_from_locks(namer))
        return false;
    for (uint32_t origin = 0; origin < places->origin_count; origin++) {
        const char *name = namer->drafts[origin].name;
        if (!(namer->names->rows[origin] =
                  name ? make_presentable(arena_format(symbols->arena, "%s", name)) : ""))
            return false;
    }
    for (uint32_t site = 0; site < places->site_count; site++)
        if (!(namer->names->sites[site] = name_site(symbols, places->sites[site])))
            return false;
    return true;
}

bool name_program(const ProgramPlaces *places, const uint64_t *acquisitions, Arena *arena,
                  ProgramNames *names) {
    Namer namer = {places,
                   acquisitions,
                   {places->modules, .arena = arena},
                   ARENA_NEW(arena, Draft, places->origin_count),
                   .names = names};
    *names = (ProgramNames){ARENA_NEW(arena, const char *, places->origin_count),
                            ARENA_NEW(arena, const char *, places->origin_count),
                            .sites = ARENA_NEW(arena, const char *, places->site_count)};
    bool is_named =
        namer.drafts && names->rows && names->families && names->sites && fill_names(&namer);
    symbols_free(&namer.symbols);
    return is_named;
}

/* A lock that threads share is as hot for being held long as for being taken often. An acquisition
 * costs about this much, in any source's unit of work. */
static uint64_t load_of(const SyncObject *lock) {
    enum { WORK_OF_ACQUISITION = 100 };
    bool is_busy = lock->user == SEVERAL_USERS && lock->acquisitions >= 100;
    return lock->acquisitions + (is_busy ? lock->held_work / WORK_OF_ACQUISITION : 0);
}

/* Locks on the heap may have nothing else to tell them apart, so a hot one gets its place in its
 * row. A name that the program gave is left as it is. */
static bool split_off_hot_locks(History *history, const ProgramPlaces *places) {
    uint32_t most_rows = places->origin_count;
    Names rows = {0};
    NameCount *families = ARENA_NEW(&history->arena, NameCount, most_rows);
    uint32_t *seen = ARENA_NEW(&history->arena, uint32_t, most_rows);
    SyncObject *end = history->objects.items + history->objects.count;
    bool has_memory = families && seen;
    for (SyncObject *lock = history->objects.items; has_memory && lock < end; lock++) {
        uint32_t row = lock->user ? names_add(&rows, 0, lock->row) : 0;
        has_memory = row != NO_NAME;
        if (has_memory && lock->user)
            families[row] =
                (NameCount){families[row].acquisitions + load_of(lock), families[row].size + 1};
    }
    for (SyncObject *lock = history->objects.items; has_memory && lock < end; lock++) {
        uint32_t row = lock->user ? names_find(&rows, 0, lock->row) : 0;
        seen[row] += lock->user != 0;
        if (lock->user == SEVERAL_USERS && !places->origins[lock->origin].name[0] &&
            is_hot(load_of(lock), families[row].acquisitions, families[row].size))
            has_memory =
                (lock->row = arena_format(&history->arena, "%s #%u", lock->row, seen[row])) != NULL;
    }
    names_free(&rows);
    return has_memory;
}

bool name_history(History *history, const ProgramPlaces *places, ProgramNames *names) {
    uint64_t *acquisitions = ARENA_NEW(&history->arena, uint64_t, places->origin_count);
    for (size_t i = 1; acquisitions && i < history->objects.count; i++)
        if (history->objects.items[i].user)
            acquisitions[history->objects.items[i].origin] += load_of(&history->objects.items[i]);
    if (!acquisitions || !name_program(places, acquisitions, &history->arena, names))
        return false;
    for (size_t i = 1; i < history->objects.count; i++)
        history->objects.items[i].row = names->rows[history->objects.items[i].origin];
    return split_off_hot_locks(history, places) && find_skews(history, names->families);
}

void warn_of_stripped_module(Warnings *warnings, const ProgramNames *names) {
    if (names->stripped_module)
        warnings_add(
            warnings,
            "Some code is named by address, since %s is stripped of its symbols. For names, "
            "build it with -g, install its debug package (on Debian, the -dbgsym one), or set "
            "DEBUGINFOD_URLS to your distribution's server, and run this again.",
            file_name_of(names->stripped_module));
}
