#include "capture/launch/executable.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The first with _dl_find_object, which the library needs. A loader lists the versions it has. */
#define OLDEST_GLIBC "GLIBC_2.35"

enum { FIRST_PAGE_BYTES = 4096 };                  /* Go puts the note of its build there */
enum { FIRST_LINE_BYTES = 256, MOST_SCRIPTS = 4 }; /* as Linux allows them */

/* smpsim's own, which the linker provides. */
extern const ElfW(Ehdr) OWN_HEADER __asm__("__ehdr_start");

typedef struct {
    const char *bytes; /* NULL if it cannot be read */
    size_t size;
} MappedFile;

bool locate_command(const char *command, char *path, size_t size) {
    bool has_folder = strchr(command, '/');
    const char *folders = has_folder ? NULL : getenv("PATH");
    for (size_t length; folders && *folders; folders += length + (folders[length] == ':')) {
        length = strcspn(folders, ":");
        snprintf(path, size, "%.*s/%s", length ? (int)length : 1, length ? folders : ".", command);
        if (access(path, X_OK) == 0)
            return true;
    }
    snprintf(path, size, "%s", command);
    errno = ENOENT;
    return has_folder && access(path, X_OK) == 0;
}

static MappedFile map_file(const char *path) {
    struct stat status;
    bool is_plain = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    int file = is_plain ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return (MappedFile){0};
    const char *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    return bytes == MAP_FAILED ? (MappedFile){0} : (MappedFile){bytes, (size_t)status.st_size};
}

static void unmap_file(MappedFile file) {
    if (file.bytes)
        munmap((void *)file.bytes, file.size);
}

/* What lies beyond the file's end comes out as zeros. */
static void copy_from(MappedFile file, uint64_t offset, void *to, size_t size) {
    memset(to, 0, size);
    if (offset < file.size)
        memcpy(to, file.bytes + offset, size < file.size - offset ? size : file.size - offset);
}

static Linkage linkage_by_loader(const char *path) {
    if (strstr(path, "/ld-musl"))
        return LINKED_TO_MUSL;
    MappedFile loader = map_file(path);
    Linkage linkage = !loader.bytes ? LINKED_UNKNOWN
                      : memmem(loader.bytes, loader.size, OLDEST_GLIBC, sizeof OLDEST_GLIBC)
                          ? LINKED_TO_GLIBC
                          : LINKED_TO_OLD_GLIBC;
    unmap_file(loader);
    return linkage;
}

static Linkage linkage_of(MappedFile file) {
    ElfW(Ehdr) header;
    copy_from(file, 0, &header, sizeof header);
    if (!file.bytes || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return LINKED_UNKNOWN;
    if (header.e_ident[EI_CLASS] != OWN_HEADER.e_ident[EI_CLASS] ||
        header.e_machine != OWN_HEADER.e_machine)
        return LINKED_FOR_OTHER_CPU;
    for (size_t i = 0; i < header.e_phnum; i++) {
        ElfW(Phdr) part;
        copy_from(file, header.e_phoff + i * sizeof part, &part, sizeof part);
        if (part.p_type == PT_INTERP) {
            char loader[FIRST_LINE_BYTES] = "";
            copy_from(file, part.p_offset, loader, sizeof loader - 1);
            return linkage_by_loader(loader);
        }
    }
    /* A loader that is run by hand has no loader either, but does preload. */
    return header.e_type == ET_DYN &&
                   memmem(file.bytes, file.size, "\0GLIBC_PRIVATE", sizeof "\0GLIBC_PRIVATE")
               ? LINKED_UNKNOWN
               : LINKED_STATICALLY;
}

static bool is_go(MappedFile file) {
    size_t size = file.size < FIRST_PAGE_BYTES ? file.size : FIRST_PAGE_BYTES;
    return file.bytes && memmem(file.bytes, size, "\4\0\0\0Go\0\0", 8);
}

/* The JDK's commands are tiny, and all call this. */
static bool is_java(MappedFile file) {
    size_t size = file.size < FIRST_PAGE_BYTES ? file.size : FIRST_PAGE_BYTES;
    return file.bytes && memmem(file.bytes, size, "\0JLI_Launch", sizeof "\0JLI_Launch");
}

static Executable follow_scripts(const char *path, int scripts_left) {
    MappedFile file = map_file(path);
    char line[FIRST_LINE_BYTES + 1] = "";
    copy_from(file, 0, line, FIRST_LINE_BYTES);
    Executable executable = {linkage_of(file), is_go(file), .is_java = is_java(file)};
    unmap_file(file);
    if (strncmp(line, "#!", 2) == 0 && scripts_left > 0) {
        char *interpreter = line + 2 + strspn(line + 2, " \t");
        return follow_scripts(strsep(&interpreter, " \t\n"), scripts_left - 1);
    }
    struct stat status;
    executable.is_setuid = stat(path, &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID));
    executable.has_capabilities = getxattr(path, "security.capability", NULL, 0) > 0;
    return executable;
}

Executable executable_at(const char *path) {
    return follow_scripts(path, MOST_SCRIPTS);
}

Executable executable_of(const char *command) {
    char path[PATH_MAX];
    locate_command(command, path, sizeof path);
    return executable_at(path);
}

bool executable_refuses_library(Executable executable) {
    return executable.linkage == LINKED_TO_OLD_GLIBC || executable.linkage == LINKED_FOR_OTHER_CPU;
}

const char *executable_obstacle(Executable executable) {
    if (executable.is_setuid)
        return "is setuid or setgid, so the loader kept smpsim's library out. Run a copy without "
               "that bit, as the user that it needs.";
    if (executable.has_capabilities)
        return "has file capabilities, so the loader kept smpsim's library out. Run a copy without "
               "them.";
    switch (executable.linkage) {
    case LINKED_STATICALLY:
        return "is statically linked, so smpsim's library cannot be loaded into it. Use smpsim "
               "predict --supervise.";
    case LINKED_TO_MUSL:
        return "is built on musl, and smpsim's library needs glibc. Use smpsim predict "
               "--supervise.";
    case LINKED_TO_OLD_GLIBC:
        return "has a C library of its own, and smpsim's library needs glibc 2.35 or later. Use "
               "smpsim predict --supervise.";
    case LINKED_FOR_OTHER_CPU:
        return "is a 32-bit program, or one for another processor, so smpsim's library cannot be "
               "loaded into it. Build it for this one.";
    case LINKED_TO_GLIBC:
    case LINKED_UNKNOWN:
        break;
    }
    return NULL;
}

bool executable_needs_supervisor(Executable executable) {
    return executable.linkage != LINKED_FOR_OTHER_CPU &&
           (executable.is_go || executable.is_java || executable.linkage == LINKED_STATICALLY ||
            executable.linkage == LINKED_TO_MUSL || executable.linkage == LINKED_TO_OLD_GLIBC);
}

static bool names_sanitizer(const char *names, size_t size) {
    static const char starts[][sizeof "__asan_init"] = {"__asan_init", "__tsan_init", "__lsan_init",
                                                        "__msan_init"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (memmem(names, size, starts[i], sizeof *starts))
            return true;
    return false;
}

bool is_built_with_sanitizer(const char *path) {
    MappedFile file = map_file(path);
    ElfW(Ehdr) header;
    copy_from(file, 0, &header, sizeof header);
    bool is_elf = memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
    bool is_found = false;
    for (size_t i = 0; is_elf && !is_found && i < header.e_shnum; i++) {
        ElfW(Shdr) part;
        copy_from(file, header.e_shoff + i * sizeof part, &part, sizeof part);
        is_found = part.sh_type == SHT_STRTAB && part.sh_offset < file.size &&
                   part.sh_size <= file.size - part.sh_offset &&
                   names_sanitizer(file.bytes + part.sh_offset, part.sh_size);
    }
    unmap_file(file);
    return is_found;
}

/* A library has no loader either, but needs other libraries, or has nowhere to start. */
bool is_static_program(const char *bytes, size_t size) {
    MappedFile file = {bytes, size};
    ElfW(Ehdr) header;
    copy_from(file, 0, &header, sizeof header);
    for (size_t i = 0; i < header.e_phnum; i++) {
        ElfW(Phdr) part;
        copy_from(file, header.e_phoff + i * sizeof part, &part, sizeof part);
        if (part.p_type == PT_INTERP)
            return false;
        ElfW(Dyn) first;
        copy_from(file, part.p_offset, &first, sizeof first);
        if (part.p_type == PT_DYNAMIC && first.d_tag == DT_NEEDED)
            return false;
    }
    return header.e_entry != 0;
}
