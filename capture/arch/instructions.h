/* Decodes one instruction into what it takes to run it on a copy of a thread. */
#pragma once

#include <stddef.h>

#include "capture/arch/registers.h"

enum { LONGEST_INSTRUCTION = 15, LARGEST_OPERAND = 64, STAND_IN_BYTES = 32, NO_REGISTER = 0xff };

/* Bits of `reads` and `writes`, after those of the general registers. */
enum { FLAGS_BIT = GENERAL_REGISTERS, FIRST_MASK_BIT = 24, FIRST_VECTOR_BIT = 32 };

/* The vectors that a stand-in is given. It gets no wider ones than it needs, since on some
 * processors the widest slow the clock for a while. natively.c has these numbers too. */
typedef enum { USES_NO_VECTORS, USES_SSE, USES_AVX, USES_NARROW_AVX512, USES_AVX512 } VectorUse;

typedef enum {
    DO_REFUSE,
    DO_NOTHING,
    DO_NATIVELY, /* by its stand-in */
    DO_DIVIDE,   /* likewise, unless that would trap */
    DO_BIT,      /* likewise, but its bit's number may reach beyond its operand */
    DO_TOUCH,    /* only its access, since it is a rare one that changes only vectors */
    DO_ADDRESS,
    DO_BRANCH,
    DO_JUMP,
    DO_CALL,
    DO_RETURN,
    DO_PUSH,
    DO_POP,
    DO_LEAVE,
    DO_CLEAR_UPPER, /* parts of the first vectors */
    DO_COPY_STRING,
    DO_FILL_STRING,
    DO_PAUSE,
    DO_READ_TICKS,
    DO_SYSTEM_CALL,
} Action;

typedef struct {
    uint64_t displacement;
    uint8_t base, index, scale, size; /* the size is 0 if there is no such operand */
    bool is_read, is_written, is_atomic, is_per_thread;
} MemoryOperand;

typedef struct {
    uint64_t pc;
    uint64_t constant;      /* an immediate, or a branch's target */
    uint64_t reads, writes; /* registers, besides those of the address */
    MemoryOperand memory;
    uint8_t action, length;
    uint8_t condition;
    uint8_t operand;        /* the register that its action is about, or NO_REGISTER */
    uint8_t size;           /* of that operand */
    uint8_t stack_stand_in; /* the register that its stand-in has for the stack pointer, or that */
    uint8_t cycles;         /* until its result is ready, without its access */
    uint8_t vector_use;
    bool is_signed, repeats, is_fence;
} Instruction;

/* Why no instruction can be decoded here, and what to do about it; or NULL. */
const char *decoding_obstacle(void);

/* A stand-in is a routine that does what the instruction does to the registers. It cannot branch,
 * trap or call the kernel, and the only memory that it uses is `operand`, which must be near it. */
void instruction_decode(Instruction *instruction, uint64_t pc, const uint8_t *code, size_t size,
                        uint8_t stand_in[STAND_IN_BYTES], const uint8_t *operand);

/* Runs a stand-in on all the registers but the stack pointer. */
void run_natively(Registers *registers, const uint8_t *stand_in, VectorUse use);
