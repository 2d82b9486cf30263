/* Makes pools of OpenMP's chunks and tasks, and links each task to what it must follow.
 *
 * A task is cut into items wherever it waits, or runs another in its midst, so items never nest. On
 * one CPU tasks run depth first, and that order would leave most threads waiting. So each item's
 * turn is the time at which it could start on any number of CPUs. */
#include "capture/patterns/passes.h"

/* A point that others may follow, and when it could be reached. */
typedef struct {
    Moment moment;
    uint64_t earliest;
} Point;

/* The lists here are linked by numbers, and end at 0. */
typedef struct {
    uint32_t task, next;
} ListEntry;

typedef struct {
    Point made, last;       /* the second is where it last stopped, or ended */
    uint32_t parent, outer; /* the task that made it, and the one that it interrupted */
    uint32_t needs, ended_children;
    bool is_running, is_waiting; /* for its children */
} TeamTask;

/* The tasks that last used something that they depend on. */
typedef struct {
    uint32_t writer, readers;
} Dependence;

typedef struct {
    uint32_t task, next; /* that it is running, and that it is making */
    uint32_t pool;       /* that it is in, or 0 */
    Event *cursor, *last_leave;
} Worker;

typedef struct {
    Event *event;
    uint64_t earliest;
} ItemTurn;

typedef struct {
    History *history;
    Worker *workers; /* by thread */
    NumberMap pools, serials, addresses;
    ARRAY(TeamTask) tasks;
    ARRAY(uint32_t) tasks_by_serial;
    ARRAY(Dependence) dependences;
    ARRAY(ListEntry) lists;
    ARRAY(ItemTurn) turns;
} Teams;

static uint32_t add_task(Teams *teams, TeamTask task) {
    PUSH_OR_FAIL(teams->history, teams->tasks, task);
    return teams->history->has_failed ? 0 : (uint32_t)teams->tasks.count - 1;
}

static uint32_t with_task(Teams *teams, uint32_t list, uint32_t task) {
    if (task)
        PUSH_OR_FAIL(teams->history, teams->lists, (ListEntry){task, list});
    return teams->history->has_failed || !task ? list : (uint32_t)teams->lists.count - 1;
}

/* A thread's own code counts as a task too. */
static TeamTask *catch_up(Teams *teams, Moment now) {
    Worker *worker = &teams->workers[now.thread];
    if (!worker->task)
        worker->task = add_task(teams, (TeamTask){.is_running = true});
    TeamTask *task = &teams->tasks.items[worker->task];
    for (worker->cursor = worker->cursor ? worker->cursor : now.event; worker->cursor <= now.event;
         worker->cursor++)
        task->last.earliest += task->is_running ? worker->cursor->work + 1 : 0;
    task->last.moment = task->is_running ? now : task->last.moment;
    return task;
}

static void note_need(Teams *teams, Worker *worker, const Event *event) {
    uint32_t number = number_map_add(&teams->addresses, key_of_pair(worker->task, event->detail));
    teams->history->has_failed |= number == NO_NUMBER;
    if (number == teams->dependences.count)
        PUSH_OR_FAIL(teams->history, teams->dependences, (Dependence){0});
    if (teams->history->has_failed)
        return;
    Dependence *dependence = &teams->dependences.items[number];
    worker->next =
        worker->next ? worker->next : add_task(teams, (TeamTask){.parent = worker->task});
    uint32_t needs = with_task(teams, teams->tasks.items[worker->next].needs, dependence->writer);
    bool writes = !(event->flags & FLAG_SHARED);
    for (uint32_t reader = dependence->readers; writes && reader;
         reader = teams->lists.items[reader].next)
        needs = with_task(teams, needs, teams->lists.items[reader].task);
    teams->tasks.items[worker->next].needs = needs;
    *dependence = writes ? (Dependence){worker->next, 0}
                         : (Dependence){dependence->writer,
                                        with_task(teams, dependence->readers, worker->next)};
}

static void note_making(Teams *teams, Worker *worker, const Event *event) {
    uint32_t task =
        worker->next ? worker->next : add_task(teams, (TeamTask){.parent = worker->task});
    worker->next = 0;
    teams->tasks.items[task].made = teams->tasks.items[worker->task].last;
    teams->history->has_failed |= number_map_add(&teams->serials, event->detail) == NO_NUMBER;
    PUSH_OR_FAIL(teams->history, teams->tasks_by_serial, task);
}

/* All the tasks of a loop were made at once. A thread that begins one has not left its pool after
 * all, and nor has it come to the barrier. */
static void note_beginning(Teams *teams, Worker *worker, const Event *event) {
    uint32_t number = number_map_find(&teams->serials, event->detail);
    uint32_t task =
        number < teams->tasks_by_serial.count ? teams->tasks_by_serial.items[number] : 0;
    TeamTask made = teams->tasks.items[task];
    if (!task || made.last.moment.event)
        task = add_task(teams, (TeamTask){made.made, .parent = made.parent});
    teams->tasks.items[worker->task].is_running = false;
    teams->tasks.items[task].outer = worker->task;
    teams->tasks.items[task].last = made.made;
    worker->task = task;
    for (Event *late = worker->last_leave; late && late < event; late++)
        late->flags |=
            late->type == EVENT_LEAVE || late->type == EVENT_BROADCAST || late->type == EVENT_ATOMIC
                ? FLAG_DROPPED
                : 0;
}

/* Whoever waits for its parent's children waits for those that it leaves behind too. */
static void note_end(Teams *teams, Worker *worker) {
    TeamTask *task = &teams->tasks.items[worker->task];
    if (!task->outer)
        return;
    task->is_running = false;
    uint32_t ended =
        with_task(teams, teams->tasks.items[task->parent].ended_children, worker->task);
    for (uint32_t child = task->ended_children; child; child = teams->lists.items[child].next)
        ended = with_task(teams, ended, teams->lists.items[child].task);
    teams->tasks.items[task->parent].ended_children = task->parent ? ended : 0;
    worker->task = task->outer;
}

static void follow(Teams *teams, TeamTask *task, Point cause, Moment item) {
    if (cause.moment.event && !(item.event->flags & FLAG_DROPPED))
        history_link(teams->history, cause.moment, item);
    task->last.earliest =
        cause.earliest > task->last.earliest ? cause.earliest : task->last.earliest;
}

static void follow_all(Teams *teams, TeamTask *task, uint32_t *list, Moment item) {
    for (; *list; *list = teams->lists.items[*list].next)
        follow(teams, task, teams->tasks.items[teams->lists.items[*list].task].last, item);
}

static void go_on_with_task(Teams *teams, Worker *worker, Moment item) {
    TeamTask *task = &teams->tasks.items[worker->task];
    follow(teams, task, task->last, item);
    follow_all(teams, task, &task->needs, item);
    if (task->is_waiting)
        follow_all(teams, task, &task->ended_children, item);
    task->is_waiting = false;
    task->is_running = true;
    task->last.moment = item;
}

/* A thread is in one pool at a time, so what belongs to another stays where it is. */
static void note_item(Teams *teams, Worker *worker, Moment item) {
    uint32_t pool =
        number_map_add(&teams->pools, key_of_pair(item.event->object, item.event->detail)) + 1;
    teams->history->has_failed |= pool == 0;
    bool is_task = item.event->flags & FLAG_OF_TASKS;
    if (worker->pool && worker->pool != pool)
        item.event->flags |= FLAG_DROPPED;
    else
        worker->pool = pool;
    if (is_task)
        go_on_with_task(teams, worker, item);
    item.event->object = pool;
    PUSH_OR_FAIL(teams->history, teams->turns,
                 (ItemTurn){item.event, is_task ? teams->tasks.items[worker->task].last.earliest
                                                : item.event->time});
}

static void note_leave(Teams *teams, Worker *worker, Event *leave) {
    uint32_t pool = number_map_find(&teams->pools, key_of_pair(leave->object, leave->detail)) + 1;
    if (worker->pool && worker->pool != pool)
        leave->flags |= FLAG_DROPPED;
    else
        worker->pool = 0;
    worker->last_leave = leave->flags & FLAG_OF_TASKS ? leave : NULL;
}

static void note_event(Teams *teams, Moment now) {
    Worker *worker = &teams->workers[now.thread];
    EventType type = now.event->type;
    if (type == EVENT_WAIT_END) { /* it is past a barrier, or in a new region */
        *worker = (Worker){.pool = worker->pool};
        return;
    }
    TeamTask *task = catch_up(teams, now);
    if (type == EVENT_TASKS_AWAITED)
        *task = (TeamTask){task->made,
                           task->last,
                           task->parent,
                           task->outer,
                           .ended_children = task->ended_children,
                           .is_waiting = true};
    else if (type == EVENT_TASK_NEEDS)
        note_need(teams, worker, now.event);
    else if (type == EVENT_TASK_MADE)
        note_making(teams, worker, now.event);
    else if (type == EVENT_TASK_BEGINS)
        note_beginning(teams, worker, now.event);
    else if (type == EVENT_TASK_ENDS)
        note_end(teams, worker);
    else if (type == EVENT_ITEM)
        note_item(teams, worker, now);
    else
        note_leave(teams, worker, now.event);
    if (type != EVENT_LEAVE)
        worker->last_leave = NULL;
}

static bool is_of_teams(const History *history, const Event *event) {
    return (event->type >= EVENT_ITEM && event->type <= EVENT_TASKS_AWAITED) ||
           (event->type == EVENT_WAIT_END &&
            object_of_event(history, event)->type == OBJECT_SPIN_WORD &&
            object_of_event(history, event)->is_of_team);
}

static int compare_times(const void *left, const void *right) {
    return ORDER_OF(((const Moment *)left)->event->time, ((const Moment *)right)->event->time);
}

static int compare_turns(const void *left, const void *right) {
    const ItemTurn *a = left;
    const ItemTurn *b = right;
    return a->earliest != b->earliest ? ORDER_OF(a->earliest, b->earliest)
                                      : ORDER_OF(a->event->time, b->event->time);
}

/* From here on an item has its pool and its turn, and a leave its pool. */
static void number_pools(Teams *teams, const Moments *moments) {
    ARRAY_SORT(teams->turns, compare_turns);
    for (size_t i = 0; i < teams->turns.count; i++)
        teams->turns.items[i].event->detail = (uint32_t)i;
    for (const Moment *moment = moments->items; moment < moments->items + moments->count;
         moment++) {
        Event *event = moment->event;
        if (event->type == EVENT_LEAVE)
            event->object =
                number_map_find(&teams->pools, key_of_pair(event->object, event->detail)) + 1;
        if (event->type == EVENT_LEAVE && !event->object)
            event->flags |= FLAG_DROPPED;
        thread_at(teams->history, moment->thread)->has_items |= event_is(event, EVENT_ITEM);
    }
}

void resolve_teams(History *history) {
    Moments moments = history_gather(history, is_of_teams);
    Teams teams = {history, .workers = ARENA_NEW(&history->arena, Worker, history->threads.count)};
    history->has_failed |= !teams.workers || !ARRAY_PUSH(teams.tasks, (TeamTask){0}) ||
                           !ARRAY_PUSH(teams.lists, (ListEntry){0});
    ARRAY_SORT(moments, compare_times);
    for (size_t i = 0; i < moments.count && !history->has_failed; i++)
        note_event(&teams, moments.items[i]);
    if (moments.count > 0)
        number_pools(&teams, &moments);
    void *arrays[] = {moments.items,           teams.tasks.items, teams.tasks_by_serial.items,
                      teams.dependences.items, teams.lists.items, teams.turns.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    number_map_free(&teams.pools);
    number_map_free(&teams.serials);
    number_map_free(&teams.addresses);
}
