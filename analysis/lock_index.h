/* Finds a model's locks by name, and tells what they are to its threads. */
#pragma once

#include "sim/model.h"

typedef struct {
    const Model *model;
    Names names;
} LockIndex;

/* The index must be freed either way. Returns false if memory runs out. */
bool lock_index_init(LockIndex *index, const Model *model);

/* The name must be one of the model's. */
static inline uint32_t lock_index_number(const LockIndex *index, const char *name) {
    return names_find(&index->names, 0, name);
}

static inline const LockSpec *lock_index_find(const LockIndex *index, const char *name) {
    return &index->model->locks[lock_index_number(index, name)];
}

static inline void lock_index_free(LockIndex *index) {
    names_free(&index->names);
}

/* Whether threads can meet at it. */
static inline bool is_contendable(const LockSpec *lock) {
    return !lock->is_line && !lock->is_private && !lock->is_per_cpu && !lock->is_removed &&
           !lock->has_one_user;
}
