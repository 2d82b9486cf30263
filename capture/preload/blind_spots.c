#include "capture/preload/blind_spots.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "capture/locate.h"

/* An executable's first page has its program headers, and Go's note of its build. */
typedef union {
    ElfW(Ehdr) header;
    char bytes[4096];
} FirstPage;

static bool has_loader(const FirstPage *page) {
    for (size_t i = 0; i < page->header.e_phnum; i++) {
        ElfW(Phdr) part;
        size_t offset = page->header.e_phoff + i * sizeof part;
        if (offset > sizeof *page - sizeof part)
            return true;
        memcpy(&part, page->bytes + offset, sizeof part);
        if (part.p_type == PT_INTERP)
            return true;
    }
    return false;
}

static const char *obstacle_in_file(const char *command, bool was_loaded) {
    char path[4096];
    locate_command(command, path, sizeof path);
    struct stat status;
    if (!was_loaded && stat(path, &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)))
        return "The program is setuid or setgid, so the loader kept smpsim's library out. Run a "
               "copy "
               "without that bit, as the user that it needs.";
    FirstPage page = {0};
    FILE *file = fopen(path, "rbe");
    bool is_elf =
        file && fread(&page, 1, sizeof page, file) > 0 && memcmp(page.bytes, ELFMAG, SELFMAG) == 0;
    if (file)
        fclose(file);
    if (is_elf && memmem(page.bytes, sizeof page, "\4\0\0\0Go\0\0", 8))
        return "This is a Go program, whose own locks do not go through the C library. Use Go's "
               "mutex profile, and describe its locks in a scenario.";
    if (is_elf && !has_loader(&page))
        return "The program is statically linked, so smpsim's library cannot be loaded into it. "
               "Link it dynamically.";
    return NULL;
}

void warn_of_blind_spots(Warnings *warnings, const char *command, const Shared *shared,
                         bool has_lock_events) {
    const char *obstacle = obstacle_in_file(command, shared->processes > 0);
    if (obstacle)
        warnings_add(warnings, "%s", obstacle);
    else if (shared->processes == 0)
        warnings_add(warnings,
                     "smpsim's library did not start in the program. Check that it is a 64-bit "
                     "glibc program without file capabilities, and that ulimit -v is unlimited.");
    else if (!has_lock_events)
        warnings_add(warnings,
                     "No lock events were seen. Run it with more threads and a real load. Locks "
                     "of its own, or those of OpenMP, Rust, malloc or stdio, are invisible: "
                     "describe such locks in a scenario.");
    if (shared->has_foreign_locks && shared->processes > 1 && shared->mode == WATCH_RECORD)
        warnings_add(warnings,
                     "A mutex is shared between processes other than by fork, and the replay takes "
                     "it for a separate lock in each. Measure its contention with smpsim monitor.");
    bool is_any_table_full = shared->object_count + 1 >= MOST_OBJECTS ||
                             shared->origin_count + 1 >= MOST_ORIGINS ||
                             shared->log_count + 1 >= MOST_LOGS;
    if (shared->lost_events > 0 || is_any_table_full)
        warnings_add(warnings,
                     "Events were lost, because the memory for them or a table of locks or "
                     "threads filled up. Watch a shorter stretch, as with --duration, or raise "
                     "SMPSIM_RECORD_MIB.");
}
