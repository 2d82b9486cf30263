/* The table of lock kinds. */
#pragma once

#include "locks/lock.h"

/* One row for each kind, naming the LockKind that its file defines. */
#define EACH_LOCK_KIND(ROW)                                                                        \
    ROW(SPIN_LOCK)                                                                                 \
    ROW(SUSPEND_LOCK)                                                                              \
    ROW(HYBRID_LOCK)                                                                               \
    ROW(TAS_LOCK)                                                                                  \
    ROW(TTAS_LOCK)                                                                                 \
    ROW(TICKET_LOCK)                                                                               \
    ROW(MCS_LOCK)                                                                                  \
    ROW(CNA_LOCK)                                                                                  \
    ROW(FUTEX_LOCK)                                                                                \
    ROW(HEIR_LOCK)                                                                                 \
    ROW(ADAPTIVE_LOCK)                                                                             \
    ROW(RWSPIN_LOCK)                                                                               \
    ROW(RWSUSPEND_LOCK)                                                                            \
    ROW(RWLOCK_LOCK)                                                                               \
    ROW(RWSEM_LOCK)                                                                                \
    ROW(PI_LOCK)

#define DECLARE_LOCK_KIND(kind) extern const LockKind kind;
EACH_LOCK_KIND(DECLARE_LOCK_KIND)

/* What a row has in place of a kind if it is a cache line. It has no algorithm. */
extern const LockKind CACHE_LINE;

extern const LockKind *const LOCK_KINDS[];
extern const size_t LOCK_KIND_COUNT;

/* Ignores case. The caller puts the place before an error. */
const LockKind *lock_kind_find(const char *name, Error *error);

/* A lock with no option set. */
LockSpec lock_spec_default(const char *name, const LockKind *kind);

bool lock_may_sleep(const LockSpec *lock);
