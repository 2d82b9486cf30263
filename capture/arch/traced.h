/* The registers of another process's thread, which ptrace has stopped. Nothing here fails if the
 * thread has been killed meanwhile: its tracer hears of that soon enough. */
#pragma once

#include <sys/types.h>

#include "capture/arch/registers.h"

enum { CALL_ARGUMENTS = 6 };

typedef struct {
    long number;
    uint64_t arguments[CALL_ARGUMENTS];
} SystemCall;

/* The kernel's own name for this processor's calls; 0 if none of this works on it. */
extern const uint32_t TRACED_ARCHITECTURE;

bool traced_registers(pid_t thread, Registers *registers);

/* These four are for a thread that is entering or leaving a system call. */
void traced_set_argument(pid_t thread, int place, uint64_t value);
void traced_set_result(pid_t thread, long result);
void traced_skip_call(pid_t thread);
void traced_repeat_call(pid_t thread, long number, uint64_t return_address);

typedef struct {
    uint64_t words[32];
} SavedRegisters;

void traced_save(pid_t thread, SavedRegisters *saved);
void traced_restore(pid_t thread, const SavedRegisters *saved);

/* Points a thread at the instruction for a system call, which is at that address. */
void traced_prepare_call(pid_t thread, uint64_t instruction, SystemCall call);

/* Such an instruction in that code, or NULL. */
const void *find_call_instruction(const void *code, size_t size);
