#include "capture/preload/blind_spots.h"

#include <ctype.h>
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
               "copy without that bit, as the user that it needs.";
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

/* The monitor reports what it did see. A prediction from a recording with a gap is worth nothing.
 */
static void warn_of_gap(Warnings *warnings, const Shared *shared, const char *text) {
    if (shared->mode == WATCH_RECORD)
        warnings_add_doubt(warnings, "%c%s", tolower(text[0]), text + 1);
    else
        warnings_add(warnings, "%s", text);
}

static void warn_of_unseen_children(Warnings *warnings, const Shared *shared) {
    const Launch *first = NULL;
    uint32_t count = 0;
    for (const Launch *launch = &shared->launches[1];
         launch <= &shared->launches[shared->launch_count]; launch++)
        if (launch->state == LAUNCH_PENDING && launch->is_in_window && count++ == 0)
            first = launch;
    if (first)
        warnings_add(warnings,
                     "%u child process%s went unrecorded, starting with \"%s\". smpsim's library "
                     "cannot follow into a program that is static or setuid, runs as another user, "
                     "has lost LD_PRELOAD or " SHARED_PATH_VARIABLE
                     " from its environment, as under env -i or sudo, or is held back by ulimit -n "
                     "or -v. Run that program under smpsim directly.",
                     count, count == 1 ? "" : "es", first->name);
}

void warn_of_blind_spots(Warnings *warnings, const char *command, const Shared *shared,
                         bool has_lock_events) {
    if (shared->has_sandbox)
        warn_of_gap(warnings, shared,
                    "A process set a seccomp filter, which could have killed it for smpsim's own "
                    "system calls, so its locks were not watched from then on. Turn the program's "
                    "sandbox off for this run.");
    const char *obstacle = obstacle_in_file(command, shared->image_count > 0);
    if (obstacle)
        warn_of_gap(warnings, shared, obstacle);
    else if (shared->image_count == 0)
        warn_of_gap(
            warnings, shared,
            "smpsim's library did not start in the program. Check that it is a 64-bit "
            "glibc program without file capabilities, and that ulimit -n leaves it a descriptor.");
    else if (!has_lock_events && (shared->mode != WATCH_RECORD || shared->thread_count < 2))
        warnings_add(warnings,
                     "No lock events were seen. Run it with more threads and a real load. Locks "
                     "of its own, or those of OpenMP, Rust, malloc or stdio, are invisible: "
                     "predict --deep finds those.");
    warn_of_unseen_children(warnings, shared);
    if (shared->threads_without_start > 0 && shared->mode == WATCH_RECORD)
        warnings_add_doubt(warnings,
                           "%u of the threads were started inside the C library, as those of "
                           "timers and asynchronous I/O are, and a replay starts them all at once; "
                           "run smpsim predict --check to measure it on the CPUs that you have.",
                           shared->threads_without_start);
    if (shared->file_with_real_cpus)
        warnings_add(warnings,
                     "The program read %s, which shows this machine's CPUs and not the %u of "
                     "--as-cpus. Check that it started the threads that you expect, and if not, "
                     "ask for them with its own options.",
                     shared->modules[shared->file_with_real_cpus].path, shared->told_cpus);
    if (shared->has_merged_lives)
        warn_of_gap(
            warnings, shared,
            "The program made millions of locks, so later ones that had one address are replayed "
            "as one lock, and may seem contended. Record a shorter stretch, with --duration.");
    bool is_any_table_full = shared->object_count + 1 >= MOST_OBJECTS ||
                             shared->origin_count + 1 >= MOST_ORIGINS ||
                             shared->image_count + 1 >= MOST_IMAGES;
    if (shared->lost_events > 0 || is_any_table_full)
        warn_of_gap(warnings, shared,
                    "Events were lost, because the memory for them or a table of locks or "
                    "threads filled up. Watch a shorter stretch, as with --duration, or raise "
                    "SMPSIM_RECORD_MIB.");
}
