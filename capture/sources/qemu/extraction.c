/* Reads the plug-in's log. Each task has a stack of the routines that it is in. Those that the
 * simulated scheduler runs for itself are cut out of the task, and sampled as its paths. */
#include "base/random.h"
#include "capture/sources/qemu/run.h"

/* More steps than this in a lock routine are waiting or waking, which the lock's kind replays. */
enum { MOST_STEPS_OF_A_LOCK_ROUTINE = 60, DEEPEST_FRAME = 24 };
#define NO_TASK UINT32_MAX

typedef struct {
    KernelEntry entry;
    KernelStream stream;
    uint32_t lock; /* plus one, once a lock routine has shown it */
    uint64_t task; /* that it wakes or starts */
    bool has_switched, has_started, has_ended_io;
} PathFrame;

/* A `task_struct`, and the task that has it now. */
typedef struct {
    uint32_t task; /* NO_TASK if that is older than the trace */
    PathFrame frames[DEEPEST_FRAME];
    size_t depth;
    uint64_t slept_at, steps;
    bool is_asleep, has_slept;
    uint32_t starter; /* of its next task, plus one; and the place of that action */
    size_t start_place;
} Context;

typedef struct {
    KernelRun *run;
    const KernelEntry *entry;
    Context *running[MOST_GUEST_CPUS];
    NumberMap context_numbers, object_numbers, slab_objects;
    ARRAY(Context *) contexts;
    ARRAY(uint32_t) lives; /* by slab object: how often it has been freed */
    bool has_failed;
} Extraction;

static void need(Extraction *extraction, bool has_memory) {
    extraction->has_failed |= !has_memory;
}

/* NULL if memory runs out. */
static Context *context_at(Extraction *extraction, uint64_t address) {
    uint32_t number = number_map_add(&extraction->context_numbers, address);
    if (number == extraction->contexts.count) {
        Context *context = ARENA_NEW(&extraction->run->arena, Context, 1);
        /* NOLINTNEXTLINE(bugprone-sizeof-expression): they are pointers, so that they stay put */
        if (context && ARRAY_PUSH(extraction->contexts, context))
            context->task = NO_TASK;
    }
    need(extraction, number < extraction->contexts.count);
    return extraction->has_failed ? NULL : extraction->contexts.items[number];
}

static PathFrame *top_of(Context *context) {
    return context->depth > 0 ? &context->frames[context->depth - 1] : NULL;
}

static PathFrame *innermost(Context *context, bool (*has_role)(RoutineRole)) {
    for (size_t i = context->depth; i-- > 0;)
        if (has_role(context->frames[i].entry.role))
            return &context->frames[i];
    return NULL;
}

static bool is_any_interrupt(RoutineRole role) {
    return role_is_interrupt(role) || role == ROUTINE_SOFT_INTERRUPT;
}

/* Nothing in these belongs in a replay, not even their sleeps. */
static bool is_left_out(RoutineRole role) {
    return role_is_for_lock(role) || role == ROUTINE_ASK_HOST;
}

static bool is_apart(RoutineRole role) {
    return is_left_out(role) || is_any_interrupt(role) || role == ROUTINE_WAKE ||
           role == ROUTINE_SCHEDULE;
}

static bool awaits_io(RoutineRole role) {
    return role == ROUTINE_AWAIT_IO;
}

static KernelStream *own_stream(const Extraction *extraction, const Context *context) {
    return context->task == NO_TASK ? NULL : &extraction->run->tasks.items[context->task].stream;
}

static bool is_programs(const Extraction *extraction, const Context *context) {
    return context->task != NO_TASK && extraction->run->tasks.items[context->task].is_programs;
}

/* Where what the task does now belongs; NULL if nowhere. */
static KernelStream *present_stream(const Extraction *extraction, Context *context) {
    PathFrame *frame = innermost(context, is_apart);
    if (!frame)
        return own_stream(extraction, context);
    return is_left_out(frame->entry.role) ? NULL : &frame->stream;
}

static KernelStream *stream_below_top(const Extraction *extraction, Context *context) {
    context->depth--;
    KernelStream *stream = present_stream(extraction, context);
    context->depth++;
    return stream;
}

static void add(Extraction *extraction, KernelStream *stream, EventType type, uint32_t subject) {
    const KernelEntry *entry = extraction->entry;
    KernelAction action = {.subject = subject, entry->site, (uint8_t)type, .cpu = entry->cpu};
    need(extraction, !stream || stream_add(stream, action));
}

/* NULL if it is in no slab. */
static uint32_t *lives_of_object(Extraction *extraction) {
    const KernelEntry *entry = extraction->entry;
    if (!entry->cache)
        return NULL;
    uint32_t number = number_map_add(&extraction->slab_objects, entry->address - entry->offset);
    if (number == extraction->lives.count)
        need(extraction, ARRAY_PUSH(extraction->lives, 0));
    need(extraction, number != NO_NUMBER);
    return extraction->has_failed ? NULL : &extraction->lives.items[number];
}

/* Memory that one task frees and another then gets is not shared, so each life is a new object. */
static uint32_t object_of_entry(Extraction *extraction, KernelLockSort sort, uint8_t use) {
    const KernelEntry *entry = extraction->entry;
    const uint32_t *lives = lives_of_object(extraction);
    uint64_t place = sort == SORT_LINE ? entry->address / LINE_BYTES : entry->address;
    uint64_t kind = key_of_pair(lives ? *lives : 0, (uint32_t)entry->cache << 8 | sort);
    uint32_t number = number_map_add(&extraction->object_numbers, scramble(scramble(kind) + place));
    KernelObject seen = {entry->address, entry->site,   entry->cache,
                         entry->offset,  (uint8_t)sort, .strongest_use = use};
    KernelRun *run = extraction->run;
    if (number == run->objects.count)
        need(extraction, ARRAY_PUSH(run->objects, seen));
    need(extraction, number != NO_NUMBER);
    if (!extraction->has_failed && use > run->objects.items[number].strongest_use)
        run->objects.items[number] = seen;
    return extraction->has_failed ? 0 : number;
}

/* The holder may have passed the lock on, and its hold then ends where it has got to. */
static void release(Extraction *extraction, Context *context, KernelStream *stream,
                    KernelAction action) {
    bool is_others =
        stream == own_stream(extraction, context) && !stream_open_hold(stream, action.subject);
    for (size_t i = 0; is_others && i < extraction->contexts.count; i++) {
        KernelStream *other = own_stream(extraction, extraction->contexts.items[i]);
        const KernelAction *hold = other ? stream_open_hold(other, action.subject) : NULL;
        if (hold && !(hold->flags & FLAG_TRIED)) {
            stream = other;
            break;
        }
    }
    need(extraction, stream_release(stream, action));
}

/* A lock routine's first atomic is on its lock, and so is the store that frees a spinning one. The
 * first lock of a wake-up is in the task that it wakes. */
static void look_for_lock(Extraction *extraction, Context *context, PathFrame *frame) {
    const KernelEntry *entry = extraction->entry;
    bool releases = frame->entry.role == ROUTINE_RELEASE;
    bool may_store = releases && frame->entry.sort <= SORT_RWLOCK;
    if (frame->lock || entry->type == SAW_LOAD || (entry->type == SAW_STORE && !may_store))
        return;
    if (context->depth > 1 && !frame[-1].task)
        frame[-1].task = entry->address - extraction->run->log->layout.task_wake_lock;
    uint32_t lock = object_of_entry(extraction, frame->entry.sort, 0);
    KernelStream *stream = stream_below_top(extraction, context);
    if (extraction->has_failed)
        return;
    frame->lock = lock + 1;
    if (releases && stream)
        release(
            extraction, context, stream,
            (KernelAction){.subject = lock, frame->entry.site, EVENT_RELEASE, .cpu = entry->cpu});
}

static void see_access(Extraction *extraction, Context *context) {
    static const struct {
        EventType type;
        uint8_t use;
    } accesses[] = {[SAW_LOAD] = {EVENT_READ, 0},
                    [SAW_STORE] = {EVENT_WRITE, 1},
                    [SAW_ATOMIC] = {EVENT_ATOMIC, 2}};
    const KernelEntry *entry = extraction->entry;
    PathFrame *top = top_of(context);
    KernelStream *stream = present_stream(extraction, context);
    bool frees = top && top->entry.role == ROUTINE_FREE && entry->type == SAW_STORE &&
                 entry->offset == extraction->run->log->caches[entry->cache].link;
    uint32_t *lives = frees ? lives_of_object(extraction) : NULL;
    if (lives)
        ++*lives;
    else if (top && role_is_for_lock(top->entry.role))
        look_for_lock(extraction, context, top);
    else if (stream)
        add(extraction, stream, accesses[entry->type].type,
            object_of_entry(extraction, SORT_LINE, accesses[entry->type].use));
}

static void leave_lock_routine(Extraction *extraction, KernelStream *stream,
                               const PathFrame *frame) {
    RoutineRole role = frame->entry.role;
    uint64_t steps = frame->stream.steps;
    stream->steps += steps < MOST_STEPS_OF_A_LOCK_ROUTINE ? steps : MOST_STEPS_OF_A_LOCK_ROUTINE;
    if (role == ROUTINE_RELEASE || !frame->lock)
        return;
    bool is_shared = role == ROUTINE_ACQUIRE_SHARED || role == ROUTINE_TRY_SHARED;
    bool is_try = role == ROUTINE_TRY || role == ROUTINE_TRY_SHARED;
    extraction->run->objects.items[frame->lock - 1].site = frame->entry.site;
    need(extraction, stream_acquire(stream, (KernelAction){.subject = frame->lock - 1,
                                                           frame->entry.site,
                                                           EVENT_ACQUIRE,
                                                           extraction->entry->cpu,
                                                           (is_shared ? FLAG_SHARED : 0) |
                                                               (is_try ? FLAG_TRIED : 0)}));
}

/* Whenever the sample fills up, every other run goes, and half as many are taken from then on. */
static void offer_run(Extraction *extraction, KernelPath path, KernelStream *stream) {
    PathRuns *runs = &extraction->run->paths[path];
    if (runs->seen++ % (UINT64_C(1) << runs->halvings) != 0)
        return;
    if (runs->count == MOST_PATH_RUNS) {
        for (size_t i = 0; i < MOST_PATH_RUNS / 2; i++) {
            stream_free(&runs->runs[2 * i + 1]);
            runs->runs[i] = runs->runs[2 * i];
        }
        runs->count /= 2;
        runs->halvings++;
    }
    need(extraction, stream_end(stream));
    runs->runs[runs->count++] = *stream;
    *stream = (KernelStream){0};
}

/* What another task of the program ended is a dependency. Anything else took the time that it did.
 */
static void end_sleep(Extraction *extraction, Context *waker, Context *sleeper) {
    KernelRun *run = extraction->run;
    PathFrame *interrupt = innermost(waker, is_any_interrupt);
    if (!interrupt && is_programs(extraction, waker)) {
        add(extraction, own_stream(extraction, waker), EVENT_POST, (uint32_t)run->wake_ups.count);
        add(extraction, own_stream(extraction, sleeper), EVENT_TAKE, (uint32_t)run->wake_ups.count);
        need(extraction,
             ARRAY_PUSH(run->wake_ups, (WakeUp){waker->task, .sleeper = sleeper->task}));
        return;
    }
    bool is_io = !interrupt || innermost(sleeper, awaits_io);
    uint64_t now = extraction->entry->clock;
    uint64_t ns = now > sleeper->slept_at ? now - sleeper->slept_at : 0;
    add(extraction, own_stream(extraction, sleeper), is_io ? EVENT_BLOCKED : EVENT_TIMEOUT,
        whole_microseconds((double)ns + 500));
    if (interrupt)
        interrupt->has_ended_io |= is_io;
}

static void leave_wake(Extraction *extraction, Context *waker, PathFrame *frame) {
    Context *sleeper = frame->task ? context_at(extraction, frame->task) : NULL;
    if (!sleeper || !sleeper->is_asleep)
        return;
    sleeper->is_asleep = false;
    offer_run(extraction, PATH_WAKE, &frame->stream);
    if (is_programs(extraction, sleeper) && !innermost(sleeper, is_left_out))
        end_sleep(extraction, waker, sleeper);
}

/* A soft interrupt does work that tasks have put off, which does not grow as the tracer slows them.
 */
static void leave_interrupt(Extraction *extraction, Context *context, PathFrame *frame) {
    bool is_soft = frame->entry.role == ROUTINE_SOFT_INTERRUPT;
    PathFrame *outer = innermost(context, is_any_interrupt);
    KernelStream *own = own_stream(extraction, context);
    if (outer && is_soft && (frame->has_ended_io || outer->entry.role == frame->entry.role)) {
        outer->has_ended_io |= frame->has_ended_io;
        need(extraction, stream_append(&outer->stream, &frame->stream));
    } else if (frame->has_ended_io) {
        offer_run(extraction, PATH_INTERRUPT, &frame->stream);
    } else if (own && (is_soft || extraction->run->keeps_time)) {
        need(extraction, stream_append(own, &frame->stream));
    }
}

/* The new task may run before the routine has ended, and so this comes at its first lock. */
static void note_start(Extraction *extraction, Context *context, PathFrame *frame) {
    KernelStream *own = own_stream(extraction, context);
    Context *started = context_at(extraction, frame->task);
    frame->has_started = true;
    if (!own || !started)
        return;
    add(extraction, own, EVENT_WORK, 0);
    started->starter = context->task + 1;
    started->start_place = own->actions.count - 1;
}

static void leave(Extraction *extraction, Context *context) {
    if (context->depth == 0)
        return;
    PathFrame *frame = &context->frames[--context->depth];
    PathFrame *outer = top_of(context);
    RoutineRole role = frame->entry.role;
    KernelStream *stream = present_stream(extraction, context);
    if (role_is_for_lock(role) && stream)
        leave_lock_routine(extraction, stream, frame);
    else if (role == ROUTINE_WAKE)
        leave_wake(extraction, context, frame);
    else if (role == ROUTINE_SCHEDULE && frame->has_switched)
        offer_run(extraction, PATH_DISPATCH, &frame->stream);
    else if (is_any_interrupt(role))
        leave_interrupt(extraction, context, frame);
    if (outer && outer->entry.role == ROUTINE_START_TASK && outer->task && !outer->has_started)
        note_start(extraction, context, outer);
    stream_free(&frame->stream);
}

static void enter(Extraction *extraction, Context *context) {
    if (context->depth < DEEPEST_FRAME)
        context->frames[context->depth++] = (PathFrame){.entry = *extraction->entry};
    extraction->run->cross_calls +=
        extraction->entry->role == ROUTINE_CROSS_CALL && is_programs(extraction, context);
}

static bool is_in_schedule(Context *context) {
    return context->depth > 0 && top_of(context)->entry.role == ROUTINE_SCHEDULE;
}

/* The scheduler's run goes on in the next task, which releases the run queue's lock. */
static void switch_tasks(Extraction *extraction, Context *context) {
    Context *next = context_at(extraction, extraction->entry->address);
    if (!next)
        return;
    if (next != context && is_in_schedule(context) && is_in_schedule(next)) {
        stream_free(&top_of(next)->stream);
        top_of(next)->stream = top_of(context)->stream;
        top_of(next)->has_switched = true;
        top_of(context)->stream = (KernelStream){0};
    }
    next->is_asleep = false;
    extraction->running[extraction->entry->cpu] = next;
}

/* An idle task never sleeps. */
static void end_context(Extraction *extraction, Context *context) {
    KernelRun *run = extraction->run;
    if (is_programs(extraction, context))
        run->programs_steps += context->steps;
    else if (context->has_slept)
        run->background_steps += context->steps;
    while (context->depth > 0)
        stream_free(&context->frames[--context->depth].stream);
    context->steps = 0;
}

static void begin_task(Extraction *extraction, Context *context) {
    KernelRun *run = extraction->run;
    end_context(extraction, context);
    need(extraction, ARRAY_PUSH(run->tasks, (KernelTask){.number = extraction->entry->site}));
    context->task = extraction->has_failed ? NO_TASK : (uint32_t)run->tasks.count - 1;
    if (context->starter) {
        KernelAction *start =
            &run->tasks.items[context->starter - 1].stream.actions.items[context->start_place];
        start->type = EVENT_SPAWN;
        start->subject = context->task;
    }
    context->starter = 0;
}

static void count_steps(Extraction *extraction, Context *context) {
    PathFrame *frame = innermost(context, is_apart);
    KernelStream *stream = frame ? &frame->stream : own_stream(extraction, context);
    if (stream)
        stream->steps += extraction->entry->steps;
    if (!frame || frame->entry.role == ROUTINE_SOFT_INTERRUPT)
        context->steps += extraction->entry->steps;
}

static void see_mark(Extraction *extraction, Context *context) {
    if (context->task == NO_TASK)
        return;
    KernelTask *task = &extraction->run->tasks.items[context->task];
    task->is_programs = true;
    if (extraction->entry->type != SAW_COMMIT)
        return;
    task->commits++;
    extraction->run->commits++;
    add(extraction, &task->stream, EVENT_COMMIT, 0);
}

static void see(Extraction *extraction, Context *context) {
    const KernelEntry *entry = extraction->entry;
    count_steps(extraction, context);
    switch ((KernelSighting)entry->type) {
    case SAW_ENTER:
        enter(extraction, context);
        break;
    case SAW_LEAVE:
        leave(extraction, context);
        break;
    case SAW_ATOMIC:
    case SAW_STORE:
    case SAW_LOAD:
        see_access(extraction, context);
        break;
    case SAW_SWITCH:
        switch_tasks(extraction, context);
        break;
    case SAW_SLEEP:
        context->is_asleep = context->has_slept = true;
        context->slept_at = entry->clock;
        break;
    case SAW_NEW_TASK:
        begin_task(extraction, context);
        break;
    case SAW_USER:
    case SAW_COMMIT:
        see_mark(extraction, context);
        break;
    case SAW_PAUSE:
        if (present_stream(extraction, context))
            stream_pause(present_stream(extraction, context), entry->site);
        break;
    }
}

bool kernel_extract(KernelRun *run) {
    Extraction extraction = {.run = run};
    const KernelLog *log = run->log;
    for (uint32_t cpu = 0; cpu < log->cpu_count; cpu++) /* until it is known which task it runs */
        extraction.running[cpu] = context_at(&extraction, cpu);
    for (uint32_t i = 0; i < log->entry_count && !extraction.has_failed; i++) {
        extraction.entry = &log->entries[i];
        see(&extraction, extraction.running[extraction.entry->cpu]);
    }
    for (size_t i = 0; i < extraction.contexts.count; i++)
        end_context(&extraction, extraction.contexts.items[i]);
    for (size_t i = 0; i < run->tasks.count; i++)
        need(&extraction, stream_end(&run->tasks.items[i].stream));
    number_map_free(&extraction.context_numbers);
    number_map_free(&extraction.object_numbers);
    number_map_free(&extraction.slab_objects);
    free(extraction.contexts.items);
    free(extraction.lives.items);
    return !extraction.has_failed;
}

void kernel_run_free(KernelRun *run) {
    for (size_t i = 0; i < run->tasks.count; i++)
        stream_free(&run->tasks.items[i].stream);
    for (size_t path = 0; path < PATH_COUNT; path++)
        for (size_t i = 0; i < run->paths[path].count; i++)
            stream_free(&run->paths[path].runs[i]);
    free(run->tasks.items);
    free(run->objects.items);
    free(run->wake_ups.items);
    arena_free(&run->arena);
}
