/* A stopped thread's registers. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* The general ones are numbered as x86-64's instructions number them. */
enum {
    AX,
    CX,
    DX,
    BX,
    SP,
    BP,
    SI,
    DI,
    R14 = 14,
    R15,
    GENERAL_REGISTERS = 16,
};

/* Only AVX-512 has masks, and more vectors than the first sixteen. */
enum { FIRST_VECTORS = 16, VECTOR_REGISTERS = 32, VECTOR_BYTES = 64, MASK_REGISTERS = 8 };

/* As the tables for unwinding number them. */
enum { DWARF_FRAME_POINTER = 6, DWARF_STACK_POINTER = 7 };

/* natively.c has these offsets too. */
typedef struct {
    uint64_t general[GENERAL_REGISTERS];
    uint64_t flags, pc, thread_base, unused;
    uint64_t masks[MASK_REGISTERS];
    uint8_t vectors[VECTOR_REGISTERS][VECTOR_BYTES];
} Registers;

/* In the handler of a signal that stopped this thread. */
void registers_from_context(Registers *registers, const ucontext_t *context);

/* From the processor's own form of them, which may be followed by its extensions. */
void registers_take_vectors(Registers *registers, const uint8_t *saved, bool is_extended);

enum { NO_CALL = -1, UNKNOWN_CALL = -2, CODE_BEFORE_CALL = 48 };

/* The number of the system call that ends this code, if it shows. With `is_sure`, only if it is
 * loaded just before the call. */
int call_ending(const uint8_t code[CODE_BEFORE_CALL], bool is_sure);

/* What the call that the thread has just left returned. */
long context_result(const ucontext_t *context);

/* Has the thread make that call again. */
void context_repeat_call(ucontext_t *context, int number);
