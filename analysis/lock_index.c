#include "analysis/lock_index.h"

bool lock_index_init(LockIndex *index, const Model *model) {
    *index = (LockIndex){.model = model};
    for (uint32_t i = 0; i < model->lock_count; i++)
        if (names_add(&index->names, 0, model->locks[i].name) == NO_NAME)
            return false;
    return true;
}
