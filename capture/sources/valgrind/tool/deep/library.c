/* The preloaded library runs under the tracer too, and tells it of threads, pthread calls and
 * channels. Nothing that the library executes is the program's work, and nor is what it calls. */
#include "capture/sources/valgrind/tool/deep/deep.h"

/* The library may be on a stack of its own, which is further away than this. */
enum { FARTHEST_RETURN = 1 << 20, MUTEX_BITS = 1 << 16 };

/* These run the program's own code, or make calls that the tracer follows by itself. */
Bool library_passes_through(const HChar *function) {
    static const HChar *const names[] = {"run_posix_thread", "run_c11_thread", "__libc_start_main",
                                         "(below main)",     "syscall",        "sched_yield"};
    for (SizeT i = 0; i < sizeof names / sizeof *names; i++)
        if (VG_(strncmp)(function, names[i], VG_(strlen)(names[i])) == 0)
            return True;
    return False;
}

void on_library_entry(Addr stack) {
    if (self->library_stack)
        return;
    self->library_clock = running.clock;
    running.return_above = self->library_stack = stack;
    sampling_hide();
}

static void leave_library(void) {
    running.clock = self->library_clock;
    self->library_stack = 0;
    running.return_above = self->allocator_stack ? self->allocator_stack : NEVER;
    sampling_update();
}

void on_return(Addr stack) {
    if (self->library_stack) {
        if (stack - self->library_stack < FARTHEST_RETURN)
            leave_library();
        return;
    }
    if (stack == self->allocator_stack + sizeof(Addr))
        heap_after_return();
    self->allocator_stack = 0;
    running.return_above = NEVER;
}

/* A handler is the program's code, wherever it breaks in. */
void library_before_handler(void) {
    self->interrupted_stack = self->library_stack;
    if (self->library_stack)
        leave_library();
}

void library_after_handler(void) {
    if (self->interrupted_stack)
        on_library_entry(self->interrupted_stack);
    self->interrupted_stack = 0;
}

Bool library_is_paused(void) {
    return self->identity.is_paused && *self->identity.is_paused && self->library_stack;
}

/* What a program has built from a mutex and a condition shows only if every hold is there. */
static UChar goes_with_condition[MUTEX_BITS];

static void on_release(Entry release) {
    self->last_released = release.object;
    self->is_release_logged =
        takes_end_library_hold(release.object, goes_with_condition[release.object % MUTEX_BITS]);
    if (self->is_release_logged)
        log_append(release);
}

/* The release before a wait says whose condition it is, so it is logged after all. */
static void before_wait(void) {
    goes_with_condition[self->last_released % MUTEX_BITS] = True;
    if (self->is_release_logged || !self->last_released)
        return;
    log_event((Entry){.object = self->last_released, self->last_site, .type = EVENT_ACQUIRE});
    log_event((Entry){.object = self->last_released, .type = EVENT_RELEASE});
    self->is_release_logged = True;
}

static void keep_in_step(Entry event) {
    ULong key = (ULong)event.object << 32 | (event.type == EVENT_BARRIER ? event.detail : 0);
    if (event.type == EVENT_WAIT_END)
        sampling_follow(key);
    else if (event.type == EVENT_BROADCAST ||
             (event.type == EVENT_BARRIER && !sampling_follow(key)))
        sampling_lead(key, True);
    else if (event.type == EVENT_SIGNAL)
        sampling_lead(key, False);
}

static void on_event(Entry event) {
    waiting_note_progress();
    if (event.type == EVENT_WAIT_BEGIN)
        before_wait();
    if (event.type == EVENT_ACQUIRE) {
        self->last_site = event.detail;
        takes_add_library_hold(event);
    } else if (event.type == EVENT_RELEASE) {
        on_release(event);
    } else {
        log_event(event);
        keep_in_step(event);
    }
}

Bool library_handle_request(const UWord *words) {
    if (words[0] == REQUEST_IDENTIFY) {
        self->identity = words[1] ? *(const ThreadIdentity *)words[1] : (ThreadIdentity){0};
        sampling_update();
    } else if (words[0] == REQUEST_EVENT) {
        on_event((Entry){clock_now(), .object = (UInt)words[2], .detail = (UInt)words[3],
                         .type = (UChar)words[1], .flags = (UChar)words[4]});
    }
    return words[0] == REQUEST_IDENTIFY || words[0] == REQUEST_EVENT;
}
