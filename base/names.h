/* Gives each distinct name a small number, in order of first appearance. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

#define NO_NAME UINT32_MAX

enum { RECENT_NAMES = 64 };

typedef struct {
    const char *text;
    uint32_t scope; /* the same text in two scopes is two names */
    uint32_t hash;
} Name;

typedef struct {
    ARRAY(Name) all;
    uint32_t *slots; /* open addressing; a name's number plus one */
    size_t slot_count;
    uint32_t recent[RECENT_NAMES]; /* likewise, by the address that its text was last given at */
    Arena texts;
} Names;

/* Returns NO_NAME if the name is absent. */
uint32_t names_find(const Names *names, uint32_t scope, const char *text);

/* Adds a copy of the name if it is new. Returns NO_NAME if memory runs out. */
uint32_t names_add(Names *names, uint32_t scope, const char *text);

void names_free(Names *names);

static inline const char *names_text(const Names *names, size_t number) {
    return names->all.items[number].text;
}

static inline uint32_t names_scope(const Names *names, size_t number) {
    return names->all.items[number].scope;
}

static inline uint32_t names_count(const Names *names) {
    return (uint32_t)names->all.count;
}
