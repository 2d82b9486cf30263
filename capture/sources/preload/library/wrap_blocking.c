/* Calls that block in the kernel. Each blocking is logged in its place, and what goes through a
 * channel is logged too, so that a replay can wait for the sender and not for the clock. */
#undef _FORTIFY_SOURCE
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/msg.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <threads.h>

#include "capture/sources/preload/library/calls.h"
#include "capture/sources/preload/library/channels.h"

static Channel begin_transfer(int file, bool is_sending) {
    Channel channel = is_logged() ? channel_of(file, is_sending) : (Channel){0};
    before_blocking();
    if (channel.object)
        begin_call(is_sending ? EVENT_SEND : EVENT_CALL, channel.object, 0);
    return channel;
}

/* Several threads may each have a request open on one socket for datagrams. */
static bool close_request(uint32_t channel) {
    bool is_own = this_thread.lane->open_request == channel;
    if (is_own)
        this_thread.lane->open_request = 0;
    return atomic_exchange(&shared->objects[channel].counter, 0) || is_own;
}

static ssize_t end_sending(Channel channel, ssize_t bytes) {
    if (!channel.object || !is_logged()) {
        after_call();
        return bytes;
    }
    bool answers = channel.requests && bytes > 0 && close_request(channel.requests);
    end_call(EVENT_BYTES, 0, bytes > 0 ? (uint32_t)bytes : 0, answers ? FLAG_ANSWERS : 0);
    return bytes;
}

static ssize_t end_receiving(Channel channel, ssize_t bytes, int flags) {
    if (!channel.object || !is_logged()) {
        after_call();
        return bytes;
    }
    if (bytes < 0 || (flags & MSG_PEEK)) {
        end_call(bytes < 0 ? EVENT_WORK : EVENT_READY, 0, 0, 0);
        return bytes;
    }
    if (channel.requests) {
        shared->objects[channel.requests].counter = bytes > 0;
        this_thread.lane->open_request = bytes > 0 ? channel.requests : 0;
    }
    end_call(EVENT_RECEIVE, channel.object, recorder_serial(), channel.requests ? FLAG_SERVES : 0);
    end_call(EVENT_BYTES, 0, channel.is_counter ? UINT32_MAX : (uint32_t)bytes, 0);
    return bytes;
}

/* Only a poll that finds nothing has waited for its time limit. */
static int end_poll(int ready) {
    if (ready != 0 && is_logged())
        this_thread.lane->call_flags = 0;
    end_call(ready > 0 ? EVENT_READY : EVENT_WORK, 0, 0, 0);
    return ready;
}

/* A connection that is taken before a window opens may be used inside it. */
static int end_accept(int file) {
    end_call(EVENT_READY, 0, 0, FLAG_SERVES);
    if (file >= 0 && known_state() == STATE_RECORD)
        channels_note_served(file);
    return file;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own */
#define WRAP_SEND(name, parameters, arguments)                                                     \
    EXPORTED ssize_t name parameters {                                                             \
        Channel channel = begin_transfer(file, true);                                              \
        return end_sending(channel, REAL(name) arguments);                                         \
    }

#define WRAP_RECEIVE(name, parameters, arguments, flags)                                           \
    EXPORTED ssize_t name parameters {                                                             \
        Channel channel = begin_transfer(file, false);                                             \
        return end_receiving(channel, REAL(name) arguments, flags);                                \
    }

#define WRAP_POLL(name, parameters, arguments)                                                     \
    EXPORTED int name parameters {                                                                 \
        begin_call(EVENT_CALL, 0, FLAG_ON_TIMER);                                                  \
        return end_poll(REAL(name) arguments);                                                     \
    }

#define WRAP_BLOCKING(cause, type, name, parameters, arguments)                                    \
    EXPORTED type name parameters {                                                                \
        begin_call(EVENT_CALL, 0, cause);                                                          \
        type result = REAL(name) arguments;                                                        \
        end_call(EVENT_WORK, 0, 0, 0);                                                             \
        return result;                                                                             \
    }

/* Nothing is logged of these, but a fine tick would cut them short. */
#define WRAP_FRAGILE(type, name, parameters, arguments)                                            \
    EXPORTED type name parameters {                                                                \
        before_blocking();                                                                         \
        type result = REAL(name) arguments;                                                        \
        after_call();                                                                              \
        return result;                                                                             \
    }

#define WRAP_SLEEP(...) WRAP_BLOCKING(FLAG_ON_TIMER, __VA_ARGS__)
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
WRAP_SEND(write, (int file, const void *data, size_t size), (file, data, size))
WRAP_SEND(writev, (int file, const struct iovec *parts, int count), (file, parts, count))
WRAP_SEND(pwritev2, (int file, const struct iovec *parts, int count, off_t offset, int flags),
          (file, parts, count, offset, flags))
WRAP_SEND(pwritev64v2, (int file, const struct iovec *parts, int count, off_t offset, int flags),
          (file, parts, count, offset, flags))
WRAP_SEND(send, (int file, const void *data, size_t size, int flags), (file, data, size, flags))
WRAP_SEND(sendto,
          (int file, const void *data, size_t size, int flags, __CONST_SOCKADDR_ARG to,
           socklen_t to_size),
          (file, data, size, flags, to, to_size))
WRAP_SEND(sendmsg, (int file, const struct msghdr *message, int flags), (file, message, flags))

WRAP_RECEIVE(read, (int file, void *data, size_t size), (file, data, size), 0)
WRAP_RECEIVE(readv, (int file, const struct iovec *parts, int count), (file, parts, count), 0)
WRAP_RECEIVE(preadv2, (int file, const struct iovec *parts, int count, off_t offset, int flags),
             (file, parts, count, offset, flags), 0)
WRAP_RECEIVE(preadv64v2, (int file, const struct iovec *parts, int count, off_t offset, int flags),
             (file, parts, count, offset, flags), 0)
WRAP_RECEIVE(recv, (int file, void *data, size_t size, int flags), (file, data, size, flags), flags)
WRAP_RECEIVE(recvfrom,
             (int file, void *data, size_t size, int flags, __SOCKADDR_ARG from,
              socklen_t *from_size),
             (file, data, size, flags, from, from_size), flags)
WRAP_RECEIVE(recvmsg, (int file, struct msghdr *message, int flags), (file, message, flags), flags)

WRAP_POLL(poll, (struct pollfd *files, nfds_t count, int limit), (files, count, limit))
WRAP_POLL(ppoll,
          (struct pollfd *files, nfds_t count, const struct timespec *limit, const sigset_t *mask),
          (files, count, limit, mask))
WRAP_POLL(select, (int count, fd_set *in, fd_set *out, fd_set *other, struct timeval *limit),
          (count, in, out, other, limit))
WRAP_POLL(pselect,
          (int count, fd_set *in, fd_set *out, fd_set *other, const struct timespec *limit,
           const sigset_t *mask),
          (count, in, out, other, limit, mask))
WRAP_POLL(epoll_wait, (int set, struct epoll_event *events, int count, int limit),
          (set, events, count, limit))
WRAP_POLL(epoll_pwait,
          (int set, struct epoll_event *events, int count, int limit, const sigset_t *mask),
          (set, events, count, limit, mask))
WRAP_POLL(epoll_pwait2,
          (int set, struct epoll_event *events, int count, const struct timespec *limit,
           const sigset_t *mask),
          (set, events, count, limit, mask))

/* _FORTIFY_SOURCE makes a program call these in place of the plain ones. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
WRAP_RECEIVE(__read_chk, (int file, void *data, size_t size, size_t room),
             (file, data, size, room), 0)
WRAP_RECEIVE(__recv_chk, (int file, void *data, size_t size, size_t room, int flags),
             (file, data, size, room, flags), flags)
WRAP_RECEIVE(__recvfrom_chk,
             (int file, void *data, size_t size, size_t room, int flags, __SOCKADDR_ARG from,
              socklen_t *from_size),
             (file, data, size, room, flags, from, from_size), flags)
WRAP_POLL(__poll_chk, (struct pollfd *files, nfds_t count, int limit, size_t room),
          (files, count, limit, room))
WRAP_POLL(__ppoll_chk,
          (struct pollfd *files, nfds_t count, const struct timespec *limit, const sigset_t *mask,
           size_t room),
          (files, count, limit, mask, room))
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

WRAP_SLEEP(unsigned, sleep, (unsigned seconds), (seconds))
WRAP_SLEEP(int, usleep, (useconds_t microseconds), (microseconds))
WRAP_SLEEP(int, nanosleep, (const struct timespec *time, struct timespec *left), (time, left))
WRAP_SLEEP(int, thrd_sleep, (const struct timespec *time, struct timespec *left), (time, left))
WRAP_SLEEP(int, clock_nanosleep,
           (clockid_t clock, int flags, const struct timespec *time, struct timespec *left),
           (clock, flags, time, left))
WRAP_BLOCKING(FLAG_ON_DISK, int, fsync, (int file), (file))
WRAP_BLOCKING(FLAG_ON_DISK, int, fdatasync, (int file), (file))
WRAP_BLOCKING(0, int, connect, (int file, __CONST_SOCKADDR_ARG to, socklen_t size),
              (file, to, size))

WRAP_FRAGILE(ssize_t, msgrcv, (int queue, void *data, size_t size, long type, int flags),
             (queue, data, size, type, flags))
WRAP_FRAGILE(int, msgsnd, (int queue, const void *data, size_t size, int flags),
             (queue, data, size, flags))
WRAP_FRAGILE(int, semop, (int set, struct sembuf *steps, size_t count), (set, steps, count))
WRAP_FRAGILE(int, semtimedop,
             (int set, struct sembuf *steps, size_t count, const struct timespec *limit),
             (set, steps, count, limit))
WRAP_FRAGILE(ssize_t, getrandom, (void *data, size_t size, unsigned flags), (data, size, flags))
WRAP_FRAGILE(ssize_t, sendfile, (int to, int from, off_t *offset, size_t size),
             (to, from, offset, size))
WRAP_FRAGILE(ssize_t, sendfile64, (int to, int from, off64_t *offset, size_t size),
             (to, from, offset, size))
WRAP_FRAGILE(ssize_t, splice,
             (int from, off64_t *from_offset, int to, off64_t *to_offset, size_t size,
              unsigned flags),
             (from, from_offset, to, to_offset, size, flags))
/* clang-format on */

static ssize_t bytes_in(const struct mmsghdr *messages, int count) {
    ssize_t bytes = count < 0 ? -1 : 0;
    for (int i = 0; i < count; i++)
        bytes += messages[i].msg_len;
    return bytes;
}

EXPORTED int sendmmsg(int file, struct mmsghdr *messages, unsigned most, int flags) {
    Channel channel = begin_transfer(file, true);
    int count = REAL(sendmmsg)(file, messages, most, flags);
    end_sending(channel, bytes_in(messages, count));
    return count;
}

EXPORTED int recvmmsg(int file, struct mmsghdr *messages, unsigned most, int flags,
                      struct timespec *limit) {
    Channel channel = begin_transfer(file, false);
    int count = REAL(recvmmsg)(file, messages, most, flags, limit);
    end_receiving(channel, bytes_in(messages, count), flags);
    return count;
}

EXPORTED int accept(int file, __SOCKADDR_ARG from, socklen_t *size) {
    begin_call(EVENT_CALL, 0, 0);
    return end_accept(REAL(accept)(file, from, size));
}

EXPORTED int accept4(int file, __SOCKADDR_ARG from, socklen_t *size, int flags) {
    begin_call(EVENT_CALL, 0, 0);
    return end_accept(REAL(accept4)(file, from, size, flags));
}

/* Datagrams that come to a port of the program's choosing are requests. */
EXPORTED int bind(int file, __CONST_SOCKADDR_ARG address, socklen_t size) {
    int result = REAL(bind)(file, address, size);
    if (result != 0 || known_state() != STATE_RECORD)
        return result;
    const struct sockaddr_in *own = address.__sockaddr_in__; /* IPv6 has its port there too */
    if ((own->sin_family == AF_INET || own->sin_family == AF_INET6) && own->sin_port != 0)
        channels_note_served(file);
    return result;
}

EXPORTED int eventfd_write(int file, eventfd_t value) {
    return write(file, &value, sizeof value) == sizeof value ? 0 : -1;
}

EXPORTED int eventfd_read(int file, eventfd_t *value) {
    return read(file, value, sizeof *value) == sizeof *value ? 0 : -1;
}

/* A pair that is made before a window opens may be used inside it. */
EXPORTED int socketpair(int domain, int type, int protocol, int files[2]) {
    int result = REAL(socketpair)(domain, type, protocol, files);
    if (result == 0 && known_state() == STATE_RECORD)
        channels_pair_sockets(files);
    return result;
}
