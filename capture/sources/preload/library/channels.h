/* Finds the channel that a descriptor leads to: a pipe, one direction of a connection, or an
 * eventfd. What comes through one may have been sent by another thread of the program. */
#pragma once

#include "capture/sources/preload/library/preload.h"

#pragma GCC visibility push(hidden)

typedef struct {
    uint32_t object;   /* 0 if the descriptor is of something else, such as a file */
    uint32_t requests; /* for a socket that the program serves, its incoming channel */
    bool is_counter;   /* one read takes all that has been written */
} Channel;

Channel channel_of(int file, bool is_for_sending);
void channels_pair_sockets(const int files[2]);
void channels_note_served(int file);

#pragma GCC visibility pop
