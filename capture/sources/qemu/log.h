/* The memory that smpsim shares with its plug-in in QEMU. It is sparse. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "capture/arch/sizes.h"

/* Where Linux puts things on x86-64, with nokaslr and four levels of page tables. */
#define KERNEL_TEXT UINT64_C(0xffffffff80000000)
#define FIXED_MAP UINT64_C(0xffffffffff000000) /* has each CPU's own interrupt controller */
#define DIRECT_MAP UINT64_C(0xffff888000000000)
#define PAGE_STRUCTS UINT64_C(0xffffea0000000000)

#define PLUGIN_VERSION_VARIABLE "SMPSIM_PLUGIN_VERSION"

/* The most that a PC has in one piece. Linux sizes some per-CPU batches by the memory. */
#define GUEST_RAM_BYTES (UINT64_C(3) << 30)

enum {
    MOST_GUEST_CPUS = 64,
    MOST_ROUTINES = 256,
    MOST_SLAB_CACHES = 1024,
    MOST_NAMED_TASKS = 1 << 16,
    MOST_KERNEL_ENTRIES = 24 << 20,
};

/* What a routine of the kernel does. The locks' come first, and end with ROUTINE_RELEASE. */
typedef enum {
    ROUTINE_NONE,
    ROUTINE_ACQUIRE,
    ROUTINE_ACQUIRE_SHARED,
    ROUTINE_TRY,
    ROUTINE_TRY_SHARED,
    ROUTINE_RELEASE,
    ROUTINE_INTERRUPT,  /* these three end at an iret, and the rest at a return */
    ROUTINE_CROSS_CALL, /* an interrupt that runs a function for another CPU */
    ROUTINE_EXCEPTION,
    ROUTINE_SOFT_INTERRUPT,
    ROUTINE_WAKE,
    ROUTINE_START_TASK,
    ROUTINE_SCHEDULE,
    ROUTINE_AWAIT_IO,
    ROUTINE_ASK_HOST, /* for one of its files */
    ROUTINE_FREE,     /* an object, to its slab cache */
    ROUTINE_NEW_TASK, /* the first that a task calls */
} RoutineRole;

typedef enum { SORT_SPIN_LOCK, SORT_RWLOCK, SORT_MUTEX, SORT_RWSEM, SORT_LINE } KernelLockSort;

typedef struct {
    uint64_t address;
    uint8_t role, sort;
} KernelRoutine;

/* Addresses of symbols, and offsets of fields. */
typedef struct {
    uint64_t page_table, cache_of_caches, cpu_offsets, run_queues, switch_code, iret;
    uint32_t page_cache, cache_name, cache_size, cache_link, queue_clock;
    uint32_t task_stack_pointer, task_state, task_name, task_wake_lock;
    bool tails_have_masks; /* see head_page_of */
} KernelLayout;

typedef enum {
    SAW_ENTER,  /* site: its caller */
    SAW_LEAVE,  /* clock, for a wake-up */
    SAW_ATOMIC, /* these three have an address and a site */
    SAW_STORE,
    SAW_LOAD,
    SAW_SWITCH,   /* address: the next task */
    SAW_SLEEP,    /* clock. It comes before a switch from a task that is not runnable */
    SAW_NEW_TASK, /* site: its number among the names */
    SAW_USER,     /* the task has left the kernel, for the first time */
    SAW_COMMIT,
    SAW_PAUSE, /* site. It is spinning */
} KernelSighting;

typedef struct {
    union {
        uint64_t address; /* a physical one in user space, whose site is 0 */
        uint64_t clock;   /* the guest's, in nanoseconds */
    };
    uint32_t steps;         /* on this CPU since its last entry */
    uint32_t site;          /* the low half of a kernel address */
    uint16_t cache, offset; /* the slab cache of the address, or 0; and the place in its object */
    uint8_t type, cpu;
    uint8_t role, sort; /* of the routine that it enters or leaves */
} KernelEntry;

typedef struct {
    char name[40];
    uint32_t size;
    uint32_t link; /* where a free object points to the next */
} SlabCache;

typedef struct {
    /* smpsim fills these in while the guest waits at its first mark. */
    KernelLayout layout;
    KernelRoutine routines[MOST_ROUTINES];
    uint32_t routine_count, cpu_count;

    /* Entry 0 of each table stands for none. */
    uint32_t cache_count, task_count, entry_count;
    bool is_full;
    uint64_t cpu_offsets[MOST_GUEST_CPUS];
    SlabCache caches[MOST_SLAB_CACHES];
    char task_names[MOST_NAMED_TASKS][16];
    KernelEntry entries[MOST_KERNEL_ENTRIES];
} KernelLog;

static inline bool role_is_for_lock(RoutineRole role) {
    return role != ROUTINE_NONE && role <= ROUTINE_RELEASE;
}

static inline bool role_is_interrupt(RoutineRole role) {
    return role == ROUTINE_INTERRUPT || role == ROUTINE_CROSS_CALL;
}

static inline bool is_kernel_address(uint64_t address) {
    return address >> 63;
}
