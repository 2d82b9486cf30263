#include "capture/sources/qemu/stream.h"

enum { MOST_STEPS_OF_A_ROUND = 100, MOST_ACCESSES_OF_A_ROUND = 4 };

bool stream_add(KernelStream *stream, KernelAction action) {
    for (; stream->steps > UINT32_MAX; stream->steps -= UINT32_MAX)
        if (!ARRAY_PUSH(stream->actions, (KernelAction){UINT32_MAX, .type = EVENT_WORK}))
            return false;
    action.steps = (uint32_t)stream->steps;
    stream->steps = 0;
    if (!action_accesses_line(&action))
        stream->last_pause.count = SIZE_MAX;
    return ARRAY_PUSH(stream->actions, action);
}

static size_t *find_hold(const KernelStream *stream, uint32_t lock) {
    for (size_t i = stream->open_holds.count; i-- > 0;)
        if (stream->actions.items[stream->open_holds.items[i]].subject == lock)
            return &stream->open_holds.items[i];
    return NULL;
}

const KernelAction *stream_open_hold(const KernelStream *stream, uint32_t lock) {
    const size_t *hold = find_hold(stream, lock);
    return hold ? &stream->actions.items[*hold] : NULL;
}

static void close_hold(KernelStream *stream, size_t *hold) {
    *hold = stream->open_holds.items[--stream->open_holds.count];
}

bool stream_acquire(KernelStream *stream, KernelAction acquisition) {
    size_t *failed = find_hold(stream, acquisition.subject);
    if (failed) {
        stream->actions.items[*failed].type = EVENT_WORK;
        close_hold(stream, failed);
    }
    return stream_add(stream, acquisition) &&
           ARRAY_PUSH(stream->open_holds, stream->actions.count - 1);
}

bool stream_release(KernelStream *stream, KernelAction release) {
    size_t *hold = find_hold(stream, release.subject);
    if (hold)
        close_hold(stream, hold);
    return !hold || stream_add(stream, release);
}

void stream_pause(KernelStream *stream, uint32_t site) {
    size_t since = stream->last_pause.count;
    size_t count = stream->actions.count;
    bool is_round = site == stream->last_pause.site && since <= count &&
                    count - since <= MOST_ACCESSES_OF_A_ROUND;
    uint64_t steps = stream->steps;
    for (size_t i = since; is_round && i < count; i++)
        steps += stream->actions.items[i].steps;
    if (is_round && steps - stream->last_pause.steps <= MOST_STEPS_OF_A_ROUND) {
        stream->actions.count = since;
        stream->steps = stream->last_pause.steps;
    }
    stream->last_pause.site = site;
    stream->last_pause.count = stream->actions.count;
    stream->last_pause.steps = stream->steps;
}

bool stream_end(KernelStream *stream) {
    while (stream->open_holds.count > 0)
        stream->actions.items[stream->open_holds.items[--stream->open_holds.count]].type =
            EVENT_WORK;
    return stream_add(stream, (KernelAction){.type = EVENT_WORK});
}

bool stream_append(KernelStream *stream, KernelStream *part) {
    bool has_memory = stream_end(part);
    FOR_EACH_ACTION (action, part) {
        stream->steps += action->steps;
        has_memory = has_memory && (action->type == EVENT_WORK || stream_add(stream, *action));
    }
    return has_memory;
}

void stream_free(KernelStream *stream) {
    free(stream->actions.items);
    free(stream->open_holds.items);
    *stream = (KernelStream){0};
}
