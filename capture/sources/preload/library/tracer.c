#include "capture/sources/preload/library/tracer.h"

#include "capture/sources/deep_requests.h"

#if __has_include(<valgrind/valgrind.h>)
#include <valgrind/valgrind.h>
#else /* there is no tracer either */
#define RUNNING_ON_VALGRIND 0
#define VALGRIND_DO_CLIENT_REQUEST_STMT(request, a, b, c, d, e) ((void)(a))
#endif

bool is_under_tracer(void) {
    return RUNNING_ON_VALGRIND;
}

void tracer_begin_thread(Lane *lane) {
    ThreadIdentity identity = {lane->thread,
                               lane->image,
                               lane->routine_site,
                               this_thread.id,
                               (const volatile uint32_t *)&shared->window,
                               WINDOW_OPEN,
                               &lane->clock.is_paused,
                               &lane->call_flags,
                               &lane->paused_ns};
    VALGRIND_DO_CLIENT_REQUEST_STMT(REQUEST_IDENTIFY, &identity, 0, 0, 0, 0);
}

void tracer_end_thread(void) {
    VALGRIND_DO_CLIENT_REQUEST_STMT(REQUEST_IDENTIFY, 0, 0, 0, 0, 0);
}

void tracer_emit(LogEntry event) {
    VALGRIND_DO_CLIENT_REQUEST_STMT(REQUEST_EVENT, event.type, event.object, event.detail,
                                    event.flags, 0);
}
