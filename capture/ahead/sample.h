/* What is kept of one stop of a thread. Addresses are those of its process. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MOST_ACCESSES = 1536, MOST_MAPPINGS = 24, MOST_STACK_WORDS = 128, MOST_HELD_WORDS = 8 };

/* One access of a burst, which is what the thread was about to do. */
typedef struct {
    uint64_t address, pc;
    uint64_t caller; /* the newest return address that may be the program's own, or 0 */
    uint64_t entry;  /* of the routine that was called from there, if that is known */
    float ns;        /* from the start of the burst, if no access misses the cache */
    uint8_t size;
    uint8_t sort;          /* an AccessSort */
    uint8_t takes;         /* the ObjectType of the lock that it takes, plus one; or 0 */
    bool changes : 1;      /* the value that is there */
    bool joins : 1;        /* it adds to that atomically, and was found to keep nobody out */
    uint16_t address_load; /* the newest access that its address came from, counted from 1; or 0 */
} SampledAccess;

typedef enum { MAPS_MODULE, MAPS_SHARED, MAPS_COMPILED_CODE } MappingSort;

typedef struct {
    uint64_t start, end;
    /* What `start` is to the module's symbols, or else to all the processes that share it. */
    uint64_t place;
    uint32_t module, sort;
} Mapping;

/* A word that points into a module or the stack, and so may be needed to find the callers. */
typedef struct {
    uint64_t address, value;
} StackWord;

/* A hidden lock that some thread held. */
typedef struct {
    uint64_t address;
    bool was_waited_for;
    bool is_own;         /* for sure: the sampled thread was seen to take it */
    bool is_by_writer;   /* of a reader-writer lock */
    uint16_t free_units; /* if it is a semaphore that has several, and so was not held; or 0 */
} HeldLock;

/* A stop just after a sample, and the few accesses that the thread was then about to make. */
typedef struct {
    float ns;       /* of work, since the stop before */
    float progress; /* meanwhile, in lengths of the sample's burst; 0 if that is not known */
    uint32_t first_access, access_count;
} LaterLook;

enum { MOST_LOOKS_AGAIN = 6 };

typedef struct {
    uint64_t pc, stack_pointer, frame_pointer;
    uint32_t process;
    float user_ns, kernel_ns; /* that it stands for */
    int32_t call;             /* that the thread had just made, or else NO_CALL or UNKNOWN_CALL */
    uint32_t rivals;          /* the threads that were sampled while it waited for the CPU */
    uint32_t later_beside;    /* in step: how many more samples were taken before its next turn */
    bool has_slept;           /* unseen, so that `rivals` may be too many */
    bool is_spinning;
    bool is_landmark;  /* it only has the stack of a thread that is about to wait */
    bool is_unwound;   /* the values in `stack` are just its return addresses, innermost first */
    bool is_cut_short; /* before the outermost of those */
    float burst_ns;    /* 0 if it has no burst */
    int32_t next_call; /* that the burst came to, or else NO_CALL */
    uint32_t first_access, access_count;
    uint32_t mapping_count, stack_count, held_count, look_count;
    LaterLook looks[MOST_LOOKS_AGAIN];
    HeldLock held[MOST_HELD_WORDS];
    Mapping mappings[MOST_MAPPINGS];
    StackWord stack[MOST_STACK_WORDS];
} ThreadSample;

/* NULL if it has none there. */
static inline const Mapping *mapping_in(const ThreadSample *sample, uint64_t address) {
    for (uint32_t i = 0; i < sample->mapping_count && i < MOST_MAPPINGS; i++)
        if (sample->mappings[i].start <= address && address < sample->mappings[i].end)
            return &sample->mappings[i];
    return NULL;
}
