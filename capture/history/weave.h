/* Weaves what samples found into a thread's work, as it is written: accesses to shared lines, and
 * holds of hidden locks. There are far too many to write, so each stands for several, and all times
 * in its strand are stretched by as much. */
#pragma once

#include "base/random.h"
#include "capture/history/statements.h"

/* Where one strand has got to. */
typedef struct {
    const Snippet *snippet;
    uint32_t next;
    double began_ns, stretch;
} StrandCursor;

typedef struct {
    const Statements *out;     /* which is given the work too */
    double atomic_ns, lock_ns; /* that the replay charges again */
    Random random;
    uint32_t thread;
    ARRAY(uint32_t) choices; /* the bursts that stand for this thread */
    bool are_own;
    size_t nearest;
    double unit_ns; /* of the thread's work, less the cost of recording it */
    double reached_ns, written_ns, total_ns;
    StrandCursor cursors[MOST_STRANDS];
} Weaver;

void weave_begin_thread(Weaver *weaver, uint32_t thread, double total_ns);

/* Nothing is put under a lock that threads share, so it may come a little late. */
void weave_work(Weaver *weaver, double ns, bool is_under_lock);

void weave_free(Weaver *weaver);
