#include "capture/sources/preload/library/channels.h"

#include <netinet/in.h>
#include <sys/stat.h>

#include "capture/sources/preload/library/objects.h"
#include "capture/sources/preload/library/recorder.h"

static uint32_t channel_with_key(uint64_t key) {
    return object_with_key(key, OBJECT_CHANNEL);
}

static uint64_t key_of_inode(KeySort sort, const struct stat *status) {
    return table_key(sort, status->st_dev, status->st_ino);
}

/* One end of a network connection, as the other end sees it too; 0 for any other socket. An IPv4
 * address is the last word of the IPv6 address that stands for it. */
static uint64_t end_of(int file, bool is_peer) {
    union {
        struct sockaddr_in old;
        struct sockaddr_in6 new;
    } address = {.new = {0}};
    socklen_t size = sizeof address;
    (void)(is_peer ? RAW_CALL(getpeername, file, &address, &size)
                   : RAW_CALL(getsockname, file, &address, &size));
    if (address.old.sin_family == AF_INET)
        return (uint64_t)address.old.sin_addr.s_addr << 16 | address.old.sin_port;
    return address.new.sin6_family == AF_INET6
               ? (uint64_t)address.new.sin6_addr.s6_addr32[3] << 16 | address.new.sin6_port
               : 0;
}

/* If both ends of a network connection are the program's, they come to the same two channels. */
static void learn_socket(int file, const struct stat *status) {
    uint64_t own = end_of(file, false);
    uint64_t peer = end_of(file, true);
    uint64_t in = key_of_inode(KEY_CHANNEL, status);
    uint64_t out = key_of_inode(KEY_CHANNEL_TO_PEER, status);
    table_put(in, channel_with_key(peer ? table_key(KEY_ROUTE, peer, own) : in));
    table_put(out, channel_with_key(peer ? table_key(KEY_ROUTE, own, peer) : out));
}

static Channel look_up_socket(int file, const struct stat *status, bool is_for_sending) {
    if (!table_get(key_of_inode(KEY_CHANNEL, status)))
        learn_socket(file, status);
    uint32_t in = table_get(key_of_inode(KEY_CHANNEL, status));
    return (Channel){is_for_sending ? table_get(key_of_inode(KEY_CHANNEL_TO_PEER, status)) : in,
                     .requests = table_get(key_of_inode(KEY_ACCEPTED, status)) ? in : 0};
}

/* All eventfds have one inode, with no type, so they go by their descriptors. */
static Channel look_up(int file, bool is_for_sending) {
    struct stat status;
    if (fstat(file, &status) != 0)
        return (Channel){0};
    if (S_ISFIFO(status.st_mode))
        return (Channel){.object = channel_with_key(key_of_inode(KEY_CHANNEL, &status))};
    if (S_ISSOCK(status.st_mode))
        return look_up_socket(file, &status, is_for_sending);
    if ((status.st_mode & S_IFMT) == 0)
        return (Channel){channel_with_key(process_key(KEY_EVENT_FILE, (uint64_t)file)),
                         .is_counter = true};
    return (Channel){0};
}

Channel channel_of(int file, bool is_for_sending) {
    Busy busy = own_work_begin();
    Channel channel = look_up(file, is_for_sending);
    own_work_end(busy);
    return channel;
}

void channels_pair_sockets(const int files[2]) {
    Busy busy = own_work_begin();
    struct stat ends[2];
    if (fstat(files[0], &ends[0]) == 0 && fstat(files[1], &ends[1]) == 0)
        for (size_t i = 0; i < 2; i++)
            table_put(key_of_inode(KEY_CHANNEL_TO_PEER, &ends[i]),
                      channel_with_key(key_of_inode(KEY_CHANNEL, &ends[1 - i])));
    own_work_end(busy);
}

void channels_note_served(int file) {
    Busy busy = own_work_begin();
    struct stat status;
    if (fstat(file, &status) == 0)
        table_put(key_of_inode(KEY_ACCEPTED, &status), 1);
    own_work_end(busy);
}
