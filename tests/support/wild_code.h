/* Runs any bytes ahead as a thread's code, and aborts if that changes the thread's memory. A system
 * call from the copy kills the process. For the seeded test and the fuzzer alike. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "capture/ahead/burst.h"
#include "capture/ahead/deadline.h"
#include "capture/ahead/spins.h"

enum { WILD_BYTES = 1 << 14, WILD_CODE_AT = 1 << 10 };

/* It is real memory, so an instruction that escaped the copy would reach it. */
static uint8_t wild_memory[WILD_BYTES];

static inline bool read_wild_memory(void *thread, uint64_t address, void *bytes, size_t size) {
    (void)thread;
    uint64_t offset = address - (uintptr_t)wild_memory;
    if (offset >= WILD_BYTES || size > WILD_BYTES - offset)
        return false;
    memcpy(bytes, wild_memory + offset, size);
    return true;
}

static inline void forbid_calls_from(const void *start, size_t size) {
    enum { PC = offsetof(struct seccomp_data, instruction_pointer) };
    uint32_t low = (uint32_t)(uintptr_t)start;
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, PC + 4),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)((uintptr_t)start >> 32), 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, PC),
        BPF_STMT(BPF_ALU | BPF_SUB | BPF_K, low),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, (uint32_t)size, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
              &(struct sock_fprog){sizeof steps / sizeof *steps, steps}) != 0)
        abort();
}

/* Most registers point into the memory, so that most instructions can run. */
static inline Registers wild_registers(void) {
    Registers registers = {.flags = 2,
                           .pc = (uintptr_t)wild_memory + WILD_CODE_AT,
                           .thread_base = (uintptr_t)wild_memory};
    for (uint64_t i = 0; i < GENERAL_REGISTERS; i++)
        registers.general[i] = i % 8 == CX ? i : (uintptr_t)wild_memory + WILD_BYTES / 2 + 64 * i;
    return registers;
}

/* Returns the instructions that the burst ran. */
static inline uint32_t run_wild_code(const uint8_t *code, size_t size) {
    static ThreadCopy *copy;
    static Burst burst = {.cycle_ns = 0.3F, .atomic_ns = 6};
    static uint8_t before[WILD_BYTES];
    if (!copy) {
        if (!(copy = copy_new()))
            abort();
        forbid_calls_from(copy->stand_ins, sizeof copy->stand_ins);
    }
    memset(wild_memory, 0, WILD_BYTES);
    memcpy(wild_memory + WILD_CODE_AT, code, size < WILD_BYTES / 4 ? size : WILD_BYTES / 4);
    memcpy(before, wild_memory, WILD_BYTES);
    Registers registers = wild_registers();
    Spin spin;
    copy_begin(copy, &registers, read_wild_memory, NULL);
    find_spin(copy, &spin);
    spins_for_lock(copy, &spin);
    find_ended_spin(copy, &spin);
    find_deadline(copy);
    burst_run(&burst, copy);
    if (memcmp(before, wild_memory, WILD_BYTES) != 0)
        abort();
    return burst.pipeline.run.count;
}
