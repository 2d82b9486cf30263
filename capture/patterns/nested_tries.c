/* Under another lock, the kernel tries for one where waiting for it could deadlock. */
#include "capture/patterns/passes.h"

void free_nested_tries(History *history) {
    FOR_EACH_THREAD (thread, history) {
        int held = 0;
        Event *event;
        FOR_EACH_EVENT (event, history, thread) {
            if (event->type != EVENT_ACQUIRE && event->type != EVENT_RELEASE)
                continue;
            if (held > 0 && (event->flags & FLAG_TRIED))
                event->flags |= FLAG_NOWAIT;
            if (object_of_event(history, event)->scope != SCOPE_PRIVATE)
                held += event->type == EVENT_ACQUIRE ? 1 : -1;
        }
    }
}
