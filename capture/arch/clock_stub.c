#include "capture/arch/clock_stub.h"

#ifdef __x86_64__

/* The lag is read after the time, so a thread that is stopped in between gets too little, and the
 * last reading makes up for that. */
__asm__(".pushsection .rodata\n"
        ".globl CLOCK_STUB\n"
        "CLOCK_STUB:\n"
        "0: endbr64\n"
        "   cmp $1, %edi; je 1f\n" /* CLOCK_MONOTONIC */
        "   cmp $6, %edi; je 1f\n" /* its coarse form */
        "   jmp *0b + 4088(%rip)\n"
        "1: push %rsi; sub $16, %rsp\n"
        "   mov $1, %edi; mov %rsp, %rsi\n"
        "   call *0b + 4088(%rip)\n"
        "   pop %rcx; pop %rdx; pop %rsi\n"
        "   test %eax, %eax; jnz 3f\n"
        "   imul $1000000000, %rcx; add %rdx, %rcx\n"
        "   sub 0b + 4096(%rip), %rcx\n"
        "   mov 0b + 4104(%rip), %rax\n"
        "2: mov 0b + 4112(%rip), %rdi; add %rax, %rdi\n"
        "   cmp %rcx, %rdi; cmovl %rcx, %rdi\n"
        "   lock cmpxchg %rdi, 0b + 4104(%rip); jne 2b\n"
        "   mov %rdi, %rax; xor %edx, %edx; mov $1000000000, %ecx; div %rcx\n"
        "   mov %rax, (%rsi); mov %rdx, 8(%rsi); xor %eax, %eax\n"
        "3: ret\n"
        ".org 0b + 192\n"
        "   endbr64\n"
        "   mov 0b + 4120(%rip), %eax\n"
        "   test %rdi, %rdi; jz 4f; mov %eax, (%rdi)\n"
        "4: test %rsi, %rsi; jz 5f; movl $0, (%rsi)\n"
        "5: xor %eax, %eax; ret\n"
        ".org 0b + 256\n"
        ".popsection\n");

#else

const uint8_t CLOCK_STUB[CLOCK_STUB_BYTES] = {0};

#endif
