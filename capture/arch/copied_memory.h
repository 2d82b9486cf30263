/* A private copy of a thread's memory, which is fetched as it is needed. Writes change only the
 * copy, and can be undone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PIECE_BYTES = 512, MOST_PIECES = 512, PIECE_SLOTS = 2048, MOST_UNDOS = 8192 };

/* It must fail, and not fault, where there is nothing to read. */
typedef bool MemoryReader(void *thread, uint64_t address, void *bytes, size_t size);

typedef struct {
    uint8_t *place;
    uint8_t size, bytes[23];
} Undo;

typedef struct {
    MemoryReader *read;
    void *thread; /* for that */
    uint32_t piece_count, undo_count;
    uint16_t slots[PIECE_SLOTS]; /* a piece's number, plus one */
    uint64_t addresses[MOST_PIECES];
    uint8_t pieces[MOST_PIECES][PIECE_BYTES];
    Undo undos[MOST_UNDOS];
} CopiedMemory;

void copied_memory_reset(CopiedMemory *memory, MemoryReader *read, void *thread);

/* These fail where the thread has no memory, and once the copy is full. */
bool copied_memory_read(CopiedMemory *memory, uint64_t address, void *bytes, size_t size);
bool copied_memory_write(CopiedMemory *memory, uint64_t address, const void *bytes, size_t size);

/* Undoes the writes since `undo_count` had that value. */
void copied_memory_rewind(CopiedMemory *memory, uint32_t undo_count);
