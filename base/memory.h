/* Arenas, for things that die together, and growing arrays. NULL and false mean out of memory. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#include "base/compiler.h"

typedef struct ArenaBlock ArenaBlock;

typedef struct {
    ArenaBlock *blocks;
    char *next;
    size_t room;
} Arena;

/* Returns zeroed memory. Anything of 128 bytes or more is aligned to that. */
void *arena_array(Arena *arena, size_t count, size_t size);
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
char *arena_text(Arena *arena, const char *text, size_t length);
char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *arena_format_list(Arena *arena, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
void arena_free(Arena *arena);

#define ARENA_NEW(arena, Type, count) ((Type *)arena_array(arena, count, sizeof(Type)))
#define ARENA_COPY(arena, items, count) arena_copy(arena, items, count, sizeof *(items))

#define ARRAY(Type)                                                                                \
    struct {                                                                                       \
        Type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* `items` is the address of the array's pointer. */
bool array_grow(void *items, size_t *capacity, size_t item_size);

#define ARRAY_PUSH(array, ...)                                                                     \
    (((array).count < (array).capacity ||                                                          \
      array_grow(&(array).items, &(array).capacity, sizeof *(array).items)) &&                     \
     ((array).items[(array).count++] = (__VA_ARGS__), true))

/* For comparisons: -1, 0 or 1. */
#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))

#define ARRAY_SORT(array, compare)                                                                 \
    ((array).count > 1 ? qsort((array).items, (array).count, sizeof *(array).items, compare)       \
                       : (void)0)
