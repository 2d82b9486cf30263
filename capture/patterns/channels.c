/* Matches what threads received through pipes and the like with what other threads sent.
 *
 * A reader depends on each sender whose bytes it took, whether or not it blocked in the recording.
 * A sender depends on the read that made room for its bytes. */
#include <stdlib.h>

#include "capture/patterns/passes.h"

typedef struct {
    Event *event;              /* a send or a receive */
    Event *blocking, *polling; /* in the call itself, and in a poll before it; or NULL */
    Event *end;                /* of the call; NULL if it never returned */
    uint32_t thread, serial;
    uint32_t child; /* the last that its thread had started */
    uint32_t bytes; /* of a send, those that have not been received */
} Transfer;

typedef ARRAY(Transfer) Transfers;

/* A send whose thread was killed before it could say how many bytes went has sent at least one. */
static bool gather(const History *history, uint32_t thread, Transfers *transfers) {
    Event *blocking = NULL; /* since the present call began */
    Event *polling = NULL;
    size_t first = transfers->count;
    uint32_t child = 0;
    Event *event;
    FOR_EACH_EVENT (event, history, thread) {
        child = event_is(event, EVENT_SPAWN) ? event->object : child;
        bool is_transfer = event->type == EVENT_SEND || event->type == EVENT_RECEIVE;
        if (event->type == EVENT_READY)
            polling = blocking;
        if (is_transfer &&
            !ARRAY_PUSH(*transfers, (Transfer){event, blocking, polling, .thread = thread,
                                               .serial = event->detail, child, .bytes = 1}))
            return false;
        if (event->type == EVENT_BYTES && transfers->count > first) {
            Transfer *last = &transfers->items[transfers->count - 1];
            last->bytes = event->detail;
            last->end = event;
            last->blocking = last->event->type == EVENT_SEND ? blocking : last->blocking;
        }
        if (event->type != EVENT_WORK)
            blocking = event->type == EVENT_BLOCKED ? event : NULL;
    }
    return true;
}

static int compare_transfers(const void *left, const void *right) {
    const Transfer *a = left;
    const Transfer *b = right;
    uint64_t first = key_of_pair(a->event->object, a->serial);
    uint64_t second = key_of_pair(b->event->object, b->serial);
    return (first > second) - (first < second);
}

static void drop(Event *blocking) {
    if (blocking)
        blocking->flags |= FLAG_DROPPED;
}

/* Takes a receive's bytes from the sends before it, of which `*oldest` is the first with any left.
 */
static void match_receive(History *history, Transfer *receive, Transfer **oldest) {
    for (uint32_t wanted = receive->bytes; wanted > 0 && *oldest < receive;) {
        Transfer *send = *oldest;
        uint32_t taken = send->event->type != EVENT_SEND ? 0
                         : send->bytes < wanted          ? send->bytes
                                                         : wanted;
        if (taken == 0) {
            ++*oldest;
            continue;
        }
        send->bytes -= taken;
        wanted -= taken;
        if (send->thread == receive->thread)
            continue;
        drop(send->blocking);
        drop(receive->blocking);
        drop(receive->polling);
        history_link(history, (Moment){send->event, send->thread},
                     (Moment){receive->event, receive->thread});
    }
}

/* With one process, both ends of a channel that is its own would have been seen. */
static void blame_outside(const History *history, const Transfer *transfer) {
    if (transfer->blocking && !history->has_several_processes)
        transfer->blocking->flags |= FLAG_FOR_OUTSIDE;
    if (transfer->polling && !history->has_several_processes)
        transfer->polling->flags |= FLAG_FOR_OUTSIDE;
}

/* A child that sends nothing may still close its end, as an exec does. */
static bool link_to_closing_child(History *history, const Transfer *receive) {
    if (!receive->child)
        return false;
    const HistoryThread *child = thread_at(history, receive->child);
    size_t earlier = child->events.count;
    while (earlier > 0 && child->events.items[earlier - 1].time > receive->event->time)
        earlier--;
    if (earlier > 0)
        history_link(history, (Moment){&child->events.items[earlier - 1], receive->child},
                     (Moment){receive->event, receive->thread});
    return earlier > 0;
}

static void match_all(History *history, const Transfers *transfers) {
    Transfer *oldest = transfers->items;
    uint32_t last_sender = 0;
    for (size_t i = 0; i < transfers->count; i++) {
        Transfer *transfer = &transfers->items[i];
        if (transfer->event->object != oldest->event->object) {
            oldest = transfer;
            last_sender = 0;
        }
        blame_outside(history, transfer);
        if (transfer->event->type == EVENT_SEND) {
            last_sender = transfer->thread;
            continue;
        }
        bool is_closed_from_inside =
            transfer->bytes == 0 && (last_sender ? last_sender != transfer->thread
                                                 : history->has_several_processes &&
                                                       link_to_closing_child(history, transfer));
        if (is_closed_from_inside) {
            drop(transfer->blocking);
            drop(transfer->polling);
        }
        match_receive(history, transfer, &oldest);
    }
}

/* A socket's usual buffer. It stands for a channel that was never seen to be full. */
enum { USUAL_ROOM = 256 * 1024 };

/* Follows one channel's receives. */
typedef struct {
    const Transfer *next, *end;
    const Transfer *last; /* that has been passed */
    int64_t bytes;        /* up to and with that one */
} ChannelReading;

static bool has_next_receive(ChannelReading *reading) {
    while (reading->next < reading->end && reading->next->event->type != EVENT_RECEIVE)
        reading->next++;
    return reading->next < reading->end;
}

static void pass_receive(ChannelReading *reading) {
    reading->last = reading->next++;
    reading->bytes += reading->last->bytes;
}

static bool is_whole_send(const Transfer *transfer) {
    return transfer->event->type == EVENT_SEND && transfer->end;
}

/* The most bytes that it was seen to hold. */
static int64_t room_in(const Transfer *first, const Transfer *end) {
    ChannelReading reading = {first, .end = end};
    int64_t sent = 0;
    int64_t most = 0;
    bool was_full = false;
    for (const Transfer *send = first; send < end; send++) {
        if (!is_whole_send(send))
            continue;
        while (has_next_receive(&reading) && reading.next->event->time < send->end->time)
            pass_receive(&reading);
        sent += send->bytes;
        most = sent - reading.bytes > most ? sent - reading.bytes : most;
        was_full |= send->blocking != NULL;
    }
    return (was_full && most >= 4096) || most > USUAL_ROOM ? most : USUAL_ROOM;
}

static void link_full_sends(History *history, const Transfer *first, const Transfer *end) {
    ChannelReading reading = {first, .end = end};
    int64_t overflow = -room_in(first, end);
    for (const Transfer *send = first; send < end; send++) {
        overflow += is_whole_send(send) ? send->bytes : 0;
        const Transfer *earlier = reading.last;
        while (reading.bytes < overflow && has_next_receive(&reading))
            pass_receive(&reading);
        if (reading.last != earlier)
            history_link(history, (Moment){reading.last->event, reading.last->thread},
                         (Moment){send->end, send->thread});
    }
}

void resolve_channels(History *history) {
    Transfers transfers = {0};
    FOR_EACH_THREAD (thread, history)
        history->has_failed |= !gather(history, thread, &transfers);
    ARRAY_SORT(transfers, compare_transfers);
    for (size_t first = 0, end = 0; first < transfers.count; first = end) {
        while (end < transfers.count &&
               transfers.items[end].event->object == transfers.items[first].event->object)
            end++;
        link_full_sends(history, transfers.items + first, transfers.items + end);
    }
    match_all(history, &transfers);
    free(transfers.items);
}
