#include "capture/arch/registers.h"

#include <string.h>

#ifdef __x86_64__

#include <cpuid.h>

/* The extensions, as the processor numbers them. */
enum { SECOND_QUARTERS = 2, MASKS = 5, UPPER_HALVES, LATER_VECTORS };

/* NULL if it is all zeros. Makers differ in where they put each, and asking is slow. */
static const uint8_t *extension_in(const uint8_t *saved, unsigned number) {
    enum { IN_USE = 512, LAYOUT_LEAF = 13 };
    static _Atomic unsigned offsets[LATER_VECTORS + 1];
    if (!(saved[IN_USE] >> number & 1))
        return NULL;
    unsigned answer[4] = {0};
    if (!offsets[number] &&
        __get_cpuid_count(LAYOUT_LEAF, number, &answer[0], &answer[1], &answer[2], &answer[3]))
        offsets[number] = answer[1];
    return saved + offsets[number];
}

static void take_parts(Registers *registers, size_t at, const uint8_t *parts, size_t bytes) {
    for (size_t i = 0; parts && i < FIRST_VECTORS; i++)
        memcpy(registers->vectors[i] + at, parts + bytes * i, bytes);
}

void registers_take_vectors(Registers *registers, const uint8_t *saved, bool is_extended) {
    enum { FIRST_QUARTERS_AT = 160, QUARTER = VECTOR_BYTES / 4, HALF = VECTOR_BYTES / 2 };
    take_parts(registers, 0, saved + FIRST_QUARTERS_AT, QUARTER);
    if (!is_extended)
        return;
    take_parts(registers, QUARTER, extension_in(saved, SECOND_QUARTERS), QUARTER);
    take_parts(registers, HALF, extension_in(saved, UPPER_HALVES), HALF);
    const uint8_t *masks = extension_in(saved, MASKS);
    const uint8_t *later = extension_in(saved, LATER_VECTORS);
    if (masks)
        memcpy(registers->masks, masks, sizeof registers->masks);
    if (later)
        memcpy(registers->vectors + FIRST_VECTORS, later, sizeof registers->vectors / 2);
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
