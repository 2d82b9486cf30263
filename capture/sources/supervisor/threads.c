#include "capture/sources/supervisor/threads.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/launch/kernel_files.h"

enum { STATUS_BYTES = 1 << 13 };

Tracee *thread_find(const Supervisor *supervisor, pid_t id) {
    if (supervisor->runner && supervisor->runner->id == id &&
        supervisor->runner->state != THREAD_DEAD)
        return supervisor->runner;
    FOR_EACH_TRACED(thread, supervisor)
    if (thread->id == id && thread->state != THREAD_DEAD)
        return thread;
    return NULL;
}

bool thread_exists(pid_t id) {
    return waitid(P_PID, (id_t)id, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

static uint64_t status_field(const char *status, const char *key, int base) {
    const char *line = strstr(status, key);
    return line ? strtoull(line + strlen(key), NULL, base) : 0;
}

static Process *process_of(const Supervisor *supervisor, pid_t thread) {
    char status[STATUS_BYTES];
    read_kernel_file(status, sizeof status, "/proc/%d/status", thread);
    pid_t id = (pid_t)status_field(status, "\nTgid:", 10);
    FOR_EACH_TRACED(other, supervisor)
    if (other->process->id == id && other->state != THREAD_DEAD)
        return other->process;
    Process *process = calloc(1, sizeof *process);
    if (process)
        process->id = id;
    return process;
}

Tracee *thread_add(Supervisor *supervisor, pid_t id) {
    Tracee *thread = malloc(sizeof *thread);
    Process *process = thread ? process_of(supervisor, id) : NULL;
    if (!process) {
        free(thread);
        return NULL;
    }
    static const CallTraits no_call = {.role = CALL_QUIET};
    *thread =
        (Tracee){supervisor,      supervisor->threads,    id, process, THREAD_NEW, .state_file = -1,
                 .time_file = -1, .call.traits = &no_call};
    for (uint32_t cpu = 0; cpu < supervisor->wanted.cpus; cpu++)
        affinity_add(&thread->cpus, cpu);
    thread->serial = supervisor->last_serial++;
    process->threads++;
    return supervisor->threads = thread;
}

void process_begin_image(Supervisor *supervisor, Process *process, const Process *parent) {
    process->image = ++supervisor->last_image;
    process->implant = parent ? parent->implant : 0;
    process->vdso = parent ? parent->vdso : 0;
    process->is_leaving |= parent && parent->is_leaving;
    process->knows_ignored_signals = process->is_go = false;
    process->knows_language = process->knows_runtime = false;
    process->has_new_mappings = true;
    process->mappings.count = process->served.count = 0;
    process->jvm = NULL;
}

static void close_files(Tracee *thread) {
    if (thread->state_file >= 0)
        close(thread->state_file);
    if (thread->time_file >= 0)
        close(thread->time_file);
    thread->state_file = thread->time_file = -1;
}

void thread_change_id(Tracee *thread, pid_t id) {
    close_files(thread);
    thread->id = id;
}

void threads_free_dead(Supervisor *supervisor) {
    for (Tracee **place = &supervisor->threads, *thread; (thread = *place);) {
        if (thread->state != THREAD_DEAD) {
            place = &thread->next;
            continue;
        }
        *place = thread->next;
        close_files(thread);
        if (--thread->process->threads == 0) {
            free(thread->process->mappings.items);
            free(thread->process->served.items);
            free(thread->process);
        }
        free(thread);
    }
}

/* The files stay open for speed, but must leave descriptors over under the usual limit. */
static void read_own_file(const Tracee *thread, int *file, const char *name, char *text,
                          size_t size) {
    enum { MOST_KEPT_OPEN = 700 };
    char path[64];
    int opened = *file;
    if (opened < 0) {
        snprintf(path, sizeof path, "/proc/%d/task/%d/%s", thread->process->id, thread->id, name);
        opened = open(path, O_RDONLY | O_CLOEXEC);
    }
    ssize_t length = pread(opened, text, size - 1, 0);
    text[length > 0 ? length : 0] = '\0';
    if (opened < MOST_KEPT_OPEN)
        *file = opened;
    else
        close(opened);
}

char thread_kernel_state(Tracee *thread) {
    char text[48];
    read_own_file(thread, &thread->state_file, "stat", text, sizeof text);
    const char *start = strchr(text, '(');
    const char *end = strrchr(text, ')');
    if (!start || !end || end < start || strlen(end) < 3)
        return 'X';
    snprintf(thread->name, sizeof thread->name, "%.*s", (int)(end - start - 1), start + 1);
    return end[2];
}

uint64_t thread_take_cpu_ns(Tracee *thread) {
    char text[32];
    read_own_file(thread, &thread->time_file, "schedstat", text, sizeof text);
    uint64_t before = thread->cpu_ns;
    thread->cpu_ns = later_of(strtoull(text, NULL, 10), before);
    return thread->cpu_ns - before;
}

bool thread_read(void *thread, uint64_t address, void *bytes, size_t size) {
    struct iovec theirs = {(void *)address, size}; /* NOLINT(performance-no-int-to-ptr) */
    return process_vm_readv(((Tracee *)thread)->id, &(struct iovec){bytes, size}, 1, &theirs, 1,
                            0) == (ssize_t)size;
}

bool thread_write(const Tracee *thread, uint64_t address, const void *bytes, size_t size) {
    struct iovec theirs = {(void *)address, size}; /* NOLINT(performance-no-int-to-ptr) */
    return process_vm_writev(thread->id, &(struct iovec){(void *)bytes, size}, 1, &theirs, 1, 0) ==
           (ssize_t)size;
}

void thread_read_text(Tracee *thread, uint64_t address, char *text, size_t size) {
    for (size_t done = 0, part; done < size; done += part) {
        part = sooner_of(size - done, SMALLEST_PAGE_BYTES - (address + done) % SMALLEST_PAGE_BYTES);
        if (!thread_read(thread, address + done, text + done, part))
            break;
        if (memchr(text + done, 0, part))
            return;
    }
    *text = '\0';
}

uint64_t thread_ignored_signals(const Tracee *thread) {
    const uint64_t harmless = 1U << (SIGCHLD - 1) | 1U << (SIGURG - 1) | 1U << (SIGWINCH - 1);
    Process *process = thread->process;
    char status[STATUS_BYTES];
    if (!process->knows_ignored_signals &&
        read_kernel_file(status, sizeof status, "/proc/%d/status", thread->id))
        process->ignored_signals = status_field(status, "\nSigIgn:", 16) |
                                   (harmless & ~status_field(status, "\nSigCgt:", 16));
    process->knows_ignored_signals = true;
    return process->ignored_signals;
}

uint64_t thread_blocked_signals(const Tracee *thread) {
    char status[STATUS_BYTES];
    return read_kernel_file(status, sizeof status, "/proc/%d/status", thread->id) &&
                   !strstr(status, "\nState:\tZ")
               ? status_field(status, "\nSigBlk:", 16)
               : UINT64_MAX;
}

void thread_interrupt(Tracee *thread) {
    ptrace(PTRACE_INTERRUPT, thread->id, 0, 0);
}
