#include "capture/preload/library/channels.h"

#include <sys/stat.h>

#include "capture/preload/library/recorder.h"
#include "capture/preload/library/table.h"

static uint32_t channel_with_key(uint64_t key) {
    uint32_t number = table_get(key);
    if (number)
        return number;
    number = shared_claim(&shared->object_count, MOST_OBJECTS);
    if (number)
        shared->objects[number].type = OBJECT_CHANNEL;
    return table_replace(key, 0, number);
}

static uint64_t key_of_inode(KeySort sort, const struct stat *status) {
    return table_key(sort, status->st_dev, status->st_ino);
}

/* All eventfds have one inode, with no type, so they go by their descriptors. */
static Channel look_up(int file, bool is_for_sending) {
    struct stat status;
    if (fstat(file, &status) != 0)
        return (Channel){0};
    if (S_ISFIFO(status.st_mode))
        return (Channel){.object = channel_with_key(key_of_inode(KEY_CHANNEL, &status))};
    if (S_ISSOCK(status.st_mode))
        return (Channel){.object = table_get(key_of_inode(
                             is_for_sending ? KEY_CHANNEL_TO_PEER : KEY_CHANNEL, &status))};
    if ((status.st_mode & S_IFMT) == 0)
        return (Channel){channel_with_key(process_key(KEY_EVENT_FILE, (uint64_t)file)), true};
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
