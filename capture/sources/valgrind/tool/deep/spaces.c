/* Gives each byte a key that is the same in every process that shares it. */
#include "capture/sources/valgrind/tool/deep/deep.h"

#include <pub_tool_libcfile.h>

enum { ADDRESS_BITS = 47, MOST_SPACES = 1 << (64 - ADDRESS_BITS), MOST_MAPPINGS = 256 };

typedef struct {
    Addr start, end;
    ULong first_key;
} SharedMapping;

static SharedMapping mappings[MOST_MAPPINGS];
static UInt mapping_count;
static Addr lowest = NEVER, highest;
static ULong own_space;

/* Odd spaces are shared, and even ones belong to one process. */
static ULong space_numbered(ULong number, Bool is_shared) {
    return (2 * number + is_shared) % MOST_SPACES << ADDRESS_BITS;
}

void spaces_begin_process(void) {
    own_space = space_numbered(++deep->space_count, False);
}

Bool is_between_processes(MemoryWord word) {
    return word.key >> ADDRESS_BITS & 1;
}

Bool spaces_are_shared(void) {
    return living_threads > 1 || (mapping_count > 0 && deep->started_threads > 1);
}

MemoryWord word_at(Addr address) {
    if (address >= lowest && address < highest)
        for (const SharedMapping *mapping = mappings; mapping < mappings + mapping_count; mapping++)
            if (address >= mapping->start && address < mapping->end)
                return (MemoryWord){address, mapping->first_key + (address - mapping->start)};
    return (MemoryWord){address, own_space | address};
}

static void forget(Addr start, SizeT size) {
    for (UInt i = mapping_count; i-- > 0;)
        if (mappings[i].start >= start && mappings[i].start < start + size)
            mappings[i] = mappings[--mapping_count];
}

/* `identity` is 0 for memory that only forks can share. */
static void add(Addr start, SizeT size, ULong identity, ULong offset) {
    UInt number = identity ? log_number(identity, &deep->space_count, UINT32_MAX, &(Bool){False})
                           : ++deep->space_count;
    if (mapping_count == MOST_MAPPINGS)
        return;
    mappings[mapping_count++] =
        (SharedMapping){start, start + size, space_numbered(number, True) + offset};
    lowest = smaller(lowest, start);
    highest = larger(highest, start + size);
}

static void after_mmap(const UWord *arguments, Addr start) {
    forget(start, arguments[1]);
    if (!(arguments[3] & VKI_MAP_SHARED) || !(arguments[2] & VKI_PROT_WRITE) || self->library_stack)
        return;
    struct vg_stat file;
    if (arguments[3] & VKI_MAP_ANONYMOUS)
        add(start, arguments[1], 0, 0);
    else if (VG_(fstat)((Int)arguments[4], &file) == 0)
        add(start, arguments[1], scramble(file.dev) + file.ino, arguments[5]);
}

static void after_shmat(UWord segment, Addr start) {
    struct vki_shmid64_ds status;
    if (raw_call(__NR_shmctl, (Long)segment, VKI_IPC_STAT, (Long)&status) == 0)
        add(start, status.shm_segsz, scramble(segment + 1), 0);
}

void spaces_after_syscall(UInt number, const UWord *arguments, UWord result) {
    if (number == __NR_mmap)
        after_mmap(arguments, result);
    else if (number == __NR_shmat)
        after_shmat(arguments[0], result);
    else if (number == __NR_munmap || number == __NR_shmdt)
        forget(arguments[0], number == __NR_munmap ? arguments[1] : 1);
}
