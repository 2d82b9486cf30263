/* The changes that can be made to a lock. */
#pragma once

#include "analysis/trials.h"

typedef struct {
    enum { CHANGE_REMOVE, CHANGE_HOLDS, CHANGE_SHARDS, CHANGE_KIND, CHANGE_PRIVATE } type;
    double amount; /* the new hold_scale or shards */
    const LockKind *kind;
} Change;

enum { MOST_CHANGES = 12 };

/* Those worth trying on a lock, short of its removal. Returns how many. */
size_t changes_for(const Model *model, const LockSpec *lock, Change changes[MOST_CHANGES]);

/* Adds a trial with the change, and describes it. A NULL lock stands for every one. */
bool change_try(Trials *trials, const Model *from, const char *lock, Change change, Advice *advice);
