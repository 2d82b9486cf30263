/* Branches and the stack are interpreted. Any other instruction is run by the processor, as a
 * stand-in whose operand is a copy. */
#include "capture/arch/thread_copy.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "capture/arch/clocks.h"

/* A longer string takes far less time than its steps here would suggest. */
enum { RED_ZONE_BYTES = 128, NEWEST_FRAMES_BYTES = 512, LONGEST_STRING_BYTES = 512 };

ThreadCopy *copy_new(void) {
    ThreadCopy *copy =
        mmap(NULL, sizeof *copy, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED)
        return NULL;
    if (mprotect(copy->stand_ins, sizeof copy->stand_ins, PROT_READ | PROT_WRITE | PROT_EXEC) == 0)
        return copy;
    copy_free(copy);
    return NULL;
}

void copy_free(ThreadCopy *copy) {
    munmap(copy, sizeof *copy);
}

void copy_begin(ThreadCopy *copy, const Registers *registers, MemoryReader *read, void *thread) {
    copy->registers = *registers;
    copy->clock_skew_ns = 0;
    copy->run++;
    copied_memory_reset(&copy->memory, read, thread);
}

/* Code may have been replaced since the last run, as a compiler at run time does. */
const Instruction *copy_peek(ThreadCopy *copy) {
    uint64_t pc = copy->registers.pc;
    size_t slot = (pc ^ pc >> 12) % KNOWN_INSTRUCTIONS;
    KnownInstruction *known = &copy->known[slot];
    if (known->instruction.pc == pc && known->checked_in == copy->run)
        return &known->instruction;
    uint8_t code[LONGEST_INSTRUCTION] = {0};
    size_t size = sizeof code;
    while (size > 0 && !copied_memory_read(&copy->memory, pc, code, size))
        size = size > PIECE_BYTES - pc % PIECE_BYTES ? PIECE_BYTES - pc % PIECE_BYTES : 0;
    if (known->instruction.pc != pc || known->instruction.length == 0 ||
        memcmp(known->bytes, code, known->instruction.length) != 0)
        instruction_decode(&known->instruction, pc, code, size, copy->stand_ins[slot],
                           copy->operand);
    memcpy(known->bytes, code, sizeof code);
    known->checked_in = copy->run;
    return &known->instruction;
}

static bool push(ThreadCopy *copy, uint64_t value) {
    return copied_memory_write(&copy->memory, copy->registers.general[SP] -= 8, &value, 8);
}

static bool pop(ThreadCopy *copy, uint64_t *value) {
    return copied_memory_read(&copy->memory, (copy->registers.general[SP] += 8) - 8, value, 8);
}

uint64_t copy_argument(const ThreadCopy *copy, int place) {
    return copy->registers.general[place == 0 ? DI : SI];
}

static bool give_result(ThreadCopy *copy, uint64_t result) {
    copy->registers.general[AX] = result;
    return pop(copy, &copy->registers.pc);
}

static uint64_t address_of(const Registers *registers, MemoryOperand operand) {
    return operand.displacement + (operand.is_per_thread ? registers->thread_base : 0) +
           (operand.base == NO_REGISTER ? 0 : registers->general[operand.base]) +
           (operand.index == NO_REGISTER ? 0 : registers->general[operand.index] * operand.scale);
}

static uint64_t first_word(const ThreadCopy *copy) {
    uint64_t word;
    memcpy(&word, copy->operand, sizeof word);
    return word;
}

static bool fetch(ThreadCopy *copy, uint64_t address, uint8_t size, AccessSort sort) {
    memset(copy->operand, 0, sizeof(uint64_t));
    if (!copied_memory_read(&copy->memory, address, copy->operand, size))
        return false;
    uint64_t above_stack = address - (copy->registers.general[SP] - RED_ZONE_BYTES);
    copy->touch = (Touch){address,
                          first_word(copy),
                          first_word(copy),
                          size,
                          (uint8_t)sort,
                          .is_private = above_stack < RED_ZONE_BYTES + NEWEST_FRAMES_BYTES &&
                                        sort != ACCESS_ATOMIC};
    return true;
}

static bool fetch_operand(ThreadCopy *copy, MemoryOperand operand, uint64_t offset) {
    AccessSort sort = operand.is_atomic    ? ACCESS_ATOMIC
                      : operand.is_written ? ACCESS_WRITE
                                           : ACCESS_READ;
    if (!fetch(copy, address_of(&copy->registers, operand) + offset, operand.size, sort))
        return false;
    copy->touch.is_private |= operand.is_per_thread || operand.base == SP;
    return true;
}

static bool store(ThreadCopy *copy) {
    copy->touch.after = first_word(copy);
    return copied_memory_write(&copy->memory, copy->touch.address, copy->operand, copy->touch.size);
}

static void swap(uint64_t *a, uint64_t *b) {
    uint64_t kept = *a;
    *a = *b;
    *b = kept;
}

static void clear_from(uint8_t vector[VECTOR_BYTES], size_t first) {
    memset(vector + first, 0, VECTOR_BYTES - first);
}

static bool run_stand_in(ThreadCopy *copy, const Instruction *instruction) {
    uint64_t *general = copy->registers.general;
    uint8_t spare = instruction->stack_stand_in;
    if (spare != NO_REGISTER)
        swap(&general[SP], &general[spare]);
    run_natively(&copy->registers,
                 copy->stand_ins[(const KnownInstruction *)instruction - copy->known],
                 instruction->vector_use);
    if (instruction->vector_use == USES_AVX || instruction->vector_use == USES_NARROW_AVX512)
        for (uint64_t left = instruction->writes >> FIRST_VECTOR_BIT; left; left &= left - 1)
            clear_from(copy->registers.vectors[__builtin_ctzll(left)], VECTOR_BYTES / 2);
    if (spare != NO_REGISTER)
        swap(&general[SP], &general[spare]);
    return !instruction->memory.is_written || store(copy);
}

static int64_t with_sign(uint64_t value, size_t bytes) {
    return (int64_t)(value << (64 - 8 * bytes)) >> (64 - 8 * bytes);
}

/* A signed one is only run on a dividend that fits one register, as compilers make it. */
static bool may_divide(const Registers *registers, const Instruction *instruction, uint64_t by) {
    size_t size = instruction->size;
    int64_t divisor = with_sign(by, size);
    int64_t high = with_sign(registers->general[DX], size);
    if (!instruction->is_signed)
        return (uint64_t)high < (uint64_t)divisor;
    return divisor != 0 && divisor != -1 && high == with_sign(registers->general[AX], size) >> 63;
}

static bool run_on_bit(ThreadCopy *copy, const Instruction *instruction) {
    uint64_t *number = &copy->registers.general[instruction->operand];
    uint64_t whole = *number;
    uint64_t in_word = whole % (UINT64_C(8) * instruction->size);
    int64_t offset = (with_sign(whole, instruction->size) - (int64_t)in_word) / 8;
    if (!fetch_operand(copy, instruction->memory, (uint64_t)offset))
        return false;
    *number = in_word;
    bool has_run = run_stand_in(copy, instruction);
    *number = whole;
    return has_run;
}

/* One element a step. Only its write counts as an access. */
static bool run_string(ThreadCopy *copy, const Instruction *instruction) {
    uint64_t *general = copy->registers.general;
    uint8_t size = instruction->size;
    if (instruction->repeats && (general[CX] == 0 || general[CX] > LONGEST_STRING_BYTES / size))
        return general[CX] == 0;
    if (!fetch(copy, general[DI], size, ACCESS_WRITE))
        return false;
    if (instruction->action == DO_FILL_STRING)
        memcpy(copy->operand, &general[AX], size);
    else if (!copied_memory_read(&copy->memory, (general[SI] += size) - size, copy->operand, size))
        return false;
    general[DI] += size;
    if (instruction->repeats && --general[CX] > 0)
        copy->registers.pc = instruction->pc;
    return store(copy);
}

static bool holds(uint8_t condition, uint64_t flags) {
    bool carry = flags & 1;
    bool zero = flags >> 6 & 1;
    bool sign = flags >> 7 & 1;
    bool overflow = flags >> 11 & 1;
    bool tests[] = {overflow,
                    carry,
                    zero,
                    carry || zero,
                    sign,
                    flags >> 2 & 1,
                    sign != overflow,
                    zero || sign != overflow};
    return tests[condition / 2] != (condition & 1);
}

static StepEnd pretend_call(Registers *registers) {
    uint64_t number = registers->general[AX];
    uint64_t command = registers->general[SI] & (uint32_t)FUTEX_CMD_MASK;
    bool wakes = number == SYS_futex && (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET);
    bool sleeps = number == SYS_nanosleep || number == SYS_clock_nanosleep ||
                  (number == SYS_futex && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET));
    if (!wakes && !sleeps && number != SYS_sched_yield)
        return STEP_STUCK;
    registers->general[AX] = 0;
    return wakes ? STEP_DONE : sleeps ? STEP_SLEPT : STEP_YIELDED;
}

/* Only the order of a skew matters, so a tick stands for a nanosecond. */
static StepEnd read_ticks(ThreadCopy *copy) {
    uint64_t ticks = clock_ticks() + copy->clock_skew_ns;
    copy->registers.general[AX] = (uint32_t)ticks;
    copy->registers.general[DX] = ticks >> 32;
    return STEP_READ_CLOCK;
}

static StepEnd done_if(bool has_run) {
    return has_run ? STEP_DONE : STEP_STUCK;
}

static StepEnd go_to(ThreadCopy *copy, uint64_t target) {
    copy->touch.is_private = true;
    copy->registers.pc = target;
    return copy->read_clock && copy->read_clock(copy) ? STEP_READ_CLOCK : STEP_DONE;
}

static StepEnd leave_frame(ThreadCopy *copy) {
    copy->registers.general[SP] = copy->registers.general[BP];
    return done_if(pop(copy, &copy->registers.general[BP]));
}

static StepEnd leave_routine(ThreadCopy *copy, uint64_t arguments) {
    bool has_returned = pop(copy, &copy->registers.pc);
    copy->registers.general[SP] += arguments;
    return done_if(has_returned);
}

/* `value` is that of its one operand, for those that have one. */
static StepEnd act(ThreadCopy *copy, const Instruction *instruction, uint64_t value) {
    Registers *registers = &copy->registers;
    switch ((Action)instruction->action) {
    case DO_NOTHING:
    case DO_TOUCH:
        return STEP_DONE;
    case DO_NATIVELY:
        return done_if(run_stand_in(copy, instruction));
    case DO_DIVIDE:
        return done_if(may_divide(registers, instruction, value) &&
                       run_stand_in(copy, instruction));
    case DO_BIT:
        return done_if(run_on_bit(copy, instruction));
    case DO_ADDRESS:
        value = address_of(registers, instruction->memory);
        registers->general[instruction->operand] = instruction->size == 8 ? value : (uint32_t)value;
        return STEP_DONE;
    case DO_BRANCH:
        registers->pc = holds(instruction->condition, registers->flags) ? value : registers->pc;
        return STEP_DONE;
    case DO_JUMP:
        return go_to(copy, value);
    case DO_CALL:
        return push(copy, registers->pc) ? go_to(copy, value) : STEP_STUCK;
    case DO_RETURN:
        return leave_routine(copy, value);
    case DO_PUSH:
        return done_if(push(copy, value));
    case DO_POP:
        return done_if(pop(copy, &registers->general[instruction->operand]));
    case DO_LEAVE:
        return leave_frame(copy);
    case DO_CLEAR_UPPER:
        for (size_t i = 0; i < FIRST_VECTORS; i++)
            clear_from(registers->vectors[i], VECTOR_BYTES / 4);
        return STEP_DONE;
    case DO_COPY_STRING:
    case DO_FILL_STRING:
        return done_if(run_string(copy, instruction));
    case DO_PAUSE:
        return STEP_PAUSED;
    case DO_READ_TICKS:
        return read_ticks(copy);
    case DO_SYSTEM_CALL:
        return pretend_call(registers);
    case DO_REFUSE:
        break;
    }
    return STEP_STUCK;
}

StepEnd copy_step(ThreadCopy *copy) {
    const Instruction *instruction = copy->last = copy_peek(copy);
    copy->touch.size = 0;
    if (instruction->action == DO_REFUSE ||
        (instruction->memory.size && instruction->action != DO_BIT &&
         !fetch_operand(copy, instruction->memory, 0)))
        return STEP_STUCK;
    copy->registers.pc += instruction->length;
    return act(copy, instruction,
               instruction->memory.size              ? first_word(copy)
               : instruction->operand != NO_REGISTER ? copy->registers.general[instruction->operand]
                                                     : instruction->constant);
}

bool copy_give_time(ThreadCopy *copy, uint64_t address, clockid_t clock, uint64_t unit_ns) {
    uint64_t ns = clock_ns(clock) + copy->clock_skew_ns;
    uint64_t parts[2] = {ns / 1000000000, ns % 1000000000 / (unit_ns ? unit_ns : 1)};
    return (!address || copied_memory_write(&copy->memory, address, parts,
                                            unit_ns ? sizeof parts : sizeof *parts)) &&
           give_result(copy, unit_ns ? 0 : parts[0]);
}
