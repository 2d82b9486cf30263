#include "base/memory.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_PAIR = 128, BLOCK_BYTES = 32 * 1024 };

struct ArenaBlock {
    ArenaBlock *previous;
    char bytes[];
};

static bool add_block(Arena *arena, size_t least) {
    size_t room = least > BLOCK_BYTES ? least : BLOCK_BYTES;
    ArenaBlock *block = calloc(1, sizeof *block + room);
    if (!block)
        return false;
    block->previous = arena->blocks;
    *arena = (Arena){.blocks = block, .next = block->bytes, .room = room};
    return true;
}

void *arena_array(Arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        return NULL;
    size_t alignment = bytes >= LINE_PAIR ? LINE_PAIR : _Alignof(max_align_t);
    if (arena->room < bytes + alignment && !add_block(arena, bytes + alignment))
        return NULL;
    size_t padding = -(uintptr_t)arena->next & (alignment - 1);
    char *start = arena->next + padding;
    arena->next = start + bytes;
    arena->room -= padding + bytes;
    return start;
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size) {
    void *copy = arena_array(arena, count, size);
    return copy && count > 0 ? memcpy(copy, items, count * size) : copy;
}

char *arena_text(Arena *arena, const char *text, size_t length) {
    char *copy = arena_array(arena, length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

char *arena_format_list(Arena *arena, const char *format, va_list arguments) {
    char *text;
    int length = vasprintf(&text, format, arguments);
    if (length < 0)
        return NULL;
    char *copy = arena_text(arena, text, (size_t)length);
    free(text);
    return copy;
}

char *arena_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_format_list(arena, format, arguments);
    va_end(arguments);
    return text;
}

void arena_free(Arena *arena) {
    for (ArenaBlock *block = arena->blocks, *previous; block; block = previous) {
        previous = block->previous;
        free(block);
    }
    *arena = (Arena){0};
}

bool array_grow(void *items, size_t *capacity, size_t item_size) {
    void *old;
    memcpy(&old, items, sizeof old);
    size_t larger = *capacity + *capacity / 4 + 16;
    void *grown = reallocarray(old, larger, item_size);
    if (!grown)
        return false;
    memcpy(items, &grown, sizeof grown);
    *capacity = larger;
    return true;
}
