/* What the preloaded library tells the deep tracer, by valgrind's client requests. The tracer has
 * no C library, so this includes none of its headers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    REQUEST_IDENTIFY = 'S' << 24 | 'D' << 16, /* with a ThreadIdentity; or NULL, at its end */
    REQUEST_EVENT,                            /* with a LogEntry's type, object, detail and flags */
};

/* The pointers are into the thread's lane. */
typedef struct {
    uint32_t thread, image, routine_site;
    int32_t id;
    const volatile uint32_t *window;
    uint32_t open_window; /* what that reads while the recording runs */
    const bool *is_paused;
    const uint8_t *call_flags;
    uint64_t *paused_ns; /* the tracer adds any blocking during a pause */
} ThreadIdentity;
