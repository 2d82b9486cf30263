/* The state of the library in this process and this thread. README.md has the rules for its code.
 */
#pragma once

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/sources/preload/library/real.h"
#include "capture/sources/preload/shared.h"

#define EXPORTED __attribute__((visibility("default")))
#define PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))
#define CALLER __builtin_return_address(0)

/* It cannot be cancelled, and no other library's wrapper does much with it. */
#define RAW_CALL(name, ...) REAL(syscall)(SYS_##name, __VA_ARGS__)

#pragma GCC visibility push(hidden)

extern Shared *shared; /* NULL if smpsim is not watching */
extern size_t shared_bytes;

/* It has a page to itself, which the kernel fills with zeros in a forked child. */
typedef struct {
    _Alignas(LARGEST_PAGE_BYTES) atomic_bool is_attached;
    atomic_bool is_attaching;
    bool is_hidden; /* its ids mean something else to smpsim, as in a container */
    int32_t id;
    uint32_t image, parent_image;
    _Atomic uint32_t era;          /* changes whenever a library is unloaded */
    _Atomic uint32_t thread_count; /* that have begun */
    uint32_t sample_count;
    atomic_bool is_looking_ahead, is_at_words;             /* locks that are only ever tried */
    _Atomic uint32_t borrowed_descriptors, rearrangements; /* see descriptors.h */
} OwnProcess;

extern OwnProcess process;

/* What this thread's calls lead to. Calls that the library makes itself, or that a signal handler
 * makes meanwhile, pass straight through. */
typedef enum { STATE_UNKNOWN, STATE_RECORD, STATE_MONITOR, STATE_PASS } ThreadState;

typedef struct {
    Lane *lane; /* NULL if the thread has none, and then its state is not one that needs it */
    uint8_t state;
    uint8_t timed_holds;
    bool has_fine_tick;
    bool may_block;    /* in a call that it is about to make, so it must not get one */
    uint16_t told_cpu; /* plus one; 0 until it asks */
    int32_t id;
    uint32_t fine_delay_ns;
    uint32_t child;    /* the number for the first thread of the process that it is forking */
    uint32_t affinity; /* that it inherited */
    volatile uint64_t sampling_ns; /* of its CPU time, which the program is not shown */
} ThisThread;

extern PER_THREAD ThisThread this_thread;

/* As the kernel counts it. */
static inline uint64_t thread_cpu_ns(void) {
    struct timespec time = {0};
    REAL(clock_gettime)(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* Attaches the process and the thread, if they are not yet. */
ThreadState preload_attach(void);

/* These bracket a fork that runs no fork handlers. The second passes on what the fork returned. */
void preload_before_fork(void);
pid_t preload_end_fork(pid_t child);

/* For the first call in a child, or an earlier one if the fork was seen. */
void preload_after_fork(void);

/* From now on, every call of this process and its forks passes straight through. */
void preload_detach_for_good(void);

/* To precede a seccomp filter, which might kill the program for any system call of the library's.
 */
void guard_against_seccomp(unsigned long mode, const void *filter);

/* The state, or STATE_UNKNOWN if something is not attached yet. */
HOT_INLINE ThreadState known_state(void) {
    return LIKELY(atomic_load_explicit(&process.is_attached, memory_order_relaxed))
               ? this_thread.state
               : STATE_UNKNOWN;
}

HOT_INLINE ThreadState preload_state(void) {
    ThreadState state = known_state();
    return LIKELY(state != STATE_UNKNOWN) ? state : preload_attach();
}

/* Brackets the library's slower paths. */
typedef struct {
    ThreadState state;
    int error_number;
} Busy;

static inline Busy busy_begin(void) {
    Busy busy = {this_thread.state, errno};
    this_thread.state = STATE_PASS;
    atomic_signal_fence(memory_order_seq_cst);
    return busy;
}

static inline void busy_end(Busy busy) {
    atomic_signal_fence(memory_order_seq_cst);
    errno = busy.error_number;
    this_thread.state = (uint8_t)busy.state;
}

/* Where this process still is the one that attached. A child of vfork has its memory, and is not.
 */
static inline bool is_own_process(void) {
    return process.is_attached && process.id == getpid();
}

#pragma GCC visibility pop
