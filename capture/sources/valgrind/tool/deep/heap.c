/* Remembers who allocated each block, so that a shared line can be named. Frees are not followed:
 * the newest block at an address is the one that counts. */
#include "capture/sources/valgrind/tool/deep/deep.h"

#include <pub_tool_aspacemgr.h>
#include <pub_tool_stacktrace.h>

enum { BLOCK_SLOTS = 1 << 19, KNOWN_STACKS = 1 << 12, CHECKED_FRAMES = 4, SIZE_CLASSES = 40 };

/* Which arguments give a block's size. */
typedef enum { SIZE_FIRST, SIZE_SECOND, SIZE_PRODUCT, SIZE_THIRD_WITH_SLOT } Signature;

static const struct {
    const HChar *name;
    Signature signature;
} ALLOCATORS[] = {
    {"malloc", SIZE_FIRST},    {"operator new", SIZE_FIRST},
    {"calloc", SIZE_PRODUCT},  {"realloc", SIZE_SECOND},
    {"memalign", SIZE_SECOND}, {"aligned_alloc", SIZE_SECOND},
    {"valloc", SIZE_FIRST},    {"posix_memalign", SIZE_THIRD_WITH_SLOT},
};

/* A stack is still the same while its slots hold the same return addresses. */
typedef struct {
    Addr top;
    const Addr *slots[CHECKED_FRAMES];
    Addr addresses[CHECKED_FRAMES];
    UInt count, number;
} AllocatingStack;

static HeapBlock *blocks;

void heap_init(void) {
    blocks = map_zeros(BLOCK_SLOTS * sizeof *blocks);
}

Long allocator_named(const HChar *name) {
    for (SizeT i = 0; i < sizeof ALLOCATORS / sizeof *ALLOCATORS; i++) {
        SizeT length = VG_(strlen)(ALLOCATORS[i].name);
        if (VG_(strncmp)(name, ALLOCATORS[i].name, length) == 0 &&
            (!name[length] || VG_(strchr)("@([", name[length])))
            return ALLOCATORS[i].signature;
    }
    return -1;
}

static Bool is_still_there(const AllocatingStack *known, Addr top) {
    for (UInt i = 0; known->top == top && i < known->count; i++)
        if (*known->slots[i] != known->addresses[i])
            return False;
    return known->top == top && known->count > 0;
}

/* Unwinding is slow, and a few stacks make most blocks. */
static UInt calling_stack(Addr top) {
    static AllocatingStack known_stacks[KNOWN_STACKS];
    AllocatingStack *known = &known_stacks[scramble(top + *(const Addr *)top) % KNOWN_STACKS];
    if (is_still_there(known, top))
        return known->number;
    Addr frames[ORIGIN_FRAMES + 1];
    Addr tops[ORIGIN_FRAMES + 1];
    UInt count = VG_(get_StackTrace)(self->id, frames, ORIGIN_FRAMES + 1, tops, NULL, 0);
    *known = (AllocatingStack){top, .number = count > 1 ? stack_number(frames + 1, count - 1) : 0};
    for (UInt i = 1; i < count && i <= CHECKED_FRAMES && tops[i] - top < VKI_PAGE_SIZE; i++) {
        const Addr *slot = (const Addr *)tops[i] - 1;
        if (!VG_(am_is_valid_for_client)((Addr)slot, sizeof *slot, VKI_PROT_READ))
            break;
        known->slots[known->count] = slot;
        known->addresses[known->count++] = *slot;
    }
    return known->number;
}

/* One allocator may call another. */
void on_allocator_entry(ULong signature) {
    Addr top = get_register(REGISTER(RSP));
    if (self->library_stack || (self->allocator_stack && self->allocator_stack - top < 4096))
        return;
    ULong first = get_register(REGISTER(RDI));
    ULong second = get_register(REGISTER(RSI));
    self->allocation_size = signature == SIZE_FIRST     ? first
                            : signature == SIZE_SECOND  ? second
                            : signature == SIZE_PRODUCT ? first * second
                                                        : get_register(REGISTER(RDX));
    self->allocation_slot = signature == SIZE_THIRD_WITH_SLOT ? first : 0;
    self->allocation_stack = calling_stack(top);
    running.return_above = self->allocator_stack = top;
}

/* Blocks of at least 2^class bytes cannot start in the same stretch of that length. */
static HeapBlock *slot_for(UInt size_class, ULong stretch) {
    return &blocks[(stretch + scramble(size_class + (stretch >> 16 << 8))) % BLOCK_SLOTS];
}

void heap_after_return(void) {
    static UInt serial;
    Addr start = get_register(REGISTER(RAX));
    if (self->allocation_slot)
        start = (UInt)start == 0 ? *(const Addr *)self->allocation_slot : 0;
    self->allocator_stack = 0;
    if (!start || !blocks || self->allocation_size == 0)
        return;
    UInt size_class = (UInt)(63 - __builtin_clzll(self->allocation_size));
    *slot_for(size_class, start >> size_class) =
        (HeapBlock){start, self->allocation_size, self->allocation_stack, ++serial};
}

const HeapBlock *heap_block_at(Addr address) {
    const HeapBlock *newest = NULL;
    for (UInt size_class = 0; blocks && size_class < SIZE_CLASSES; size_class++) {
        for (ULong back = 0; back <= 2; back++) {
            const HeapBlock *block = slot_for(size_class, (address >> size_class) - back);
            if (address - block->start < block->size && (!newest || block->serial > newest->serial))
                newest = block;
        }
    }
    return newest;
}
