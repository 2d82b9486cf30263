#include "capture/sources/qemu/symbols.h"

#include <string.h>

#include "base/source.h"

/* Several may mark one place, and those that only mark a section's edge begin with underscores. */
static int compare_symbols(const void *left, const void *right) {
    const KernelSymbol *a = left;
    const KernelSymbol *b = right;
    if (a->address != b->address)
        return ORDER_OF(a->address, b->address);
    int order = ORDER_OF(strspn(b->name, "_"), strspn(a->name, "_"));
    return order ? order : strcmp(a->name, b->name);
}

/* A line has an address, a letter, a name, and perhaps a module. */
static bool add_symbol(KernelSymbols *symbols, const char *line) {
    char *end;
    uint64_t address = strtoull(line, &end, 16);
    if (strlen(end) <= strlen(" T "))
        return true;
    const char *name = end + strlen(" T ");
    name = arena_text(&symbols->arena, name, strcspn(name, " \t"));
    return name && ARRAY_PUSH(symbols->list, (KernelSymbol){address, name});
}

bool kernel_symbols_read(KernelSymbols *symbols, const char *path, Error *error) {
    Source source;
    if (!source_open(&source, path, error))
        return false;
    char *line = NULL;
    bool is_read;
    do
        is_read = source_read_line(&source, &line, error) &&
                  (!line || add_symbol(symbols, line) || FAIL_NO_MEMORY(error));
    while (is_read && line);
    source_close(&source);
    ARRAY_SORT(symbols->list, compare_symbols);
    return is_read;
}

void kernel_symbols_free(KernelSymbols *symbols) {
    kernel_types_free(symbols);
    free(symbols->list.items);
    arena_free(&symbols->arena);
}

uint64_t kernel_address_of(const KernelSymbols *symbols, const char *name) {
    for (size_t i = 0; i < symbols->list.count; i++)
        if (strcmp(symbols->list.items[i].name, name) == 0)
            return symbols->list.items[i].address;
    return 0;
}

const KernelSymbol *kernel_symbol_at(const KernelSymbols *symbols, uint64_t address) {
    size_t above = symbols->list.count;
    for (size_t low = 0; low < above;) {
        size_t middle = (low + above) / 2;
        if (symbols->list.items[middle].address <= address)
            low = middle + 1;
        else
            above = middle;
    }
    return above > 0 ? &symbols->list.items[above - 1] : NULL;
}
