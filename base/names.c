#include "base/names.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"

static Name name_of(uint32_t scope, const char *text) {
    uint64_t hash = scope * RANDOM_STRIDE;
    for (const char *letter = text; *letter; letter++)
        hash = hash * 131 + (unsigned char)*letter;
    return (Name){.text = text, .scope = scope, .hash = (uint32_t)scramble(hash)};
}

/* The slot that holds the name, or the empty one where it belongs. */
static uint32_t *slot_for(const Names *names, Name name) {
    for (size_t probe = name.hash;; probe++) {
        uint32_t *slot = &names->slots[probe & (names->slot_count - 1)];
        if (*slot == 0)
            return slot;
        const Name *known = &names->all.items[*slot - 1];
        if (known->hash == name.hash && known->scope == name.scope &&
            strcmp(known->text, name.text) == 0)
            return slot;
    }
}

static bool make_room(Names *names) {
    if (names->all.count < names->slot_count / 2)
        return true;
    size_t slot_count = names->slot_count ? 2 * names->slot_count : 16;
    uint32_t *slots = calloc(slot_count, sizeof *slots);
    if (!slots)
        return false;
    free(names->slots);
    names->slots = slots;
    names->slot_count = slot_count;
    for (uint32_t number = 0; number < names->all.count; number++)
        *slot_for(names, names->all.items[number]) = number + 1;
    return true;
}

/* A trace gives the same few strings millions of times, and comparing is quicker than hashing. */
static size_t place_among_recent(uint32_t scope, const char *text) {
    return (((uintptr_t)text + scope) * RANDOM_STRIDE >> 32) % RECENT_NAMES;
}

static uint32_t find_among_recent(const Names *names, uint32_t scope, const char *text) {
    uint32_t number = names->recent[place_among_recent(scope, text)] - 1;
    return number != NO_NAME && names_scope(names, number) == scope &&
                   strcmp(names_text(names, number), text) == 0
               ? number
               : NO_NAME;
}

uint32_t names_find(const Names *names, uint32_t scope, const char *text) {
    uint32_t recent = find_among_recent(names, scope, text);
    return recent != NO_NAME || !names->slots ? recent : *slot_for(names, name_of(scope, text)) - 1;
}

uint32_t names_add(Names *names, uint32_t scope, const char *text) {
    uint32_t recent = find_among_recent(names, scope, text);
    if (recent != NO_NAME)
        return recent;
    if (!make_room(names))
        return NO_NAME;
    Name name = name_of(scope, text);
    uint32_t *slot = slot_for(names, name);
    if (*slot == 0) {
        name.text = arena_text(&names->texts, text, strlen(text));
        if (!name.text || !ARRAY_PUSH(names->all, name))
            return NO_NAME;
        *slot = names_count(names);
    }
    names->recent[place_among_recent(scope, text)] = *slot;
    return *slot - 1;
}

void names_free(Names *names) {
    free(names->all.items);
    free(names->slots);
    arena_free(&names->texts);
    *names = (Names){0};
}
