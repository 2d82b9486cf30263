/* What a stretch of work asks of the memory. Rates are in bytes a step, of that work as it was
 * timed. */
#pragma once

#include <stdint.h>

/* Whose data comes between two uses of a line, besides the thread's own. */
typedef enum {
    REUSE_SOON,   /* that of the like threads that are running at the time */
    REUSE_LATER,  /* that of all like threads, since this one waits meanwhile */
    REUSE_SHARED, /* nobody's, since they all use the same data */
    REUSE_KIND_COUNT
} ReuseKind;

/* Ends with NULL. */
extern const char *const REUSE_NAMES[];

/* Recordings measure in half powers of two. A core's own cache keeps what is below the first. */
enum { SMALLEST_REUSE_BYTES = 256 << 10, REUSE_SIZES = 26 };

/* Lines that are used again after so many bytes of others. They miss a smaller cache. */
typedef struct {
    ReuseKind kind;
    float bytes, rate;
} Reuse;

typedef struct {
    const char *where;   /* in the code; may be NULL */
    double rate;         /* of what no cache would keep */
    double written_back; /* bytes that go back to the memory, for each that is fetched */
    uint32_t sharers;    /* like threads, with this one */
    uint32_t first_reuse, reuse_count;
} Flow;

/* The routine in which the kernel frees a process's memory. */
#define EXIT_ROUTINE "the process's exit"

/* These stand for all that a runtime does to that end. */
#define COLLECTOR_ROUTINE "garbage collection"
#define COMPILER_ROUTINE "compilation"
