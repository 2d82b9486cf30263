/* Optional marks for a program that smpsim records or monitors. There is nothing to link, and
 * without smpsim each costs one call into the C library that does nothing.
 *
 *     smpsim_name_lock(&table->mutex, "table");    after the lock is initialised, before it is used
 *     smpsim_commit();                             at the end of each transaction
 */
#ifndef SMPSIM_H
#define SMPSIM_H

#include <errno.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The marks travel as calls of confstr with names that no system has, which smpsim intercepts. */
enum { SMPSIM_MARK_COMMIT = 0x534d5001, SMPSIM_MARK_NAME = 0x534d5002 };

extern size_t smpsim_confstr(int name, const void *argument, size_t unused) __asm__("confstr");

static __inline__ void smpsim_mark(int mark, const void *argument) {
    int saved = errno;
    smpsim_confstr(mark, argument, 0);
    errno = saved;
}

static __inline__ void smpsim_commit(void) {
    smpsim_mark(SMPSIM_MARK_COMMIT, NULL);
}

/* Locks with the same name are one row of the results. The name is copied, up to 95 bytes. */
static __inline__ void smpsim_name_lock(const void *lock, const char *name) {
    const void *pair[2];
    pair[0] = lock;
    pair[1] = name;
    smpsim_mark(SMPSIM_MARK_NAME, pair);
}

#ifdef __cplusplus
}
#endif
#endif
