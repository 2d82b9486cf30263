/* The ways to fork that run no fork handlers. */
#include <sched.h>
#include <stdarg.h>

#include "capture/sources/preload/library/preload.h"

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
EXPORTED pid_t _Fork(void) {
    preload_before_fork();
    return preload_end_fork(REAL(_Fork)());
}

/* A child that shares its parent's memory can be told its number only while the parent waits. */
EXPORTED int clone(int (*routine)(void *), void *stack, int flags, void *argument, ...) {
    va_list list;
    va_start(list, argument);
    void *words[3];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = va_arg(list, void *);
    va_end(list);
    bool is_seen = !(flags & CLONE_VM) || (flags & CLONE_VFORK);
    if (is_seen)
        preload_before_fork();
    int child = REAL(clone)(routine, stack, flags, argument, words[0], words[1], words[2]);
    return is_seen ? preload_end_fork(child) : child;
}

#if defined __x86_64__ || defined __aarch64__
/* The child of a vfork returns through its parent's frames, so the wrapper must leave none. */
__attribute__((used)) static void *before_vfork(void) {
    preload_before_fork();
    return (void *)REAL(vfork); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
}

__asm__(".text\n"
        ".balign 16\n"
        ".globl vfork\n"
        ".type vfork, %function\n"
        "vfork:\n"
        ".cfi_startproc\n"
#ifdef __x86_64__
        "endbr64\n"
        "push %rax\n"
        ".cfi_adjust_cfa_offset 8\n"
        "call before_vfork\n"
        "pop %rcx\n"
        ".cfi_adjust_cfa_offset -8\n"
        "jmp *%rax\n"
#else
        "hint 34\n" /* bti c */
        "stp x29, x30, [sp, -16]!\n"
        ".cfi_adjust_cfa_offset 16\n"
        ".cfi_rel_offset x30, 8\n"
        "bl before_vfork\n"
        "ldp x29, x30, [sp], 16\n"
        ".cfi_adjust_cfa_offset -16\n"
        ".cfi_restore x30\n"
        "mov x16, x0\n"
        "br x16\n"
#endif
        ".cfi_endproc\n"
        ".size vfork, .-vfork\n");
#endif
