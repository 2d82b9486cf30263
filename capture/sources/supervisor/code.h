/* Finds out what the code at an address is, while its process is still there to ask. */
#pragma once

#include "capture/sources/supervisor/jvm.h"
#include "capture/sources/supervisor/runtimes.h"

typedef struct {
    uint64_t known_as; /* the address that samples have for it. Java's code is listed elsewhere */
    FrameRule rule;
    JavaSort java;
    RuntimeTask task;
    bool is_code, is_library;
    AtomicsSort atomics;
    bool is_profiled;
} CodePlace;

typedef struct {
    History *history;
    Profile *profile;
    Symbols *symbols;
    Module *modules;
    uint32_t module_count;
    NumberMap keys;
    ARRAY(CodePlace) places;
} CodeIndex;

bool code_open(CodeIndex *index, Observation *observation);
void code_close(CodeIndex *index);

/* Before the others, at each stop. */
void code_refresh(CodeIndex *index, Tracee *thread);

/* Each address here is a return address, or one more than an instruction's. */
CodePlace code_at(CodeIndex *index, Tracee *thread, uint64_t address);
CodePlace code_of_method(CodeIndex *index, Tracee *thread, uint64_t method, uint64_t bytecode);
uint64_t code_named(CodeIndex *index, const char *name);

/* Gives the sample the mapping that the address is in, if there is one. */
void code_add_mapping(const Process *process, ThreadSample *sample, uint64_t address);
