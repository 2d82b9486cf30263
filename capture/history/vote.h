/* Whether one user has most of something's uses, by Boyer and Moore's vote. */
#pragma once

#include <stdint.h>

typedef struct {
    uint32_t leader, lead, count;
} Vote;

static inline void vote_for(Vote *vote, uint32_t user) {
    vote->count++;
    vote->leader = vote->lead == 0 ? user : vote->leader;
    vote->lead = vote->leader == user ? vote->lead + 1 : vote->lead - 1;
}

/* About how many times it can have changed hands. */
static inline uint32_t vote_changes(Vote vote) {
    return vote.count - vote.lead;
}
