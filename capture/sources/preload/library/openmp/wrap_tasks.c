/* The tasks of gcc's runtime. Each runs through a routine of this library's, which finds the
 * program's own in a header that is put before the task's data. */
#include <string.h>

#include "capture/sources/preload/library/openmp/runtimes.h"
#include "capture/sources/preload/library/openmp/teams.h"

typedef void Routine(void *data);
typedef void Copier(void *to, void *from);

enum { HAS_DEPENDENCIES = 1 << 3, WAITS_FOR_NONE = 1 << 11, IS_DETACHED = 1 << 13 };
enum { LARGEST_ALIGNMENT = 64, LARGEST_LOOP_DATA = 448 };

typedef struct {
    long first_of_data[3]; /* a loop's bounds, which the runtime fills in, and its reductions */
    Routine *routine;
    uint32_t task;
    bool is_of_loop;
} Header;

_Static_assert(sizeof(Header) <= LARGEST_ALIGNMENT, "the data follows at that distance");

static void run_task(void *block) {
    const Header *header = block;
    char *data = (char *)block + LARGEST_ALIGNMENT;
    if (header->is_of_loop)
        memcpy(data, header->first_of_data, 2 * sizeof(long));
    runtime_note_program((const void *)header->routine);
    task_begin(header->task);
    header->routine(data);
    task_end();
}

typedef struct {
    Header header;
    void *data;
    Copier *copy; /* or NULL */
    size_t size;
} Original;

static void copy_task(void *to, void *from) {
    const Original *original = from;
    *(Header *)to = original->header;
    if (original->copy)
        original->copy((char *)to + LARGEST_ALIGNMENT, original->data);
    else if (original->size > 0)
        memcpy((char *)to + LARGEST_ALIGNMENT, original->data, original->size);
}

/* The list has one of two forms, and in both those that write come first. */
static void note_dependencies(void *const *list) {
    const uintptr_t *counts = (const uintptr_t *)list;
    size_t writers = counts[0] ? counts[1] : counts[2] + counts[3];
    size_t all = counts[0] ? counts[0] : writers + counts[4];
    for (size_t i = 0; i < all; i++)
        task_needs(list[(counts[0] ? 2 : 5) + i], i < writers);
}

static bool is_followed(Routine *routine, bool is_plain) {
    bool is_wanted = is_in_team() && !tells_by_itself((const void *)routine);
    if (is_wanted && !is_plain)
        shared->has_unseen_tasks = true;
    return is_wanted && is_plain;
}

EXPORTED void GOMP_task(Routine *routine, void *data, Copier *copy, long size, long alignment,
                        bool may_defer, unsigned flags, void **dependencies, int priority,
                        void *event) {
    __typeof__(GOMP_task) *real = IN_RUNTIME(GOMP_task, (const void *)routine);
    if (!is_followed(routine, alignment <= LARGEST_ALIGNMENT && !(flags & IS_DETACHED))) {
        real(routine, data, copy, size, alignment, may_defer, flags, dependencies, priority, event);
        return;
    }
    if (flags & HAS_DEPENDENCIES)
        note_dependencies(dependencies);
    Original original = {{.routine = routine, .task = task_make()}, data, copy, (size_t)size};
    real(run_task, &original, copy_task, LARGEST_ALIGNMENT + size,
         alignment > (long)_Alignof(Header) ? alignment : (long)_Alignof(Header), may_defer, flags,
         dependencies, priority, event);
}

typedef void TaskLoop(Routine *, void *, Copier *, long, long, unsigned, long, int, long, long,
                      long);

typedef struct {
    _Alignas(LARGEST_ALIGNMENT) Header header;
    _Alignas(LARGEST_ALIGNMENT) char data[LARGEST_LOOP_DATA];
} LoopBlock;

/* Given a routine for copying, the runtime may put all of a loop's tasks on the stack at once. */
#define WRAP_TASK_LOOP(name)                                                                       \
    EXPORTED void name(Routine *routine, void *data, Copier *copy, long size, long alignment,      \
                       unsigned flags, long count, int priority, long first, long end,             \
                       long step) {                                                                \
        TaskLoop *real = IN_RUNTIME(name, (const void *)routine);                                  \
        if (!is_followed(routine,                                                                  \
                         !copy && size <= LARGEST_LOOP_DATA && alignment <= LARGEST_ALIGNMENT)) {  \
            real(routine, data, copy, size, alignment, flags, count, priority, first, end, step);  \
            return;                                                                                \
        }                                                                                          \
        LoopBlock block = {.header = {.routine = routine, task_make(), true}};                     \
        memcpy(block.header.first_of_data, memcpy(block.data, data, (size_t)size),                 \
               sizeof block.header.first_of_data);                                                 \
        real(run_task, &block, NULL, LARGEST_ALIGNMENT + size, LARGEST_ALIGNMENT, flags, count,    \
             priority, first, end, step);                                                          \
        if (!(flags & WAITS_FOR_NONE)) {                                                           \
            tasks_begin_wait();                                                                    \
            tasks_end_wait();                                                                      \
        }                                                                                          \
    }

WRAP_TASK_LOOP(GOMP_taskloop)
WRAP_TASK_LOOP(GOMP_taskloop_ull)

#define WRAP_WAIT(name)                                                                            \
    EXPORTED void name(void) {                                                                     \
        bool is_own = is_in_team() && !tells_by_itself(CALLER);                                    \
        if (is_own)                                                                                \
            tasks_begin_wait();                                                                    \
        IN_RUNTIME(name, CALLER)();                                                                \
        if (is_own)                                                                                \
            tasks_end_wait();                                                                      \
    }

WRAP_WAIT(GOMP_taskwait)
WRAP_WAIT(GOMP_taskgroup_end)
