#include "capture/sources/supervisor/events.h"

#include <ctype.h>
#include <string.h>

#include "capture/names/naming.h"
#include "capture/sources/supervisor/runtimes.h"
#include "capture/sources/supervisor/threads.h"

/* Threads whose names differ only in their numbers are taken to be alike. */
static void name_thread(History *history, const Tracee *thread) {
    char letters[sizeof thread->name] = "";
    for (size_t from = 0, to = 0; thread->name[from]; from++)
        if (!isdigit((unsigned char)thread->name[from]))
            letters[to++] = thread->name[from];
    bool is_apart = thread->id == thread->process->id && !thread->process->is_go;
    history_add_thread(
        history, thread->number,
        make_presentable(arena_format(&history->arena, "%s/%u", thread->name, thread->number)));
    if (!history->has_failed)
        thread_at(history, thread->number)->routine = (uint32_t)hash_text(letters) / 2 + is_apart;
}

uint32_t events_number(Supervisor *supervisor, Tracee *thread) {
    History *history = supervisor->history;
    if (!supervisor->is_in_step || history->has_failed)
        return 0;
    if (!thread->number) {
        thread->number = (uint32_t)history->threads.count;
        name_thread(history, thread);
    }
    return history->has_failed ? 0 : thread->number;
}

/* Its time only has to put it in order. */
static void add_numbered(Supervisor *supervisor, uint32_t number, Event event) {
    event.time = later_of(real_now() - supervisor->began_at, supervisor->history->last_time + 1);
    history_add_event(supervisor->history, number, event);
}

void events_add(Supervisor *supervisor, Tracee *thread, Event event) {
    uint32_t number = events_number(supervisor, thread);
    event.work = (uint32_t)sooner_of(thread->unwritten_ns, UINT32_MAX);
    thread->unwritten_ns = 0;
    if (number)
        add_numbered(supervisor, number, event);
}

void events_work(Supervisor *supervisor, Tracee *thread, uint64_t ns) {
    thread->since_wake_ns += ns;
    supervisor->hurried_ns += thread->is_hurried ? ns : 0;
    if ((thread->unwritten_ns += ns) > SECOND)
        events_add(supervisor, thread, (Event){.type = EVENT_WORK});
}

void events_link(Supervisor *supervisor, uint32_t cause, Tracee *waiter, uint16_t flags) {
    if (!cause || cause == waiter->number || !events_number(supervisor, waiter))
        return;
    Event signal = {.detail = ++supervisor->last_wake, .type = EVENT_SIGNAL};
    Tracee *living = supervisor->runner && supervisor->runner->number == cause
                         ? supervisor->runner
                         : supervisor->threads;
    while (living && living->number != cause)
        living = living->next;
    if (living)
        events_add(supervisor, living, signal);
    else
        add_numbered(supervisor, cause, signal);
    uint32_t word = flags & FLAG_SPUN ? history_object_at(supervisor->history, 0, OBJECT_WORD) : 0;
    events_add(supervisor, waiter, (Event){0, word, signal.detail, EVENT_WAIT_END, .flags = flags});
}

void events_spawn(Supervisor *supervisor, Tracee *parent, Tracee *child) {
    memcpy(child->name, parent->name, sizeof child->name);
    child->clock = parent->clock + WAKE_NS;
    child->is_new = true;
    if (!events_number(supervisor, parent) || !events_number(supervisor, child))
        return;
    events_add(supervisor, parent, (Event){.object = child->number, .type = EVENT_SPAWN});
    events_add(supervisor, child, (Event){.type = EVENT_WORK});
    supervisor->history->has_several_processes |= child->process != parent->process;
    supervisor->has_woken = true;
}

static void close_thread(Supervisor *supervisor, Tracee *thread, bool was_cut_off) {
    if ((!thread->number && !thread->unwritten_ns) || !events_number(supervisor, thread))
        return;
    events_add(supervisor, thread, (Event){.type = EVENT_WORK});
    name_thread(supervisor->history, thread);
    thread_at(supervisor->history, thread->number)->was_cut_off = was_cut_off;
    thread_at(supervisor->history, thread->number)->keeps_house |=
        runtime_task_of(thread) != TASK_NONE;
}

void events_end_thread(Supervisor *supervisor, Tracee *thread) {
    close_thread(supervisor, thread,
                 !thread->call.is_active || thread->call.traits->role != CALL_EXIT);
}

void events_cut_off(Supervisor *supervisor, Tracee *thread) {
    thread_kernel_state(thread);
    close_thread(supervisor, thread, true);
}
