#include "capture/arch/instructions.h"

#ifdef __x86_64__
_Static_assert(offsetof(Registers, flags) == 128 && offsetof(Registers, masks) == 160 &&
                   offsetof(Registers, vectors) == 224,
               "the code below has these offsets");

#define EACH_GENERAL(move)                                                                         \
    ".set place, 0\n"                                                                              \
    ".irp name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15\n"    \
    ".if place != 32 && place != 56\n" move "\n.endif\n"                                           \
    ".set place, place + 8\n"                                                                      \
    ".endr\n"

#define FIRST "0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15"
#define ALL FIRST ", 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31"
#define EACH(numbers, move) ".irp n, " numbers "\n" move "\n.endr\n"
#define VECTOR "224 + 64 * \\n(%rdi)"
#define LOAD(move, place, name) move " " place ", %" name "\\n"
#define STORE(move, place, name) move " %" name "\\n, " place

/* The VectorUse is in edx. */
/* clang-format off */
#define EACH_VECTOR(WAY) \
    "cmp $1, %edx\n jb 5f\n je 1f\n cmp $3, %edx\n jb 2f\n" \
    EACH("0, 1, 2, 3, 4, 5, 6, 7", WAY("kmovq", "160 + 8 * \\n(%rdi)", "k")) \
    "je 3f\n" \
    EACH(ALL, WAY("vmovdqu64", VECTOR, "zmm")) "jmp 5f\n" \
    "3:" EACH(ALL, WAY("vmovdqu64", VECTOR, "ymm")) "jmp 5f\n" \
    "2:" EACH(FIRST, WAY("vmovdqu", VECTOR, "ymm")) "jmp 5f\n" \
    "1:" EACH(FIRST, WAY("movdqu", VECTOR, "xmm")) \
    "5:"
/* clang-format on */

/* Only the six flags of arithmetic go in, so the trap and direction flags stay clear. */
/* clang-format off */
__asm__(".text\n"
        ".hidden run_natively\n"
        ".globl run_natively\n"
        ".type run_natively, @function\n"
        "run_natively:\n"
        ".irp name, rbx, rbp, r12, r13, r14, r15, rdx, rdi, rsi\n push %\\name\n .endr\n"
        EACH_VECTOR(LOAD)
        "mov 128(%rdi), %rax\n and $0x8d5, %eax\n push %rax\n popf\n"
        EACH_GENERAL("mov place(%rdi), %\\name")
        "mov 56(%rdi), %rdi\n"
        "call *(%rsp)\n"
        "mov %rdi, (%rsp)\n mov 8(%rsp), %rdi\n"
        EACH_GENERAL("mov %\\name, place(%rdi)")
        "pushf\n popq 128(%rdi)\n popq 56(%rdi)\n pop %rdi\n pop %rdx\n"
        EACH_VECTOR(STORE)
        "cmp $2, %edx\n jb 4f\n vzeroupper\n"
        "4: .irp name, r15, r14, r13, r12, rbp, rbx\n pop %\\name\n .endr\n"
        "ret\n"
        ".size run_natively, .-run_natively\n");
/* clang-format on */

#else

void run_natively(Registers *registers, const uint8_t *stand_in, VectorUse use) {
    (void)registers, (void)stand_in, (void)use; /* nothing is decoded */
}

#endif
