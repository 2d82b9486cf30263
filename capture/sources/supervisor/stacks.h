/* Follows a stopped thread's frames, through Go's, Java's and native code. */
#pragma once

#include "capture/sources/supervisor/code.h"

/* Gives the sample the copy's place and its stack. Returns the innermost task of the runtime's that
 * is on that. */
RuntimeTask stack_take(CodeIndex *index, ThreadCopy *copy, ThreadSample *sample);
