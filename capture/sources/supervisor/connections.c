#include "capture/sources/supervisor/connections.h"

#include <netinet/in.h>
#include <sys/un.h>

#include "capture/sources/supervisor/events.h"
#include "capture/sources/supervisor/threads.h"

enum { NOT_SERVED, SERVED, HAS_REQUEST, MOST_DESCRIPTORS = 1 << 20 };

/* A port, or the hash of a path; 0 for any other address. */
static uint64_t key_of_address(Tracee *thread) {
    uint64_t at = thread->call.asked.arguments[1];
    struct sockaddr_in start = {0};
    struct sockaddr_un local;
    thread_read(thread, at, &start, offsetof(struct sockaddr_in, sin_addr));
    if (start.sin_family != AF_UNIX)
        return start.sin_family == AF_INET || start.sin_family == AF_INET6 ? start.sin_port : 0;
    thread_read_text(thread, at + offsetof(struct sockaddr_un, sun_path) + 1, local.sun_path,
                     sizeof local.sun_path);
    return hash_text(local.sun_path);
}

static void note_accepted(Supervisor *supervisor, Process *process, size_t descriptor) {
    Connections *connections = &supervisor->connections;
    while (descriptor < MOST_DESCRIPTORS && process->served.count <= descriptor &&
           ARRAY_PUSH(process->served, NOT_SERVED))
        continue;
    if (descriptor >= process->served.count || connections->has_own_clients)
        return;
    connections->open += process->served.items[descriptor] == NOT_SERVED;
    process->served.items[descriptor] = SERVED;
}

static void note_transfer(Supervisor *supervisor, Tracee *thread, uint8_t *state) {
    Connections *connections = &supervisor->connections;
    CallRole role = thread->call.traits->role;
    if (role == CALL_CLOSE) {
        *state = NOT_SERVED;
        connections->open--;
    } else if (role == CALL_RECEIVE && thread->call.result > 0) {
        *state = HAS_REQUEST;
        connections->most_open = (uint32_t)later_of(connections->most_open, connections->open);
        events_add(supervisor, thread, (Event){.type = EVENT_RECEIVE, .flags = FLAG_SERVES});
    } else if (role == CALL_SEND && thread->call.result > 0 && *state == HAS_REQUEST) {
        *state = SERVED;
        events_add(supervisor, thread,
                   (Event){.type = EVENT_SEND, .flags = FLAG_SERVES | FLAG_ANSWERS});
    }
}

void connections_note_call(Supervisor *supervisor, Tracee *thread) {
    Connections *connections = &supervisor->connections;
    const Call *call = &thread->call;
    Process *process = thread->process;
    uint32_t descriptor = (uint32_t)call->asked.arguments[0];
    CallRole role = call->traits->role;
    if (role == CALL_NAMES_SOCKET && call->result == 0)
        number_map_add(&connections->listening, key_of_address(thread));
    else if (role == CALL_CONNECT && key_of_address(thread))
        connections->has_own_clients |=
            number_map_find(&connections->listening, key_of_address(thread)) != NO_NUMBER;
    else if (role == CALL_ACCEPT && call->result >= 0)
        note_accepted(supervisor, process, (size_t)call->result);
    else if (descriptor < process->served.count && process->served.items[descriptor] != NOT_SERVED)
        note_transfer(supervisor, thread, &process->served.items[descriptor]);
}
