#include "capture/sources/preload/library/ranges.h"

#include <fcntl.h>

#include "capture/sources/preload/library/descriptors.h"
#include "capture/sources/preload/library/unwind.h"

enum { FRESH_FOR_NS = 1000000 };

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
enum { START, END, PERMISSIONS, OFFSET, DEVICE, INODE, PATH };

typedef struct {
    unsigned field;
    uint64_t numbers[PATH];
    bool is_shared, is_writable, is_code;
} MapsLine;

static void add_letter(MapsLine *line, char letter) {
    if (line->field == PATH)
        return;
    if (letter == ' ' || (letter == '-' && line->field == START))
        line->field++;
    else if (line->field == PERMISSIONS)
        *line = (MapsLine){PERMISSIONS,
                           {line->numbers[START], line->numbers[END]},
                           letter == 's',
                           line->is_writable || letter == 'w',
                           line->is_code || letter == 'x'};
    else /* the device and the inode only have to differ, so they are read as hexadecimal too */
        line->numbers[line->field] = 16 * line->numbers[line->field] +
                                     (uint64_t)(letter >= 'a' ? letter - 'a' + 10 : letter - '0');
}

bool ranges_visit(bool (*visit)(const MemoryRange *range, void *context), void *context) {
    long file = RAW_CALL(openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    char text[512];
    MapsLine line = {0};
    bool goes_on = file >= 0;
    for (long length; goes_on && (length = RAW_CALL(read, file, text, sizeof text)) > 0;) {
        for (long i = 0; goes_on && i < length; i++) {
            if (text[i] != '\n') {
                add_letter(&line, text[i]);
                continue;
            }
            const uint64_t *numbers = line.numbers;
            goes_on =
                visit(&(MemoryRange){numbers[START], numbers[END], line.is_shared, line.is_writable,
                                     line.is_code && numbers[INODE] == 0,
                                     scramble(numbers[DEVICE]) + numbers[INODE], numbers[OFFSET]},
                      context);
            line = (MapsLine){0};
        }
    }
    if (file >= 0)
        RAW_CALL(close, file);
    return file >= 0;
}

static bool keep_if_it_holds(const MemoryRange *range, void *context) {
    uintptr_t address = *(const uintptr_t *)context;
    if (range->start <= address && address < range->end)
        this_thread.lane->last_range = *range;
    return range->end <= address;
}

static void search(void *address) {
    if (!descriptor_borrow())
        return;
    ranges_visit(keep_if_it_holds, address);
    descriptor_return();
}

const MemoryRange *range_holding(uintptr_t address, bool needs_file) {
    Lane *lane = this_thread.lane;
    MemoryRange *range = &lane->last_range;
    bool is_fresh =
        (double)(clock_ticks() - lane->last_range_at) * shared->ns_per_tick < FRESH_FOR_NS;
    if (is_fresh && range->start <= address && address < range->end &&
        !(needs_file && range->is_shared))
        return range;
    *range = (MemoryRange){0};
    run_on_side_stack(search, &address);
    lane->last_range_at = clock_ticks();
    return range;
}
