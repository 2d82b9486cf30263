#include "capture/ahead/walks.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"

enum { FEWEST_STREAM_LINES = 6, FEWEST_ROUNDS = 3, MOST_PROBES = 8 };

Walk *walk_of(Walks *walks, uint64_t pc) {
    for (size_t probe = 0; probe < MOST_PROBES; probe++) {
        Walk *walk = &walks->items[(scramble(pc) + probe) % MOST_WALKS];
        if (walk->lines == 0 || walk->pc == pc)
            return walk;
    }
    return NULL;
}

static void note_step(Walk *walk, uint64_t address) {
    enum { NEAR_LINES = 2 };
    int64_t lines = (int64_t)(address / LINE_BYTES - walk->last / LINE_BYTES);
    if (lines == 0)
        return;
    walk->lines++;
    walk->even_steps += llabs(lines) <= NEAR_LINES || llabs(lines - walk->last_step) <= 1;
    walk->last_step = lines;
}

void find_walks(Walks *walks, const SampledAccess *accesses, size_t count) {
    memset(walks, 0, sizeof *walks);
    for (const SampledAccess *access = accesses; access < accesses + count; access++) {
        Walk *walk = walk_of(walks, access->pc);
        if (!walk)
            continue;
        if (walk->lines == 0)
            *walk = (Walk){access->pc, access->address, access->address, access->ns, .lines = 1};
        walk->rises |= access->address > walk->last;
        walk->falls |= access->address < walk->last;
        note_step(walk, access->address);
        walk->is_written |= access->sort != ACCESS_READ;
        walk->last = access->address;
        walk->last_ns = access->ns;
    }
}

bool is_stream(const Walk *walk, float burst_ns) {
    return walk->lines >= FEWEST_STREAM_LINES && walk->rises != walk->falls &&
           2 * walk->even_steps >= walk->lines && 2 * (walk->last_ns - walk->first_ns) >= burst_ns;
}

void odometer_begin(Odometer *odometer, const Registers *registers) {
    *odometer = (Odometer){.pc = registers->pc};
    memcpy(odometer->general, registers->general, sizeof odometer->general);
}

static bool is_round_over(const Odometer *odometer, const Registers *registers) {
    return registers->pc == odometer->pc && registers->general[SP] == odometer->general[SP];
}

/* A counter that starts again, as an inner loop's does, is left out. */
void odometer_note(Odometer *odometer, const Registers *registers) {
    if (!is_round_over(odometer, registers))
        return;
    odometer->rounds++;
    for (size_t i = 0; i < GENERAL_REGISTERS; i++) {
        uint64_t change = registers->general[i] - odometer->general[i];
        if (odometer->rounds == 1)
            odometer->steps[i] = (int64_t)change;
        else if (change != (uint64_t)odometer->steps[i] * odometer->rounds)
            odometer->steps[i] = 0;
    }
}

bool odometer_counts(const Odometer *odometer) {
    bool has_step = false;
    for (size_t i = 0; i < GENERAL_REGISTERS; i++)
        has_step |= odometer->steps[i] != 0;
    return has_step && odometer->rounds >= FEWEST_ROUNDS;
}

float odometer_read(Odometer *odometer, const Registers *registers, float most) {
    float progress = 0;
    for (size_t i = 0; is_round_over(odometer, registers) && i < GENERAL_REGISTERS; i++) {
        float change = (float)(int64_t)(registers->general[i] - odometer->general[i]);
        float bursts =
            odometer->steps[i] ? change / (float)odometer->steps[i] / (float)odometer->rounds : 0;
        progress = bursts > progress && bursts <= most ? bursts : progress;
        odometer->general[i] = registers->general[i];
    }
    return progress;
}
