/* Attaching to smpsim, in each process: at its start, and after a fork. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "capture/sources/preload/library/launches.h"
#include "capture/sources/preload/library/places.h"
#include "capture/sources/preload/library/recorder.h"
#include "capture/sources/preload/library/rseq.h"
#include "capture/sources/preload/library/threads.h"
#include "capture/sources/preload/library/tracer.h"
#include "capture/sources/preload/library/unwind.h"
#include "capture/sources/preload/library/words.h"

Shared *shared;
size_t shared_bytes;
OwnProcess process;
PER_THREAD ThisThread this_thread;

/* These are for a forked child to find. */
static uint32_t last_image;
static bool has_tried_to_map;
static atomic_bool is_detached;

static Shared *map_shared(void) {
    const char *path = getenv(SHARED_PATH_VARIABLE);
    int file = path ? (int)RAW_CALL(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0)
        return NULL;
    struct stat status;
    Shared *memory = MAP_FAILED;
    if (fstat(file, &status) == 0 && (size_t)status.st_size >= sizeof(Shared))
        memory = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    RAW_CALL(close, file);
    if (memory == MAP_FAILED)
        return NULL;
    /* Valgrind's own launcher has the library in its environment too. */
    if (memory->layout_size != sizeof(Shared) || (memory->is_deep && !is_under_tracer())) {
        munmap(memory, (size_t)status.st_size);
        return NULL;
    }
    shared_bytes = (size_t)status.st_size;
    madvise(memory, shared_bytes, MADV_DONTDUMP);
    madvise(memory, shared_bytes,
            MADV_RANDOM); /* or a fault maps pages that others are using too */
    return memory;
}

/* If the window closes just now, smpsim may have passed this process over already. */
static void move_to_one_cpu(void) {
    RAW_CALL(sched_setaffinity, 0, sizeof shared->one_cpu, &shared->one_cpu);
    if (!shared->is_confined)
        RAW_CALL(sched_setaffinity, 0, sizeof shared->real_cpus, &shared->real_cpus);
}

static bool is_in_another_pid_namespace(void) {
    struct stat status;
    return stat("/proc/self/ns/pid", &status) != 0 || status.st_ino != shared->pid_namespace;
}

/* `thread` is the number of its first thread, or 0 if nobody saw it start. */
static void begin_image(uint32_t name, uint32_t thread, uint64_t base_ns, uint64_t cpu_ns) {
    process.id = getpid();
    process.is_hidden = is_in_another_pid_namespace();
    process.parent_image = last_image;
    process.image = last_image = shared_claim(&shared->image_count, MOST_IMAGES);
    shared->processes_without_start += !thread && process.image > 1 && is_window_open();
    Lane *lane = process.image ? lane_reserve(thread ? thread : thread_new_number()) : NULL;
    Image *image = &shared->images[process.image];
    image->first_thread = lane ? lane->thread : 0;
    image->name = name;
    image->process = process.id;
    words_forget();
    ticks_begin_process();
    thread_begin(lane, base_ns, cpu_ns);
}

void preload_before_fork(void) {
    this_thread.child = thread_announce_child();
}

static void after_fork_in_parent(void) {
    this_thread.child = 0;
    recorder_forgive_blocking();
}

static void at_exit(int status, void *unused) {
    (void)status, (void)unused;
    threads_before_exit();
}

static void attach_program(uint64_t cpu_ns) {
    has_tried_to_map = true;
    shared = map_shared();
    if (!shared)
        return;
    madvise(&process, sizeof process, MADV_WIPEONFORK);
    if (shared->is_confined)
        move_to_one_cpu();
    pthread_atfork(preload_before_fork, after_fork_in_parent, preload_after_fork);
    on_exit(at_exit, NULL);
    threads_init();
    unwind_init();
    const Launch *launch = launch_arrive();
    this_thread.affinity = launch ? launch->affinity : 0;
    begin_image(module_named(program_invocation_short_name), launch ? launch->thread : 0,
                launch ? launch->cpu_ns : 0, cpu_ns);
    if (this_thread.lane)
        places_init();
    rseq_look_for_users();
}

/* A signal handler has forked in the middle of the library's own code, and the child may return
 * into that. It gets a private copy of what that code uses, and is watched no further. */
static void detach_child(void) {
    Lane *lane = this_thread.lane;
    LogEntry *next = lane->next;
    LogEntry *end = lane->end;
    ThreadClock clock = lane->clock;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;
    shared->lost_events++;
    if (clock.perf_page)
        (void)mmap(clock.perf_page, (size_t)getpagesize(), PROT_READ, flags, -1, 0);
    (void)mmap(shared, shared_bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    lane->next = next;
    lane->end = end;
    lane->clock = clock;
    process.is_attaching = true; /* for good, so that every call passes through */
}

static void attach_child(uint64_t cpu_ns) {
    uint32_t thread = this_thread.child;
    this_thread = (ThisThread){.state = STATE_PASS, .affinity = this_thread.affinity};
    begin_image(shared->images[last_image].name, thread, 0, cpu_ns);
}

void preload_detach_for_good(void) {
    ticks_stop_all();
    is_detached = process.is_attaching = true;
    process.is_attached = false;
    shared->has_sandbox = true;
}

void preload_after_fork(void) {
    if (!shared || is_detached || process.id == getpid())
        return;
    process.is_attached = process.is_attaching = false; /* where the kernel cannot wipe them */
    int error_number = errno;
    if (this_thread.state == STATE_PASS && this_thread.lane)
        detach_child();
    errno = error_number;
    preload_attach();
}

/* For a thread that glibc has started by itself, as it does for a timer. */
static Lane *lane_of_stranger(void) {
    shared->threads_without_start += is_window_open();
    return lane_reserve(thread_new_number());
}

static ThreadState state_with(const Lane *lane) {
    return !lane || !shared || shared->mode == WATCH_PRETEND ? STATE_PASS
           : shared->mode == WATCH_RECORD                    ? STATE_RECORD
                                                             : STATE_MONITOR;
}

/* A sanitizer's runtime calls in before the C library has started, when there is no environment. */
ThreadState preload_attach(void) {
    if (is_detached)
        return STATE_PASS;
    bool is_new_process = !process.is_attached;
    if (is_new_process &&
        ((!environ && !has_tried_to_map) || atomic_exchange(&process.is_attaching, true)))
        return STATE_PASS;
    Busy busy = busy_begin();
    uint64_t cpu_ns = thread_cpu_ns();
    if (!has_tried_to_map)
        attach_program(cpu_ns);
    else if (shared && shared->layout_size == 0) /* a descendant of a detached child */
        this_thread.lane = NULL;
    else if (shared && is_new_process)
        attach_child(cpu_ns);
    else if (shared)
        thread_begin(this_thread.lane ? this_thread.lane : lane_of_stranger(), 0, cpu_ns);
    busy.state = state_with(this_thread.lane);
    process.is_attached = true;
    busy_end(busy);
    if (busy.state == STATE_RECORD && is_new_process && process.image == 1 && !shared->is_deep)
        recorder_measure_own_cost();
    recorder_resume();
    return busy.state;
}

typedef int Main(int count, char **arguments, char **environment);

/* A program that calls nothing else here is attached at this point, before its constructors. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
EXPORTED int __libc_start_main(Main *main, int count, char **arguments, void *init, void *fini,
                               void *loader_fini, void *stack_end) {
    preload_state();
    return REAL(__libc_start_main)(main, count, arguments, init, fini, loader_fini, stack_end);
}

pid_t preload_end_fork(pid_t child) {
    if (child == 0)
        preload_after_fork();
    else
        after_fork_in_parent();
    return child;
}
