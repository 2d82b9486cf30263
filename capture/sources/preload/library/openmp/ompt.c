/* LLVM's and Intel's runtimes tell a tool what they do, through the interface that OpenMP 5.0 calls
 * OMPT. The numbers here are that standard's. */
#include <stdlib.h>

#include "capture/sources/preload/library/openmp/runtimes.h"
#include "capture/sources/preload/library/openmp/teams.h"

enum { BEGINS = 1 };
enum { SYNC_TASKWAIT = 5, SYNC_TASKGROUP = 6, SYNC_REDUCTION = 7 };
enum { TASK_COMPLETE = 1, TASK_CANCELLED = 3, TASK_DETACHED = 4 };
enum { IS_INITIAL_TASK = 1, IS_EXPLICIT_TASK = 4, DEPENDS_TO_READ = 1, MUTEX_ORDERED = 7 };

/* What the runtime keeps for the tool, with each region and each task. */
typedef uint64_t ToolData;

static const ToolData HAS_BEGUN = UINT64_C(1) << 32;

/* The runtime waits by pthreads, which would be logged on top of the team's own waits. */
static PER_THREAD bool is_hidden;

static void show(void) {
    if (is_hidden && known_state() == STATE_PASS)
        this_thread.state = STATE_RECORD;
    is_hidden = false;
}

static void hide_if(bool is_waiting) {
    is_hidden = is_waiting;
    if (is_hidden)
        this_thread.state = STATE_PASS;
}

static void hide_if_idle(void) {
    hide_if(is_in_team() && this_thread.lane->team.is_idle);
}

static void on_fork(ToolData *task, const void *frame, ToolData *region) {
    (void)task, (void)frame;
    *region = team_fork();
}

static void on_join(const ToolData *region) {
    team_end((uint32_t)*region);
}

/* A thread of a region that is not followed must not pass for one of its last team. */
static void on_implicit_task(int end, const ToolData *region, const ToolData *task, unsigned size,
                             unsigned number, int flags) {
    (void)task, (void)size;
    show();
    if (end != BEGINS || (flags & IS_INITIAL_TASK) || preload_state() != STATE_RECORD)
        return;
    if (number > 0)
        this_thread.lane->team.number = 0;
    team_enter((uint32_t)*region);
}

static void on_wait(int kind, int end) {
    show();
    if (kind == SYNC_TASKWAIT || kind == SYNC_TASKGROUP)
        (end == BEGINS ? tasks_begin_wait : tasks_end_wait)();
    else if (kind != SYNC_REDUCTION)
        (end == BEGINS ? team_arrive : team_pass_barrier)();
    hide_if_idle();
}

static void on_task_made(const ToolData *parent, const void *frame, ToolData *task, int flags,
                         int has_dependencies) {
    (void)parent, (void)frame;
    if ((flags & IS_EXPLICIT_TASK) && !has_dependencies)
        *task = task_make();
}

typedef struct {
    void *address;
    int type;
} Dependency;

static void on_dependencies(ToolData *task, const Dependency *dependencies, int count) {
    if (*task) /* it is running, and waits for them itself */
        return;
    for (int i = 0; i < count; i++)
        task_needs(dependencies[i].address, dependencies[i].type != DEPENDS_TO_READ);
    *task = task_make();
}

static void on_task_switch(const ToolData *last, int status, ToolData *next) {
    bool was_hidden = is_hidden;
    show();
    bool has_ended = status == TASK_COMPLETE || status == TASK_CANCELLED || status == TASK_DETACHED;
    if (has_ended && (*last & HAS_BEGUN)) {
        task_end();
    } else if (!has_ended && next && *next && !(*next & HAS_BEGUN)) {
        task_begin((uint32_t)*next);
        *next |= HAS_BEGUN;
    } else {
        hide_if(was_hidden);
        return;
    }
    hide_if_idle();
}

/* NOLINTBEGIN(performance-no-int-to-ptr): a lock's number is its address */
static void on_lock_wanted(int kind) {
    if (kind != MUTEX_ORDERED)
        runtime_lock_wait();
}

static void on_lock_taken(int kind, uintptr_t lock, const void *caller) {
    if (kind != MUTEX_ORDERED)
        runtime_lock_taken((const void *)lock, caller ? caller : CALLER);
}

static void on_lock_released(int kind, uintptr_t lock, const void *caller) {
    if (kind != MUTEX_ORDERED)
        runtime_lock_release((const void *)lock, caller ? caller : CALLER);
}
/* NOLINTEND(performance-no-int-to-ptr) */

typedef void Callback(void);

/* Each callback leaves out the last arguments if it has no use for them. */
static int initialize(Callback *(*look_up)(const char *name)) {
    static const struct {
        int number;
        Callback *callback;
    } callbacks[] = {{3, (Callback *)on_fork},           {4, (Callback *)on_join},
                     {5, (Callback *)on_task_made},      {6, (Callback *)on_task_switch},
                     {7, (Callback *)on_implicit_task},  {16, (Callback *)on_wait},
                     {17, (Callback *)on_lock_released}, {18, (Callback *)on_dependencies},
                     {26, (Callback *)on_lock_wanted},   {27, (Callback *)on_lock_taken}};
    int (*set)(int, Callback *) = (int (*)(int, Callback *))look_up("ompt_set_callback");
    for (size_t i = 0; set && i < COUNT_OF(callbacks); i++)
        set(callbacks[i].number, callbacks[i].callback);
    return set != NULL;
}

static void finalize(void) {}

typedef struct {
    int (*initialize)(Callback *(*)(const char *));
    Callback *finalize;
    ToolData data;
} Tool;

/* A tool of the program's own comes first. The runtime's stand-in looks for one after itself. */
EXPORTED Tool *ompt_start_tool(unsigned version, const char *runtime) {
    static Tool tool = {initialize, finalize, 0};
    __typeof__(ompt_start_tool) *other = IN_RUNTIME(ompt_start_tool, CALLER);
    Tool *theirs = other ? other(version, runtime) : NULL;
    bool is_wanted =
        preload_state() == STATE_RECORD && !shared->is_deep && !getenv("OMP_TOOL_LIBRARIES");
    return theirs || !is_wanted ? theirs : &tool;
}
