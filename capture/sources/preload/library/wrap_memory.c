/* Keeps the shared memory, which is vast though nearly empty, out of the program's locked memory
 * and out of its limit on addresses. */
#include <linux/capability.h>
#include <sys/mman.h>

#include "capture/sources/preload/library/ranges.h"

/* Ranges with the top bit are the kernel's. */
static size_t own_length(const MemoryRange *range) {
    bool is_own = range->start - (uintptr_t)shared >= shared_bytes && (intptr_t)range->start >= 0;
    return is_own ? range->end - range->start : 0;
}

static bool add_length(const MemoryRange *range, void *total) {
    *(size_t *)total += own_length(range);
    return true;
}

/* It may fail to fill a range, such as a guard page, which mlockall ignores too. */
static bool lock_range(const MemoryRange *range, void *flags) {
    if (own_length(range) > 0)
        RAW_CALL(mlock2, range->start, own_length(range),
                 *(int *)flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
    return true;
}

static bool may_lock(size_t bytes) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};
    struct rlimit64 limit = {0};
    RAW_CALL(capget, &header, sets);
    REAL(prlimit64)(0, RLIMIT_MEMLOCK, NULL, &limit);
    return (sets[0].effective >> CAP_IPC_LOCK & 1) || bytes <= limit.rlim_cur;
}

/* Where the program's own memory is over its limit, the real call gives the right refusal. */
EXPORTED int mlockall(int flags) {
    int error_number = errno;
    size_t total = 0;
    preload_state();
    bool is_valid = !(flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT));
    if (!shared || !is_valid || !(flags & MCL_CURRENT) || !ranges_visit(add_length, &total) ||
        !may_lock(total))
        return REAL(mlockall)(flags);
    if (flags & MCL_FUTURE ? REAL(mlockall)(flags & ~MCL_CURRENT) : munlockall())
        return -1;
    ranges_visit(lock_range, &flags);
    errno = error_number;
    return 0;
}

static rlim64_t with_shared(rlim64_t limit) {
    return limit < RLIM64_INFINITY - shared_bytes ? limit + shared_bytes : RLIM64_INFINITY;
}

static rlim64_t without_shared(rlim64_t limit) {
    return limit != RLIM64_INFINITY && limit >= shared_bytes ? limit - shared_bytes : limit;
}

/* The program sets and sees the limit on its own addresses, and the kernel has the shared ones on
 * top. */
EXPORTED int prlimit64(pid_t id, enum __rlimit_resource resource, const struct rlimit64 *wanted,
                       struct rlimit64 *old) {
    if (resource != RLIMIT_AS || (id != 0 && id != getpid()))
        return REAL(prlimit64)(id, resource, wanted, old);
    preload_state();
    struct rlimit64 raised = {0};
    if (wanted)
        raised = (struct rlimit64){with_shared(wanted->rlim_cur), with_shared(wanted->rlim_max)};
    int result = REAL(prlimit64)(id, resource, wanted ? &raised : NULL, old);
    if (result == 0 && old)
        *old = (struct rlimit64){without_shared(old->rlim_cur), without_shared(old->rlim_max)};
    return result;
}

_Static_assert(sizeof(struct rlimit) == sizeof(struct rlimit64), "both sets of calls are the same");

EXPORTED int prlimit(pid_t id, enum __rlimit_resource resource, const struct rlimit *wanted,
                     struct rlimit *old) {
    return prlimit64(id, resource, (const struct rlimit64 *)wanted, (struct rlimit64 *)old);
}

EXPORTED int setrlimit(__rlimit_resource_t resource, const struct rlimit *wanted) {
    return prlimit(0, resource, wanted, NULL);
}

EXPORTED int setrlimit64(__rlimit_resource_t resource, const struct rlimit64 *wanted) {
    return prlimit64(0, resource, wanted, NULL);
}

EXPORTED int getrlimit(__rlimit_resource_t resource, struct rlimit *old) {
    return prlimit(0, resource, NULL, old);
}

EXPORTED int getrlimit64(__rlimit_resource_t resource, struct rlimit64 *old) {
    return prlimit64(0, resource, NULL, old);
}
