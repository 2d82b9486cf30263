/* The kernel writes a thread's real CPU into its rseq area, so that cannot be pretended. smpsim
 * doubts the recording of a program that reads it. */
#pragma once

#pragma GCC visibility push(hidden)

/* Looks for a module, other than the C library's own, that links to that area. */
void rseq_look_for_users(void);

void rseq_note_user(void);

#pragma GCC visibility pop
