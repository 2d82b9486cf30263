/* What a sampled thread was executing, from the machine code around it and its registers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In the order of Linux's perf_regs.h for x86-64, with the segment registers left out. */
enum { REGISTER_DI = 5, REGISTER_IP = 8, REGISTER_COUNT = 17, NO_REGISTER = REGISTER_COUNT };

enum { CODE_BEFORE = 64, CODE_AFTER = 16 };

typedef enum { INSTRUCTION_PLAIN, INSTRUCTION_ATOMIC, INSTRUCTION_PAUSE } InstructionSort;

typedef struct {
    InstructionSort sort;
    uint8_t base, index, scale; /* of an atomic's operand */
    uint64_t displacement;
} Instruction;

/* False if smpsim was built without a decoder, or for another processor. */
extern const bool CAN_DECODE_INSTRUCTIONS;

#ifdef __x86_64__
#define WHY_NO_DECODER                                                                             \
    "smpsim was built without Zydis. On Debian, install libzydis-dev and build it again"
#else
#define WHY_NO_DECODER "smpsim can only read x86-64's instructions. Record it on such a machine"
#endif

/* An interrupt waits for a slow instruction to end, so this looks at the one before the address as
 * well as the one at it. `code` begins CODE_BEFORE bytes earlier. */
Instruction instruction_near(const uint8_t code[CODE_BEFORE + CODE_AFTER], uint64_t address);

static inline uint64_t operand_address(Instruction atomic, const uint64_t *registers) {
    return (atomic.base == NO_REGISTER ? 0 : registers[atomic.base]) +
           (atomic.index == NO_REGISTER ? 0 : registers[atomic.index] * atomic.scale) +
           atomic.displacement;
}
