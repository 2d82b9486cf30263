/* This mode's option, and the lives of its threads and processes. */
#include "capture/sources/valgrind/tool/deep/deep.h"

#include <pub_tool_libcproc.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_options.h>
#include <pub_tool_threadstate.h>

Running running;
GuestThread *self;
UInt living_threads;

static GuestThread **threads;
static const HChar *log_path;

void become_running(ThreadId id) {
    if (self == threads[id])
        return;
    if (self)
        self->saved = running;
    self = threads[id];
    running = self->saved;
}

static void on_start_running(ThreadId id, ULong blocks) {
    (void)blocks;
    become_running(id);
    sampling_update();
}

/* Each thread starts somewhere else in its period, or short threads would all be sampled alike. */
static void begin_thread(GuestThread *thread) {
    UInt number = ++deep->started_threads;
    thread->user = (UShort)(1 + number % 0xffff);
    thread->first_clock = (ULong)number * (ULong)(SAMPLE_PERIOD * 0.618034) % SAMPLE_PERIOD;
    thread->saved.clock = thread->library_clock = thread->last_tick = thread->first_clock;
    thread->logged_clock = thread->first_clock;
}

static void on_create(ThreadId parent, ThreadId child) {
    (void)parent;
    if (!threads[child])
        threads[child] = VG_(malloc)("thread", sizeof(GuestThread));
    if (self == threads[child])
        self = NULL;
    *threads[child] = (GuestThread){.id = child, .saved.return_above = NEVER};
    begin_thread(threads[child]);
    living_threads++;
}

static void on_exit(ThreadId id) {
    become_running(id);
    takes_forget_all();
    living_threads--;
}

static void before_handler(ThreadId id, Int number, Bool has_own_stack) {
    (void)number, (void)has_own_stack;
    become_running(id);
    library_before_handler();
}

static void after_handler(ThreadId id, Int number) {
    (void)number;
    become_running(id);
    library_after_handler();
}

static Bool on_request(ThreadId id, UWord *words, UWord *result) {
    become_running(id);
    *result = 0;
    return library_handle_request(words);
}

static void on_mapping(Addr start, SizeT size, Bool is_readable, Bool is_writable, Bool is_code,
                       ULong debug_info) {
    (void)size, (void)is_writable, (void)is_code, (void)debug_info;
    if (is_readable)
        places_note_mapping(start);
}

/* The child is a new thread, in new memory, but still in the middle of its parent's calls. */
static void after_fork_in_child(ThreadId id) {
    become_running(id);
    *self = (GuestThread){.id = id, .saved = running, .library_stack = self->library_stack};
    begin_thread(self);
    running = self->saved;
    living_threads = 1;
    spaces_begin_process();
}

static Bool read_option(const HChar *argument) {
    return VG_STR_CLO(argument, "--log", log_path);
}

static void ask_for_events(void) {
    VG_(needs_client_requests)(on_request);
    VG_(needs_syscall_wrapper)(before_syscall, after_syscall);
    VG_(track_start_client_code)(on_start_running);
    VG_(track_pre_thread_ll_create)(on_create);
    VG_(track_pre_thread_ll_exit)(on_exit);
    VG_(track_pre_deliver_signal)(before_handler);
    VG_(track_post_deliver_signal)(after_handler);
    VG_(track_new_mem_startup)(on_mapping);
    VG_(track_new_mem_mmap)(on_mapping);
    VG_(atfork)(NULL, NULL, after_fork_in_child);
}

/* A process that has become another user's cannot open the log. It gets one that nobody reads. */
static void start(void) {
    ask_for_events();
    threads = VG_(calloc)("threads", VG_N_THREADS, sizeof(GuestThread *));
    log_open(log_path);
    deep->started_processes++;
    spaces_begin_process();
    sampling_init();
    lines_init();
    caches_init();
    heap_init();
}

const Mode DEEP_MODE = {read_option, start, instrument_deeply, .finish = NULL};
