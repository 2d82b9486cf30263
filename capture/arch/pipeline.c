#include "capture/arch/pipeline.h"

#include <string.h>

#include "base/random.h"

/* In cycles. */
static const float START = 0.25F, TAKEN_BRANCH = 0.5F, CALL_OR_RETURN = 1.5F, LOAD = 4,
                   MISPREDICTION = 14, CLOCK_READING = 60;

void pipeline_begin(Pipeline *pipeline, float atomic_cycles) {
    memset(&pipeline->run, 0, sizeof pipeline->run);
    pipeline->atomic_cycles = atomic_cycles;
}

static float later(float a, float b) {
    return a > b ? a : b;
}

/* It goes by the branch's last eight outcomes, and knows nothing of those that it has not seen. */
static bool is_mispredicted(Pipeline *pipeline, uint64_t pc, bool is_taken) {
    enum { UNSEEN, SELDOM, MOSTLY_NOT, MOSTLY, OFTEN };
    uint8_t *history = &pipeline->histories[pc % PREDICTORS];
    uint8_t *counter =
        &pipeline->counters[scramble(pc << 8 | *history) % sizeof pipeline->counters];
    bool is_wrong = *counter != UNSEEN && (*counter >= MOSTLY) != is_taken;
    if (*counter == UNSEEN)
        *counter = is_taken ? MOSTLY : MOSTLY_NOT;
    else if (*counter != (is_taken ? OFTEN : SELDOM))
        *counter = (uint8_t)(*counter + (is_taken ? 1 : -1));
    *history = (uint8_t)(*history << 1 | is_taken);
    return is_wrong;
}

static float when_loaded(const Pipeline *pipeline, const ThreadCopy *copy) {
    MemoryOperand operand = copy->last->memory;
    float time = pipeline->run.started;
    if (copy->touch.size == 0 && copy->last->action != DO_ADDRESS)
        return time;
    time = operand.base < GENERAL_REGISTERS ? later(time, pipeline->run.ready[operand.base]) : time;
    time =
        operand.index < GENERAL_REGISTERS ? later(time, pipeline->run.ready[operand.index]) : time;
    uint64_t word = copy->touch.address / 8;
    if (!operand.is_read || copy->touch.size == 0)
        return time;
    bool follows_store = pipeline->run.store_words[word % RECENT_STORES] == word;
    return LOAD + (follows_store ? later(time, pipeline->run.stored[word % RECENT_STORES]) : time);
}

static void steer(Pipeline *pipeline, const ThreadCopy *copy, float finish) {
    const Instruction *instruction = copy->last;
    bool is_taken = copy->registers.pc != instruction->pc + instruction->length;
    if (instruction->action == DO_BRANCH && is_mispredicted(pipeline, instruction->pc, is_taken))
        pipeline->run.started = finish + MISPREDICTION;
    else if (instruction->action == DO_CALL || instruction->action == DO_RETURN)
        pipeline->run.started += CALL_OR_RETURN;
    else if (is_taken)
        pipeline->run.started += TAKEN_BRANCH;
    else if (instruction->action == DO_READ_TICKS || instruction->action == DO_PAUSE)
        pipeline->run.started += CLOCK_READING;
}

static uint16_t newer(uint16_t a, uint16_t b) {
    return a > b ? a : b;
}

static uint16_t load_behind(const Pipeline *pipeline, unsigned general) {
    return general < GENERAL_REGISTERS ? pipeline->run.loads[general] : 0;
}

/* A push or a pop is no access, but a register that is saved across a call must keep its load. */
static uint16_t *stack_slot(Pipeline *pipeline, const ThreadCopy *copy) {
    uint64_t word = copy->registers.general[SP] / 8 - (copy->last->action == DO_POP);
    return &pipeline->run.pushed_loads[word % RECENT_STORES];
}

static void follow_loads(Pipeline *pipeline, const ThreadCopy *copy, uint16_t number) {
    const Instruction *instruction = copy->last;
    MemoryOperand operand = instruction->memory;
    uint64_t word = copy->touch.address / 8;
    uint16_t *stored = &pipeline->run.stored_loads[word % RECENT_STORES];
    bool is_access = copy->touch.size > 0;
    uint16_t load = pipeline->run.address_load =
        is_access || instruction->action == DO_ADDRESS
            ? newer(load_behind(pipeline, operand.base), load_behind(pipeline, operand.index))
            : 0;
    if (is_access && operand.is_read)
        load = newer(newer(load, number),
                     pipeline->run.store_words[word % RECENT_STORES] == word ? *stored : 0);
    for (uint64_t left = instruction->reads; left; left &= left - 1)
        load = newer(load, pipeline->run.loads[__builtin_ctzll(left)]);
    if (instruction->action == DO_PUSH)
        *stack_slot(pipeline, copy) = load;
    else if (instruction->action == DO_POP)
        load = *stack_slot(pipeline, copy);
    for (uint64_t left = instruction->writes & ~(UINT64_C(1) << SP); left; left &= left - 1)
        pipeline->run.loads[__builtin_ctzll(left)] = load;
    if (is_access && copy->touch.sort != ACCESS_READ)
        *stored = load;
}

/* An atomic waits for all that came before it. The stack pointer is always ready. */
void pipeline_add(Pipeline *pipeline, const ThreadCopy *copy, uint16_t number) {
    const Instruction *instruction = copy->last;
    follow_loads(pipeline, copy, number);
    float *oldest = &pipeline->run.finished[pipeline->run.count++ % IN_FLIGHT];
    pipeline->run.started = later(pipeline->run.started + START, *oldest);
    float begin = when_loaded(pipeline, copy);
    for (uint64_t left = instruction->reads; left; left &= left - 1)
        begin = later(begin, pipeline->run.ready[__builtin_ctzll(left)]);
    float finish = begin + (float)instruction->cycles;
    if (instruction->is_fence)
        finish = later(begin - LOAD, pipeline->run.cycles) + pipeline->atomic_cycles;
    for (uint64_t left = instruction->writes & ~(UINT64_C(1) << SP); left; left &= left - 1)
        pipeline->run.ready[__builtin_ctzll(left)] = finish;
    if (copy->touch.size > 0 && copy->touch.sort != ACCESS_READ) {
        uint64_t word = copy->touch.address / 8;
        pipeline->run.store_words[word % RECENT_STORES] = word;
        pipeline->run.stored[word % RECENT_STORES] = instruction->is_fence ? finish - LOAD : finish;
    }
    *oldest = pipeline->run.cycles = later(pipeline->run.cycles, finish);
    steer(pipeline, copy, finish);
}
