#include "capture/arch/traced.h"

#include <string.h>

#ifdef __x86_64__

#include <elf.h>
#include <linux/audit.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#define PLACE_OF(name) offsetof(struct user_regs_struct, name)

const uint32_t TRACED_ARCHITECTURE = AUDIT_ARCH_X86_64;

bool traced_registers(pid_t thread, Registers *registers) {
    enum { UP_TO_LAST_VECTOR = 2688 };
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, thread, 0, &r) != 0)
        return false;
    *registers = (Registers){{r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp, r.rsi, r.rdi, r.r8, r.r9,
                              r.r10, r.r11, r.r12, r.r13, r.r14, r.r15},
                             r.eflags,
                             r.rip,
                             .thread_base = r.fs_base};
    uint8_t vectors[UP_TO_LAST_VECTOR] = {0};
    ptrace(PTRACE_GETREGSET, thread, NT_X86_XSTATE, &(struct iovec){vectors, sizeof vectors});
    registers_take_vectors(registers, vectors, true);
    return true;
}

void traced_set_argument(pid_t thread, int place, uint64_t value) {
    static const size_t places[CALL_ARGUMENTS] = {PLACE_OF(rdi), PLACE_OF(rsi), PLACE_OF(rdx),
                                                  PLACE_OF(r10), PLACE_OF(r8),  PLACE_OF(r9)};
    ptrace(PTRACE_POKEUSER, thread, places[place], value);
}

void traced_set_result(pid_t thread, long result) {
    ptrace(PTRACE_POKEUSER, thread, PLACE_OF(rax), result);
}

/* A filter of the program's own may kill it for a call that does not exist. */
void traced_skip_call(pid_t thread) {
    enum { GETPID = 39 };
    ptrace(PTRACE_POKEUSER, thread, PLACE_OF(orig_rax), (long)GETPID);
}

void traced_repeat_call(pid_t thread, long number, uint64_t return_address) {
    traced_set_result(thread, number);
    ptrace(PTRACE_POKEUSER, thread, PLACE_OF(rip), return_address - 2);
}

void traced_save(pid_t thread, SavedRegisters *saved) {
    ptrace(PTRACE_GETREGS, thread, 0, saved);
}

void traced_restore(pid_t thread, const SavedRegisters *saved) {
    ptrace(PTRACE_SETREGS, thread, 0, saved);
}

void traced_prepare_call(pid_t thread, uint64_t instruction, SystemCall call) {
    for (int i = 0; i < CALL_ARGUMENTS; i++)
        traced_set_argument(thread, i, call.arguments[i]);
    traced_set_result(thread, call.number);
    ptrace(PTRACE_POKEUSER, thread, PLACE_OF(rip), instruction);
}

const void *find_call_instruction(const void *code, size_t size) {
    return memmem(code, size, "\x0f\x05", 2);
}

#else

const uint32_t TRACED_ARCHITECTURE = 0;

bool traced_registers(pid_t thread, Registers *registers) {
    (void)thread, (void)registers;
    return false;
}

void traced_set_argument(pid_t thread, int place, uint64_t value) {
    (void)thread, (void)place, (void)value;
}

void traced_set_result(pid_t thread, long result) {
    (void)thread, (void)result;
}

void traced_skip_call(pid_t thread) {
    (void)thread;
}

void traced_repeat_call(pid_t thread, long number, uint64_t return_address) {
    (void)thread, (void)number, (void)return_address;
}

void traced_save(pid_t thread, SavedRegisters *saved) {
    (void)thread, (void)saved;
}

void traced_restore(pid_t thread, const SavedRegisters *saved) {
    (void)thread, (void)saved;
}

void traced_prepare_call(pid_t thread, uint64_t instruction, SystemCall call) {
    (void)thread, (void)instruction, (void)call;
}

const void *find_call_instruction(const void *code, size_t size) {
    (void)code, (void)size;
    return NULL;
}

#endif
