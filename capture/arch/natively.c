#include "capture/arch/instructions.h"

#ifdef __x86_64__
_Static_assert(offsetof(Registers, flags) == 128 && offsetof(Registers, vectors) == 160,
               "the code below has these offsets");

#define EACH_GENERAL(move)                                                                         \
    ".set place, 0\n"                                                                              \
    ".irp name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15\n"    \
    ".if place != 32 && place != 56\n" move "\n.endif\n"                                           \
    ".set place, place + 8\n"                                                                      \
    ".endr\n"

#define EACH_VECTOR(move)                                                                          \
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n" move "\n.endr\n"

/* Only the six flags of arithmetic go in, so the trap and direction flags stay clear. */
void swap_and_call(Registers *registers, const uint8_t *routine, int vector_bytes);
/* clang-format off */
__asm__(".text\n"
        ".hidden swap_and_call\n"
        ".globl swap_and_call\n"
        ".type swap_and_call, @function\n"
        "swap_and_call:\n"
        ".irp name, rbx, rbp, r12, r13, r14, r15, rdx, rdi, rsi\n push %\\name\n .endr\n"
        "cmp $16, %edx\n jb 2f\n je 1f\n"
        EACH_VECTOR("vmovdqu 160 + 32 * \\n(%rdi), %ymm\\n")
        "jmp 2f\n"
        "1:" EACH_VECTOR("movdqu 160 + 32 * \\n(%rdi), %xmm\\n")
        "2: mov 128(%rdi), %rax\n and $0x8d5, %eax\n push %rax\n popf\n"
        EACH_GENERAL("mov place(%rdi), %\\name")
        "mov 56(%rdi), %rdi\n"
        "call *(%rsp)\n"
        "mov %rdi, (%rsp)\n mov 8(%rsp), %rdi\n"
        EACH_GENERAL("mov %\\name, place(%rdi)")
        "pushf\n popq 128(%rdi)\n popq 56(%rdi)\n pop %rdi\n pop %rdx\n"
        "cmp $16, %edx\n jb 4f\n je 3f\n"
        EACH_VECTOR("vmovdqu %ymm\\n, 160 + 32 * \\n(%rdi)")
        "vzeroupper\n jmp 4f\n"
        "3:" EACH_VECTOR("movdqu %xmm\\n, 160 + 32 * \\n(%rdi)")
        "4: .irp name, r15, r14, r13, r12, rbp, rbx\n pop %\\name\n .endr\n"
        "ret\n"
        ".size swap_and_call, .-swap_and_call\n");
/* clang-format on */

void run_natively(Registers *registers, const uint8_t *stand_in, bool has_vectors) {
    swap_and_call(registers, stand_in, !has_vectors ? 0 : __builtin_cpu_supports("avx") ? 32 : 16);
}

#else

void run_natively(Registers *registers, const uint8_t *stand_in, bool has_vectors) {
    (void)registers, (void)stand_in, (void)has_vectors; /* nothing is decoded */
}

#endif
