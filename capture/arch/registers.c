#include "capture/arch/registers.h"

#include <string.h>

#ifdef __x86_64__

/* Linux saves the upper halves of the vectors after the old part, and says there whether it has. */
void registers_take_vectors(Registers *registers, const uint8_t *saved, bool is_extended) {
    enum { LOWER = 160, IN_USE = 512, UPPER = 576, HALF = 16, UPPER_BIT = 1 << 2 };
    bool has_upper = is_extended && (saved[IN_USE] & UPPER_BIT);
    for (size_t i = 0; i < VECTOR_REGISTERS; i++) {
        memcpy(registers->vectors[i], saved + LOWER + HALF * i, HALF);
        if (has_upper)
            memcpy(registers->vectors[i] + HALF, saved + UPPER + HALF * i, HALF);
    }
}

void registers_from_context(Registers *registers, const ucontext_t *context) {
    static const uint8_t saved_as[GENERAL_REGISTERS] = {
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    const greg_t *saved = context->uc_mcontext.gregs;
    *registers = (Registers){.flags = (uint64_t)saved[REG_EFL],
                             .pc = (uint64_t)saved[REG_RIP],
                             .thread_base = (uintptr_t)__builtin_thread_pointer()};
    for (size_t i = 0; i < GENERAL_REGISTERS; i++)
        registers->general[i] = (uint64_t)saved[saved_as[i]];
    enum { MAGIC_AT = 464 };
    const uint8_t *vectors = (const uint8_t *)context->uc_mcontext.fpregs;
    registers_take_vectors(registers, vectors, memcmp(vectors + MAGIC_AT, "SXPF", 4) == 0);
}

enum { CALL_BYTES = 2, LOAD_BYTES = 5, LOAD_NUMBER = 0xb8 };

int call_ending(const uint8_t code[CODE_BEFORE_CALL], bool is_sure) {
    int end = CODE_BEFORE_CALL - CALL_BYTES;
    if (memcmp(code + end, "\x0f\x05", CALL_BYTES) != 0)
        return NO_CALL;
    if (memcmp(code + end - 2, "\x31\xc0", 2) == 0)
        return 0;
    for (int at = end - LOAD_BYTES; at >= (is_sure ? end - LOAD_BYTES : 0); at--)
        if (code[at] == LOAD_NUMBER && code[at + 2] < 2 && !code[at + 3] && !code[at + 4])
            return code[at + 1] | code[at + 2] << 8;
    return UNKNOWN_CALL;
}

long context_result(const ucontext_t *context) {
    return context->uc_mcontext.gregs[REG_RAX];
}

void context_repeat_call(ucontext_t *context, int number) {
    context->uc_mcontext.gregs[REG_RAX] = number;
    context->uc_mcontext.gregs[REG_RIP] -= CALL_BYTES;
}

#else /* no thread is sampled */

void registers_from_context(Registers *registers, const ucontext_t *context) {
    (void)context;
    *registers = (Registers){.pc = 0};
}

int call_ending(const uint8_t code[CODE_BEFORE_CALL], bool is_sure) {
    (void)code, (void)is_sure;
    return NO_CALL;
}

long context_result(const ucontext_t *context) {
    (void)context;
    return 0;
}

void context_repeat_call(ucontext_t *context, int number) {
    (void)context, (void)number;
}

#endif
