/* The library that runs inside the user's program. It must never change what that does: it prints
 * nothing, keeps errno, uses neither malloc nor a descriptor of its own, and when it cannot cope it
 * counts what it lost and carries on. Unlike the simulator it has to use globals. */
#pragma once

#include <errno.h>

#include "base/compiler.h"
#include "capture/preload/shared.h"

#define EXPORTED __attribute__((visibility("default")))
#define PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))
#define CALLER __builtin_return_address(0)

#pragma GCC visibility push(hidden)

extern Shared *shared;
extern bool is_next_to_glibc; /* no other library, such as a sanitizer, stands in for its locks */

/* What this thread's calls lead to. Calls that the library makes itself, or that a signal handler
 * makes meanwhile, pass straight through. */
typedef enum { STATE_UNKNOWN, STATE_RECORD, STATE_MONITOR, STATE_PASS } ThreadState;
extern PER_THREAD ThreadState thread_state;
extern PER_THREAD int thread_id;

ThreadState preload_meet_thread(void);

HOT_INLINE ThreadState preload_state(void) {
    return LIKELY(thread_state != STATE_UNKNOWN) ? thread_state : preload_meet_thread();
}

/* Brackets the library's slower paths. */
typedef struct {
    ThreadState state;
    int error_number;
} Busy;

static inline Busy busy_begin(void) {
    Busy busy = {thread_state, errno};
    thread_state = STATE_PASS;
    atomic_signal_fence(memory_order_seq_cst);
    return busy;
}

static inline void busy_end(Busy busy) {
    atomic_signal_fence(memory_order_seq_cst);
    errno = busy.error_number;
    thread_state = busy.state;
}

void *preload_find_real(const char *name);

/* The C library's own function of that name. */
#define REAL(name)                                                                                 \
    (__extension__({                                                                               \
        static void *_Atomic found;                                                                \
        void *real = atomic_load_explicit(&found, memory_order_relaxed);                           \
        if (UNLIKELY(!real))                                                                       \
            atomic_store_explicit(&found, real = preload_find_real(#name), memory_order_relaxed);  \
        (__typeof__(name) *)real;                                                                  \
    }))

#pragma GCC visibility pop
