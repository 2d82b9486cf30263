#include "capture/sources/preload/blind_spots.h"

#include <ctype.h>

#include "base/text.h"
#include "capture/arch/instructions.h"
#include "capture/launch/executable.h"

/* The monitor reports what it did see. A prediction from a recording with a gap is worth nothing.
 */
PRINTF_LIKE(3)
static void warn_of_gap(Warnings *warnings, const Shared *shared, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_format_list(&warnings->arena, format, arguments);
    va_end(arguments);
    if (!text)
        warnings->has_failed = true;
    else if (shared->mode == WATCH_RECORD)
        warnings_add_doubt(warnings, "%c%s", tolower(text[0]), text + 1);
    else
        warnings_add(warnings, "%s", text);
}

/* Returns whether there is any reason to. */
static bool warn_of_unseen_command(Warnings *warnings, const char *command, const Shared *shared) {
    Executable executable = executable_of(command);
    bool was_loaded = shared->image_count > 0;
    executable.is_setuid &= !was_loaded; /* it may have had those rights already */
    executable.has_capabilities &= !was_loaded;
    const char *obstacle = executable_obstacle(executable);
    if (executable.is_go)
        warn_of_gap(warnings, shared,
                    "This is a Go program, whose own locks do not go through the C library. Use "
                    "smpsim predict --supervise.");
    else if (obstacle)
        warn_of_gap(warnings, shared, "The program %s", obstacle);
    else if (!was_loaded)
        warn_of_gap(warnings, shared,
                    "smpsim's library did not start in the program. Check that it starts by "
                    "itself, and that ulimit -n leaves it a descriptor.");
    return executable.is_go || obstacle || !was_loaded;
}

static void warn_of_unseen_children(Warnings *warnings, const Shared *shared) {
    const Launch *first = NULL;
    uint32_t count = 0;
    for (const Launch *launch = &shared->launches[1];
         launch <= &shared->launches[shared->launch_count]; launch++)
        if (launch->state == LAUNCH_PENDING && launch->is_in_window && count++ == 0)
            first = launch;
    if (!first)
        return;
    const char *path = first->program ? shared->modules[first->program].path : "?";
    const char *obstacle = executable_obstacle(executable_of(path));
    warnings_add(warnings, "%u child process%s went unrecorded, starting with \"%s\". It %s", count,
                 count == 1 ? "" : "es", file_name_of(path),
                 obstacle ? obstacle
                          : "may run as another user, have lost LD_PRELOAD or " SHARED_PATH_VARIABLE
                            " from its environment, as under env -i or sudo, or be held back by "
                            "ulimit -n or -v. Run that program under smpsim directly, and set any "
                            "LD_PRELOAD of your own in front of smpsim.");
}

/* The library may get into a Go or a Java program, but sees none of its locks. One that it does not
 * get into at all matters only if it works, and then shows as missing time. */
static void warn_of_runtimes(Warnings *warnings, const Shared *shared) {
    uint32_t last = 0;
    for (const Launch *launch = &shared->launches[1];
         launch <= &shared->launches[shared->launch_count]; launch++) {
        if (launch->state != LAUNCH_ARRIVED || !launch->program || launch->program == last)
            continue;
        const char *path = shared->modules[last = launch->program].path;
        Executable executable = executable_of(path);
        if (executable.is_go || executable.is_java) {
            warnings_add_doubt(warnings,
                               "it started %s, a %s program, whose locks and waits only the "
                               "supervisor sees; run it again with --supervise.",
                               file_name_of(path), executable.is_go ? "Go" : "Java");
            return;
        }
    }
}

static void warn_of_real_cpus(Warnings *warnings, const Shared *shared) {
    if (shared->file_with_real_cpus)
        warnings_add_doubt(warnings,
                           "the program read %s, which showed this machine's CPUs and not the %u "
                           "that it was told of, since smpsim could not make files to stand in; "
                           "set TMPDIR to a folder with room and a short path.",
                           shared->modules[shared->file_with_real_cpus].path, shared->told_cpus);
    if (shared->rseq_user && shared->thread_count > 1)
        warnings_add_doubt(warnings,
                           "%s learns its CPU from rseq, which cannot be pretended, so its threads "
                           "may all have used one CPU's data and locks; record it with "
                           "GLIBC_TUNABLES=glibc.pthread.rseq=0, if it can do without rseq.",
                           shared->modules[shared->rseq_user].path);
}

static const char *reason_for(SamplingObstacle obstacle) {
    switch (obstacle) {
    case OBSTACLE_CHECKER:
        return "it runs under a sanitizer or valgrind. Record a plain build of it";
    case OBSTACLE_NO_DECODER:
        return decoding_obstacle() ? decoding_obstacle()
                                   : "it has another Zydis than smpsim was built with. Use --deep";
    case OBSTACLE_OLD_KERNEL:
        return "Linux before 5.10 would cut the program's calls short for that. Use --deep";
    case OBSTACLE_REFUSED:
        return "the system refuses process_vm_readv, or executable memory. Use --deep";
    case OBSTACLE_NONE:
        break;
    }
    return NULL;
}

void warn_of_blind_spots(Warnings *warnings, const char *command, const Shared *shared,
                         bool has_lock_events) {
    if (shared->has_sandbox)
        warn_of_gap(warnings, shared,
                    "A process set a seccomp filter, which could have killed it for smpsim's own "
                    "system calls, so its locks were not watched from then on. Turn the program's "
                    "sandbox off for this run.");
    bool seems_idle = !warn_of_unseen_command(warnings, command, shared) && !has_lock_events;
    if (seems_idle && shared->mode != WATCH_RECORD)
        warnings_add(warnings,
                     "No lock events were seen. Run it with more threads and a real load. Locks "
                     "of its own, or those of Rust, malloc or stdio, are invisible to the monitor: "
                     "smpsim predict finds those.");
    else if (seems_idle && shared->thread_count < 2)
        warnings_add(
            warnings,
            "It ran one thread. If it can run more, give it the option for that, and a real load.");
    warn_of_unseen_children(warnings, shared);
    if (shared->mode == WATCH_RECORD && !shared->is_deep)
        warn_of_runtimes(warnings, shared);
    if (shared->mode == WATCH_RECORD)
        warn_of_real_cpus(warnings, shared);
    if (reason_for(shared->sampling_obstacle) &&
        (shared->thread_count > 1 || shared->commits > 0)) {
        warnings_add_doubt(
            warnings, "it could not look for shared lines, hidden locks and spinning, since %s.",
            reason_for(shared->sampling_obstacle));
    }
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
