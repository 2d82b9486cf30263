#include "capture/arch/copied_memory.h"

#include <string.h>

#include "base/random.h"

void copied_memory_reset(CopiedMemory *memory, MemoryReader *read, void *thread) {
    memory->read = read;
    memory->thread = thread;
    memory->piece_count = memory->undo_count = 0;
    memset(memory->slots, 0, sizeof memory->slots);
}

static uint8_t *copy_of(CopiedMemory *memory, uint64_t address) {
    uint64_t start = address / PIECE_BYTES * PIECE_BYTES;
    size_t slot = (start * RANDOM_STRIDE >> 40) % PIECE_SLOTS;
    for (; memory->slots[slot]; slot = (slot + 1) % PIECE_SLOTS)
        if (memory->addresses[memory->slots[slot] - 1] == start)
            return memory->pieces[memory->slots[slot] - 1] + address % PIECE_BYTES;
    uint32_t number = memory->piece_count;
    if (number == MOST_PIECES ||
        !memory->read(memory->thread, start, memory->pieces[number], PIECE_BYTES))
        return NULL;
    memory->addresses[number] = start;
    memory->slots[slot] = (uint16_t)++memory->piece_count;
    return memory->pieces[number] + address % PIECE_BYTES;
}

static size_t part_in_piece(uint64_t address, size_t size) {
    size_t room = PIECE_BYTES - address % PIECE_BYTES;
    return size < room ? size : room;
}

bool copied_memory_read(CopiedMemory *memory, uint64_t address, void *bytes, size_t size) {
    for (size_t done = 0, part; done < size; done += part) {
        const uint8_t *copy = copy_of(memory, address + done);
        if (!copy)
            return false;
        part = part_in_piece(address + done, size - done);
        memcpy((uint8_t *)bytes + done, copy, part);
    }
    return true;
}

bool copied_memory_write(CopiedMemory *memory, uint64_t address, const void *bytes, size_t size) {
    for (size_t done = 0, part; done < size; done += part) {
        uint8_t *copy = copy_of(memory, address + done);
        if (!copy || memory->undo_count == MOST_UNDOS)
            return false;
        Undo *undo = &memory->undos[memory->undo_count++];
        part = part_in_piece(address + done, size - done);
        part = part < sizeof undo->bytes ? part : sizeof undo->bytes;
        undo->place = copy;
        undo->size = (uint8_t)part;
        memcpy(undo->bytes, copy, part);
        memcpy(copy, (const uint8_t *)bytes + done, part);
    }
    return true;
}

void copied_memory_rewind(CopiedMemory *memory, uint32_t undo_count) {
    while (memory->undo_count > undo_count) {
        const Undo *undo = &memory->undos[--memory->undo_count];
        memcpy(undo->place, undo->bytes, undo->size);
    }
}
