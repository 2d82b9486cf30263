/* Finds who takes each lock, and which locks one thread takes and another releases. */
#include "capture/patterns/passes.h"

/* What one lock's acquisitions and releases come to. */
typedef struct {
    uint32_t thread, depth; /* how many times that thread holds it, so far */

    bool has_foreign_release, has_open_hold;
} HoldBalance;

static void count_use(History *history, uint32_t thread, const Event *event) {
    SyncObject *object = object_of_event(history, event);
    object->user = object->user == 0 || object->user == thread ? thread : SEVERAL_USERS;
    object->acquisitions++;
}

static void balance_event(History *history, uint32_t thread, Event *event, HoldBalance *balance) {
    if (balance->thread != thread) {
        balance->has_open_hold |= balance->depth > 0;
        balance->thread = thread;
        balance->depth = 0;
    }

    if (event->type == EVENT_ACQUIRE) {
        count_use(history, thread, event);
        history->acquisitions += balance->depth++ == 0;
    } else if (balance->depth > 0) {
        balance->depth--;
    } else {
        balance->has_foreign_release |= (event->flags & FLAG_FOREIGN) != 0;
    }
}

static void balance_thread(History *history, uint32_t thread, HoldBalance *balances) {
    bool was_held = true; /* by this thread, at its last release */
    Event *event;
    FOR_EACH_EVENT (event, history, thread) {
        if (event_accesses_line(event) && !(event->flags & FLAG_DROPPED))
            count_use(history, thread, event);
        if (!event_is(event, EVENT_ACQUIRE) && !event_is(event, EVENT_RELEASE))
            continue;
        HoldBalance *balance = &balances[event->object];
        if (event->type == EVENT_RELEASE)
            was_held = balance->thread == thread && balance->depth > 0;
        if (!event->object || ((event->flags & FLAG_RETAKEN) && !was_held))
            event->flags |= FLAG_DROPPED;
        else
            balance_event(history, thread, event, balance);
    }
}

/* A lock that one thread takes and another releases is really a semaphore, and replays as one. */
void find_lock_users(History *history) {
    HoldBalance *balances = calloc(history->objects.count, sizeof *balances);
    for (uint32_t thread = 1; balances && thread < history->threads.count; thread++)
        balance_thread(history, thread, balances);
    for (size_t i = 1; balances && i < history->objects.count; i++) {
        SyncObject *lock = &history->objects.items[i];
        lock->is_handed_over =
            balances[i].has_foreign_release && (balances[i].has_open_hold || balances[i].depth > 0);
    }
    history->has_failed |= !balances;
    free(balances);
}
