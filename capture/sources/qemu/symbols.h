/* The guest kernel's symbols and types. */
#pragma once

#include "base/error.h"
#include "base/names.h"
#include "capture/sources/qemu/log.h"

typedef struct {
    uint64_t address;
    const char *name;
} KernelSymbol;

typedef struct {
    ARRAY(KernelSymbol) list; /* by address */
    struct btf *types;        /* NULL if they have not been read */
    Arena arena;
} KernelSymbols;

/* From a copy of /proc/kallsyms. */
bool kernel_symbols_read(KernelSymbols *symbols, const char *path, Error *error);
void kernel_symbols_free(KernelSymbols *symbols);

/* 0 if there is none. */
uint64_t kernel_address_of(const KernelSymbols *symbols, const char *name);

/* The last symbol that is not above the address; NULL if there is none. */
const KernelSymbol *kernel_symbol_at(const KernelSymbols *symbols, uint64_t address);

/* routines.c: tells the plug-in what to look for. */
bool kernel_describe(const KernelSymbols *symbols, KernelLog *log, Error *error);

/* types.c, from a copy of /sys/kernel/btf/vmlinux. */
bool kernel_types_read(KernelSymbols *symbols, const char *path, Error *error);
void kernel_types_free(KernelSymbols *symbols);
bool kernel_field_offset(const KernelSymbols *symbols, const char *structure, const char *field,
                         uint32_t *offset);

/* The innermost large structure at a place, and its field. Both are NULL if that is not known. */
typedef struct {
    const char *structure, *field;
} KernelField;

KernelField kernel_field_in_cache(const KernelSymbols *symbols, const SlabCache *cache,
                                  uint32_t offset);
KernelField kernel_field_in_variable(const KernelSymbols *symbols, const char *name,
                                     uint32_t offset);
