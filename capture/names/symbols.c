#include "capture/names/symbols.h"

#include <string.h>

bool is_system_header(const char *file) {
    return file && (strncmp(file, "/usr/include/", strlen("/usr/include/")) == 0 ||
                    strstr(file, "/include/c++/"));
}

#ifdef HAVE_LIBDW

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>

static Dwfl_Module *open_module(Symbols *symbols, uint64_t number) {
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    if (number == 0 || symbols->sessions[number])
        return symbols->modules[number];
    Dwfl *session = symbols->sessions[number] = dwfl_begin(&callbacks);
    if (!session)
        return NULL;
    const char *path = symbols->paths[number].path;
    symbols->modules[number] = dwfl_report_elf(session, path, path, -1, 0, true);
    dwfl_report_end(session, NULL, NULL);
    return symbols->modules[number];
}

static size_t length_without_parameters(const char *name) {
    const char *close = strrchr(name, ')');
    if (!close || strstr(close, "::"))
        return strlen(name);
    int depth = 0;
    for (const char *letter = close; letter > name; letter--) {
        depth += (*letter == ')') - (*letter == '(');
        if (depth == 0)
            return (size_t)(letter - name);
    }
    return strlen(name);
}

/* A host that runs C++ programs has their library, which smpsim so need not link. */
static char *demangle(Symbols *symbols, const char *name) {
    if (strncmp(name, "_Z", 2) != 0)
        return NULL;
    if (!symbols->cxx_library)
        symbols->cxx_library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NODELETE);
    typedef char *Demangler(const char *, char *, size_t *, int *);
    Demangler *demangler =
        symbols->cxx_library ? (Demangler *)dlsym(symbols->cxx_library, "__cxa_demangle") : NULL;
    return demangler ? demangler(name, NULL, NULL, &(int){0}) : NULL;
}

/* Drops what the compiler and linker add, as in "grow.part.0" and "stdout@GLIBC_2.2.5". */
static const char *readable(Symbols *symbols, const char *raw) {
    const char *name = arena_text(symbols->arena, raw, strcspn(raw, ".@"));
    char *demangled = name ? demangle(symbols, name) : NULL;
    if (demangled)
        name = arena_text(symbols->arena, demangled, length_without_parameters(demangled));
    free(demangled);
    return name && *name ? name : NULL;
}

Symbol symbols_find_data(Symbols *symbols, Location location) {
    Dwfl_Module *module = open_module(symbols, location.module);
    GElf_Off offset = 0;
    GElf_Sym found = {0};
    const char *name =
        module ? dwfl_module_addrinfo(module, location.offset, &offset, &found, NULL, NULL, NULL)
               : NULL;
    if (!name || offset >= found.st_size)
        return (Symbol){0};
    return (Symbol){readable(symbols, name), .offset = offset, .size = found.st_size};
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
    return number;
}

static const char *name_of_inlined(Symbols *symbols, Dwarf_Die *scope) {
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(scope, DW_AT_linkage_name, &attribute));
    name = name ? name : dwarf_diename(scope);
    return name ? readable(symbols, name) : NULL;
}

/* Moves the line out of inlined library code, such as std::lock_guard's, to where that was used,
 * and names the function that the line belongs to. */
static void look_through_inlining(Symbols *symbols, Dwfl_Module *module, Dwarf_Addr address,
                                  Symbol *symbol) {
    Dwarf_Addr bias;
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, &bias);
    Dwarf_Files *files;
    Dwarf_Die *innermost = NULL;
    Dwarf_Die *scopes = NULL;
    int count = 0;
    if (unit && dwarf_getsrcfiles(unit, &files, NULL) == 0 &&
        dwarf_getscopes(unit, address - bias, &innermost) > 0)
        count = dwarf_getscopes_die(innermost, &scopes);
    for (int i = 0; i < count; i++) {
        if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
            continue;
        if (!is_system_header(symbol->file)) {
            symbol->name = name_of_inlined(symbols, &scopes[i]);
            break;
        }
        symbol->file = dwarf_filesrc(files, number_of(&scopes[i], DW_AT_call_file), NULL, NULL);
        symbol->line = (int)number_of(&scopes[i], DW_AT_call_line);
    }
    free(innermost);
    free(scopes);
}

Symbol symbols_find_call(Symbols *symbols, Location location) {
    location.offset--; /* into the call itself */
    Symbol symbol = symbols_find_data(symbols, location);
    Dwfl_Module *module = open_module(symbols, location.module);
    Dwfl_Line *line = module ? dwfl_module_getsrc(module, location.offset) : NULL;
    if (line)
        symbol.file = dwfl_lineinfo(line, NULL, &symbol.line, NULL, NULL, NULL);
    if (symbol.file)
        look_through_inlining(symbols, module, location.offset, &symbol);
    return symbol;
}

void symbols_free(Symbols *symbols) {
    for (size_t i = 0; i < MOST_MODULES; i++)
        dwfl_end(symbols->sessions[i]);
    if (symbols->cxx_library)
        dlclose(symbols->cxx_library);
}

#else

Symbol symbols_find_data(Symbols *symbols, Location location) {
    (void)symbols, (void)location;
    return (Symbol){0};
}

Symbol symbols_find_call(Symbols *symbols, Location location) {
    return symbols_find_data(symbols, location);
}

void symbols_free(Symbols *symbols) {
    (void)symbols;
}

#endif
