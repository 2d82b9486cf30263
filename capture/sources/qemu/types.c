/* Fields of the kernel's structures, from its BTF. */
#include "capture/sources/qemu/symbols.h"

#ifdef HAVE_LIBBPF

#include <bpf/btf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

/* A structure no larger than this, such as a lock or a wait queue, goes by its field's name. */
enum { LARGEST_PLAIN_FIELD = 48 };

bool kernel_types_read(KernelSymbols *symbols, const char *path, Error *error) {
    symbols->types = btf__parse_raw(path);
    return symbols->types || FAIL(error, ERROR_INPUT, "cannot read its BTF: %s", strerror(errno));
}

void kernel_types_free(KernelSymbols *symbols) {
    btf__free(symbols->types);
}

static const struct btf_type *type_of(const struct btf *types, uint32_t id) {
    return btf__type_by_id(types, (uint32_t)btf__resolve_type(types, id));
}

/* NULL if there is none. */
static const struct btf_type *type_named(const struct btf *types, const char *name, uint32_t kind) {
    int id = types ? btf__find_by_name_kind(types, name, kind) : -1;
    return id > 0 ? btf__type_by_id(types, (uint32_t)id) : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): into members that have no name */
static bool find_field(const struct btf *types, const struct btf_type *type, const char *field,
                       uint32_t *offset) {
    for (uint32_t i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
        const struct btf_member *member = &btf_members(type)[i];
        const char *name = btf__name_by_offset(types, member->name_off);
        if (*name ? strcmp(name, field) == 0
                  : find_field(types, type_of(types, member->type), field, offset)) {
            *offset += btf_member_bit_offset(type, i) / 8;
            return true;
        }
    }
    return false;
}

bool kernel_field_offset(const KernelSymbols *symbols, const char *structure, const char *field,
                         uint32_t *offset) {
    *offset = 0;
    return find_field(symbols->types, type_named(symbols->types, structure, BTF_KIND_STRUCT), field,
                      offset);
}

/* Makes the offset one in that member. */
static const struct btf_member *member_at(const struct btf *types, const struct btf_type *type,
                                          uint32_t *offset) {
    for (uint32_t i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
        const struct btf_member *member = &btf_members(type)[i];
        uint32_t start = btf_member_bit_offset(type, i) / 8;
        if (start <= *offset && *offset - start < btf__resolve_size(types, member->type)) {
            *offset -= start;
            return member;
        }
    }
    return NULL;
}

static KernelField field_at(const struct btf *types, const struct btf_type *type, uint32_t offset) {
    KernelField found = {0};
    const char *structure = NULL;
    for (const struct btf_member *member; (member = member_at(types, type, &offset));) {
        structure = type->name_off ? btf__name_by_offset(types, type->name_off) : structure;
        if (member->name_off && structure)
            found = (KernelField){structure, btf__name_by_offset(types, member->name_off)};
        if (member->name_off && btf__resolve_size(types, member->type) <= LARGEST_PLAIN_FIELD)
            break;
        type = type_of(types, member->type);
    }
    return found;
}

/* Most caches are named after their structure, as files_cache is after files_struct. */
static const struct btf_type *type_in_cache(const struct btf *types, const SlabCache *cache) {
    static const char *const others[][2] = {
        {"filp", "file"}, {"mnt_cache", "mount"}, {"sock_inode_cache", "socket_alloc"}};
    static const char *const endings[] = {"", "_struct", "_info"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strcmp(cache->name, others[i][0]) == 0)
            return type_named(types, others[i][1], BTF_KIND_STRUCT);
    const char *end = strstr(cache->name, "_cache");
    end = end ? end : strstr(cache->name, "_jar");
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        char name[sizeof cache->name + 16];
        snprintf(name, sizeof name, "%.*s%s",
                 (int)(end ? (size_t)(end - cache->name) : strlen(cache->name)), cache->name,
                 endings[i]);
        const struct btf_type *type = type_named(types, name, BTF_KIND_STRUCT);
        if (type && type->size <= cache->size)
            return type;
    }
    return NULL;
}

KernelField kernel_field_in_cache(const KernelSymbols *symbols, const SlabCache *cache,
                                  uint32_t offset) {
    return field_at(symbols->types, type_in_cache(symbols->types, cache), offset);
}

KernelField kernel_field_in_variable(const KernelSymbols *symbols, const char *name,
                                     uint32_t offset) {
    const struct btf_type *variable = type_named(symbols->types, name, BTF_KIND_VAR);
    return field_at(symbols->types, variable ? type_of(symbols->types, variable->type) : NULL,
                    offset);
}

#else

bool kernel_types_read(KernelSymbols *symbols, const char *path, Error *error) {
    (void)symbols, (void)path;
    return FAIL(error, ERROR_SYSTEM, "this smpsim was built without libbpf");
}

void kernel_types_free(KernelSymbols *symbols) {
    (void)symbols;
}

bool kernel_field_offset(const KernelSymbols *symbols, const char *structure, const char *field,
                         uint32_t *offset) {
    (void)symbols, (void)structure, (void)field;
    *offset = 0;
    return false;
}

KernelField kernel_field_in_cache(const KernelSymbols *symbols, const SlabCache *cache,
                                  uint32_t offset) {
    (void)symbols, (void)cache, (void)offset;
    return (KernelField){0};
}

KernelField kernel_field_in_variable(const KernelSymbols *symbols, const char *name,
                                     uint32_t offset) {
    (void)symbols, (void)name, (void)offset;
    return (KernelField){0};
}

#endif
