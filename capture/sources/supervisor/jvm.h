/* Reads a HotSpot JVM's own records of its code, from outside. The JVM exports a table of their
 * layout for debuggers, so it needs no option, and nothing is written. */
#pragma once

#include "capture/arch/thread_copy.h"
#include "capture/names/symbols.h"
#include "capture/sources/supervisor/state.h"

/* For the mapping of libjvm. NULL if it has no such table yet. It lasts as long as the symbols. */
Jvm *jvm_open(Symbols *symbols, Tracee *thread, const Mapping *library);

typedef enum { JAVA_NONE, JAVA_COMPILED, JAVA_INTERPRETER, JAVA_STUB } JavaSort;

typedef struct {
    JavaSort sort;
    int64_t frame_bytes; /* with the return address; 0 if it has no frame */
    bool is_profiled;    /* it counts its calls and branches, until it has been compiled for good */
    InlineChain chain;
} JavaCode;

void jvm_find_code(Jvm *jvm, Tracee *thread, uint64_t address, JavaCode *code);

/* Places in an interpreted frame, from its frame pointer. */
enum { JAVA_CALLERS_STACK = -8, JAVA_METHOD = -24, JAVA_BYTECODE = -64 };

/* Its name is NULL if that is no method. */
Symbol jvm_find_method(Jvm *jvm, Tracee *thread, uint64_t method, uint64_t bytecode);

/* Whether the atomic that the copy has just run, in Java code, entered a synchronized block. */
bool jvm_has_taken_monitor(Jvm *jvm, const ThreadCopy *copy);

bool jvm_has_object_at(Jvm *jvm, Tracee *thread, uint64_t address);
