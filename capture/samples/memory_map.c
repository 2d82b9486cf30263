#include "capture/samples/memory_map.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>

bool read_process_memory(pid_t process, uint64_t address, void *bytes, size_t size) {
    struct iovec theirs = {(void *)address, size}; /* NOLINT(performance-no-int-to-ptr) */
    return process_vm_readv(process, &(struct iovec){bytes, size}, 1, &theirs, 1, 0) ==
           (ssize_t)size;
}

/* A line of /proc/PID/maps. */
typedef struct {
    uint64_t start, end, offset, file;
    bool is_code, is_shared;
    const char *path;
} MapLine;

static MapLine parse_line(char *text) {
    MapLine line = {.start = strtoull(text, &text, 16)};
    line.end = strtoull(text + 1, &text, 16);
    line.is_code = text[3] == 'x';
    line.is_shared = text[4] == 's';
    line.offset = strtoull(text + 5, &text, 16);
    line.file = strtoull(text, &text, 16) << 20;
    line.file = scramble(line.file + strtoull(text + 1, &text, 16));
    line.file = scramble(line.file + strtoull(text, &text, 10));
    text[strcspn(text, "\n")] = '\0';
    line.path = text + strspn(text, " ");
    return line;
}

/* A program that is not position-independent lies at the addresses of its own symbols. */
static uint64_t bias_of(pid_t process, uint64_t start) {
    Elf64_Ehdr header;
    return read_process_memory(process, start, &header, sizeof header) && header.e_type == ET_EXEC
               ? 0
               : start;
}

static bool add_mapping(MemoryMap *map, pid_t process, MapLine line, uint64_t file_start,
                        Names *modules) {
    MappedRange mapping = {line.start, line.end,
                           .place = line.is_shared ? line.file + line.offset : 0,
                           .is_vdso = strcmp(line.path, "[vdso]") == 0};
    if (line.is_code && line.path[0] == '/') {
        uint32_t module = names_add(modules, 0, line.path);
        if (module == NO_NAME)
            return false;
        mapping.module = module + 1 < MOST_MODULES ? module + 1 : 0;
        mapping.bias = bias_of(process, file_start);
    }
    return ARRAY_PUSH(*map, mapping);
}

bool memory_map_read(MemoryMap *map, pid_t process, Names *modules) {
    char text[2 * sizeof(Module)];
    snprintf(text, sizeof text, "/proc/%d/maps", process);
    FILE *file = fopen(text, "re");
    bool has_memory = true;
    uint64_t file_start = 0;
    bool starts_line = true;
    for (size_t count = 0; file && has_memory && fgets(text, sizeof text, file);) {
        bool is_whole = starts_line && strchr(text, '\n');
        starts_line = strchr(text, '\n') != NULL;
        if (!is_whole)
            continue;
        MapLine line = parse_line(text);
        file_start = line.offset == 0 && line.path[0] == '/' ? line.start : file_start;
        map->count = count++;
        has_memory = add_mapping(map, process, line, file_start, modules);
    }
    if (file)
        fclose(file);
    return has_memory;
}

static int compare_with_mapping(const void *key, const void *item) {
    uint64_t address = *(const uint64_t *)key;
    const MappedRange *mapping = item;
    return address < mapping->start ? -1 : address >= mapping->end;
}

const MappedRange *memory_map_find(const MemoryMap *map, uint64_t address) {
    return map->count > 0 ? bsearch(&address, map->items, map->count, sizeof(MappedRange),
                                    compare_with_mapping)
                          : NULL;
}
