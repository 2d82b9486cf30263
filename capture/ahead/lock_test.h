/* Tells the atomic instruction that takes a lock from any other, by letting a copy of the thread
 * meet itself there: if it has to wait the second time, that is a lock. */
#pragma once

#include "capture/arch/thread_copy.h"
#include "capture/history/event.h"

typedef enum { TEST_SHOWS_NOTHING, TEST_SHOWS_NO_LOCK, TEST_SHOWS_LOCK } LockTestResult;

/* The copy is at the atomic, and is left there. A lock's type is told by how the copy waits. */
LockTestResult test_for_lock(ThreadCopy *copy, ObjectType *type);
