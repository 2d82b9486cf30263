/* A thread as the scheduler sees it. A task is in at most one list at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Task {
    struct Task *next;
    uint64_t queued_as; /* its place in the order in which tasks became runnable */
    uint32_t cpu;       /* where it runs, or last ran */
    bool is_pinned;
} Task;

typedef struct {
    Task *first, *last;
} TaskList;

static inline void task_list_push(TaskList *list, Task *task) {
    task->next = NULL;
    *(list->first ? &list->last->next : &list->first) = task;
    list->last = task;
}

static inline void task_list_push_first(TaskList *list, Task *task) {
    task->next = list->first;
    list->last = list->first ? list->last : task;
    list->first = task;
}

/* Returns NULL if the list is empty. */
static inline Task *task_list_pop(TaskList *list) {
    Task *task = list->first;
    if (task)
        list->first = task->next;
    return task;
}
