/* Where a program's threads were when they were sampled, and what they were doing there. This shows
 * what the recorder cannot see: atomic instructions, spinning, and time in the kernel. */
#pragma once

#include "base/number_map.h"
#include "capture/arch/instructions.h"
#include "capture/samples/memory_map.h"

enum { SAMPLE_PERIOD_NS = 250000 };

/* An address in one process's code. */
typedef struct {
    Location location;
    Instruction instruction;
    bool is_recorders; /* in smpsim's own library */
    bool reads_clock;
    bool is_managed;         /* in a large area of code that was compiled at run time */
    uint32_t waits;          /* samples of a thread that was blocked there on another */
    uint32_t samples, spins; /* the second are those of the first that got nowhere */
} CodePoint;

typedef struct {
    uint64_t line;    /* the same for every process that shares it */
    uint64_t address; /* for spinning, the first argument of its function, if that is still there */
    int32_t thread;   /* the kernel's id */
    uint32_t point;
} Touch;

typedef ARRAY(Touch) Touches;

typedef struct {
    uint64_t registers; /* hashed */
    uint32_t repeats;   /* samples in a row that had them */
    uint32_t samples;
} SampledThread;

typedef struct {
    MemoryMap map;
    uint64_t read_in_round;
} SampledProcess;

typedef struct {
    Names modules;
    NumberMap point_numbers, thread_numbers, process_numbers;
    NumberMap visit_numbers; /* pairs of a thread's id and a point */
    ARRAY(CodePoint) points;
    ARRAY(SampledThread) threads;
    ARRAY(SampledProcess) processes;
    ARRAY(uint32_t) visits;
    Touches atomics, spins;
    uint64_t samples; /* of the program's own code, outside the kernel */
    uint64_t managed_samples;
    uint64_t round;  /* a process's map is read at most once in each */
    bool has_failed; /* for lack of memory */
} Profile;

void profile_add_sample(Profile *profile, pid_t process, pid_t id, const uint64_t *registers);
void profile_add_wait(Profile *profile, pid_t process, uint64_t address);
void profile_free(Profile *profile);
