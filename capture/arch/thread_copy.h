/* Runs a stopped thread ahead, on a private copy of its registers and memory. The thread is never
 * changed, and no system call is made. Nothing here allocates, so a signal handler may use it. */
#pragma once

#include <time.h>

#include "capture/arch/copied_memory.h"
#include "capture/arch/instructions.h"
#include "capture/arch/sizes.h"

typedef enum {
    STEP_DONE,
    STEP_READ_CLOCK,
    STEP_PAUSED, /* these three are how threads wait. The copy goes on as if they had ended */
    STEP_YIELDED,
    STEP_SLEPT,
    STEP_STUCK, /* at a system call, a fault, or an instruction that it cannot run */
} StepEnd;

typedef enum { ACCESS_READ, ACCESS_WRITE, ACCESS_ATOMIC } AccessSort;

/* The values are of its first eight bytes. */
typedef struct {
    uint64_t address, before, after;
    uint8_t size; /* 0 if there was no access */
    uint8_t sort;
    bool is_private; /* to the thread's newest frames or its own storage, or for a jump's target */
} Touch;

enum { KNOWN_INSTRUCTIONS = 4096 };

typedef struct {
    Instruction instruction;
    uint32_t checked_in; /* the run in which its bytes were last seen to be the same */
    uint8_t bytes[LONGEST_INSTRUCTION];
} KnownInstruction;

typedef struct ThreadCopy {
    /* The only part that must be executable. */
    _Alignas(SMALLEST_PAGE_BYTES) uint8_t stand_ins[KNOWN_INSTRUCTIONS][STAND_IN_BYTES];
    _Alignas(SMALLEST_PAGE_BYTES) uint8_t operand[LARGEST_OPERAND];

    Registers registers;
    const Instruction *last; /* that it ran, and that one's access */
    Touch touch;
    uint64_t clock_skew_ns; /* added to every clock that it reads */
    /* Optional. If the copy has just come to a routine that reads a clock, this does that for it,
     * and says so. */
    bool (*read_clock)(struct ThreadCopy *copy);
    uint32_t run;
    CopiedMemory memory;
    KnownInstruction known[KNOWN_INSTRUCTIONS];
} ThreadCopy;

typedef struct {
    Registers registers;
    uint32_t undo_count;
} CopyMark;

/* Returns NULL if the system refuses executable memory. */
ThreadCopy *copy_new(void);
void copy_free(ThreadCopy *copy);

void copy_begin(ThreadCopy *copy, const Registers *registers, MemoryReader *read, void *thread);

/* The instruction that it is at, until the next call. */
const Instruction *copy_peek(ThreadCopy *copy);
StepEnd copy_step(ThreadCopy *copy);

/* For `read_clock`. */
uint64_t copy_argument(const ThreadCopy *copy, int place);
/* Ends a routine that stores seconds, and a fraction in that unit; or, with 0, returns seconds. */
bool copy_give_time(ThreadCopy *copy, uint64_t address, clockid_t clock, uint64_t unit_ns);

static inline void copy_mark(const ThreadCopy *copy, CopyMark *mark) {
    mark->registers = copy->registers;
    mark->undo_count = copy->memory.undo_count;
}

static inline void copy_rewind(ThreadCopy *copy, const CopyMark *mark) {
    copy->registers = mark->registers;
    copied_memory_rewind(&copy->memory, mark->undo_count);
}

static inline bool copy_set_word(ThreadCopy *copy, Touch word, uint64_t value) {
    return word.size <= sizeof value &&
           copied_memory_write(&copy->memory, word.address, &value, word.size);
}

static inline bool step_waits(StepEnd end) {
    return end >= STEP_PAUSED && end <= STEP_SLEPT;
}

static inline bool touch_may_be_shared(Touch touch) {
    return touch.size > 0 && !touch.is_private;
}
