/* What programs ask of the kernel by syscall(), as Rust and C++20 do for futexes. */
#include <linux/futex.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <stdarg.h>

#include "capture/sources/preload/library/calls.h"
#include "capture/sources/preload/library/cpus.h"
#include "capture/sources/preload/library/probes.h"
#include "capture/sources/preload/library/ranges.h"
#include "capture/sources/preload/library/rseq.h"
#include "capture/sources/preload/library/words.h"
#include "capture/sources/preload/library/wrap_yields.h"

/* Older headers lack these, which have the same numbers on every processor. */
enum { CALL_FUTEX_WAITV = 449, CALL_FUTEX_WAKE = 454, CALL_FUTEX_WAIT = 455 };

HOT_INLINE long pass_on(long number, void *const *words) {
    return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

/* The word may have been freed already, so it goes by its address alone. */
static uint32_t futex_at(uintptr_t address, bool is_private, const void *caller) {
    Busy busy = own_work_begin();
    const MemoryRange *range = is_private ? NULL : range_holding(address, true);
    uint64_t key = range && range->is_shared
                       ? table_key(KEY_PLACE_IN_FILE, OBJECT_FUTEX, place_in_file(range, address))
                       : process_key(KEY_FUTEX, address);
    uint32_t futex = object_with_key(key, OBJECT_FUTEX);
    if (futex && !shared->objects[futex].parameter)
        shared->objects[futex].parameter = site_of((uintptr_t)caller);
    shared->objects[futex].address = futex ? address : 0;
    own_work_end(busy);
    return futex;
}

/* Threads sleep on a mutex for one value alone. A condition's keeps rising, and a reader-writer
 * lock's leaps up and down. */
static void note_sleep(uint32_t futex, uint32_t value) {
    const uint32_t was_set = 1U << 31;
    Object *object = &shared->objects[futex];
    uint32_t last = atomic_exchange(&object->counter, value | was_set);
    if (!futex || !last)
        return;
    object->has_varied |= last != (value | was_set);
    bool is_large = value >= LEAST_WRITERS_VALUE;
    bool counts_readers = is_large && (object->has_varied || shows_readers(value));
    object->is_lock |= is_large && last - LEAST_WRITERS_VALUE >= (value | was_set);
    if ((object->has_varied && !counts_readers) || object->user == this_thread.lane->thread)
        return;
    shared_watch_lock(shared,
                      (LockWord){object->address, process.image, sizeof value,
                                 .is_free_at_zero = value != 0, .counts_readers = counts_readers});
    if (value != 0 && !counts_readers && shared->runs_on_one_cpu && is_ticking()) {
        Busy busy = own_work_begin();
        word_watch(object->address, sizeof value, value, LOCK_WATCH_NS);
        own_work_end(busy);
    }
}

/* A lock that wakes whether or not anyone sleeps may never be slept on, on one CPU: its wakes are
 * where threads lose that CPU. The word is free at each of them. */
static void note_wake(uint32_t futex) {
    enum { WAKES_THAT_SHOW = 4 };
    Object *object = &shared->objects[futex];
    if (!futex || object->wakes >= WAKES_THAT_SHOW || !is_ticking())
        return;
    uint32_t value = 0;
    Busy busy = own_work_begin();
    bool is_alike = read_own_memory(object->address, &value, sizeof value) && value <= 1 &&
                    (object->wakes == 0 || value == object->free_value);
    object->free_value = (uint8_t)value;
    object->wakes = is_alike ? object->wakes + 1 : UINT8_MAX;
    if (object->wakes == WAKES_THAT_SHOW && !object->counter)
        shared_watch_lock(shared, (LockWord){object->address, process.image, sizeof value,
                                             .is_free_at_zero = value == 0});
    own_work_end(busy);
}

static long pass_on_unlogged(long number, void *const *words) {
    before_blocking();
    long result = pass_on(number, words);
    after_call();
    return result;
}

static void begin_wait(uint32_t futex) {
    recorder_emit(EVENT_WAIT_BEGIN, futex, recorder_serial(), 0);
    recorder_pause_to_wait();
}

static long end_wait(uint32_t futex, long result) {
    bool has_timed_out = result < 0 && errno == ETIMEDOUT;
    ThreadState state = preload_state();
    probe_resumed(state, has_timed_out, futex);
    if (state == STATE_RECORD && !has_timed_out)
        recorder_emit(EVENT_WAIT_END, futex, recorder_serial(), 0);
    return result;
}

static long wake_futex(uint32_t futex, long number, void *const *words) {
    bool is_for_one = (int)(intptr_t)words[2] == 1;
    note_wake(futex);
    recorder_emit(is_for_one ? EVENT_SIGNAL : EVENT_BROADCAST, futex, recorder_serial(), 0);
    recorder_pause();
    long result = pass_on(number, words);
    recorder_resume();
    return result;
}

static long use_futex(long number, void *const *words, const void *caller) {
    int flags = (int)(intptr_t)words[number == SYS_futex ? 1 : 3];
    int command = number == CALL_FUTEX_WAIT   ? FUTEX_WAIT
                  : number == CALL_FUTEX_WAKE ? FUTEX_WAKE
                                              : flags & FUTEX_CMD_MASK;
    bool waits = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
    if (!waits && command != FUTEX_WAKE && command != FUTEX_WAKE_BITSET)
        return pass_on_unlogged(number, words);
    uint32_t futex = futex_at((uintptr_t)words[0], flags & FUTEX_PRIVATE_FLAG, caller);
    if (!waits)
        return wake_futex(futex, number, words);
    note_sleep(futex, (uint32_t)(uintptr_t)words[number == SYS_futex ? 2 : 1]);
    shared->objects[futex].user = this_thread.lane->thread;
    begin_wait(futex);
    return end_wait(futex, pass_on(number, words));
}

/* One of the words that futex_waitv waits on. */
typedef struct {
    uint64_t value, address;
    uint32_t flags, unused;
} WaitvEntry;

/* For a call that did not sleep. The first stands in if none has changed. */
static long find_changed(const WaitvEntry *list, unsigned count) {
    int error_number = errno;
    long changed = 0;
    uint32_t value;
    for (unsigned i = count; i-- > 0;)
        if (read_own_memory(list[i].address, &value, sizeof value) && value != list[i].value)
            changed = i;
    errno = error_number;
    return changed;
}

/* The call returns the place of the word that woke it. */
static long wait_on_several(void *const *words, const void *caller) {
    const WaitvEntry *list = words[0];
    if (!list || !(unsigned)(uintptr_t)words[1])
        return pass_on(CALL_FUTEX_WAITV, words);
    uint32_t futex = futex_at(list->address, list->flags & FUTEX_PRIVATE_FLAG, caller);
    begin_wait(futex);
    long woken = pass_on(CALL_FUTEX_WAITV, words);
    long place = woken < 0 && errno == EAGAIN && preload_state() == STATE_RECORD
                     ? find_changed(list, (unsigned)(uintptr_t)words[1])
                     : woken;
    if (place > 0 && preload_state() == STATE_RECORD) {
        recorder_resume();
        futex = futex_at(list[place].address, list[place].flags & FUTEX_PRIVATE_FLAG, caller);
    }
    return end_wait(futex, woken);
}

/* A child with its parent's memory, or with another stack, could not return through here. */
static bool is_plain_fork(long number, void *const *words) {
    const struct clone_args *request = words[0];
    if (number == SYS_clone3)
        return request && (size_t)words[1] >= CLONE_ARGS_SIZE_VER0 &&
               !(request->flags & CLONE_VM) && !request->stack;
#ifdef SYS_fork
    if (number == SYS_fork)
        return true;
#endif
    return number == SYS_clone && !((uintptr_t)words[0] & CLONE_VM) && !words[1];
}

EXPORTED long syscall(long number, ...) {
    va_list list;
    va_start(list, number);
    void *words[6];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = va_arg(list, void *);
    va_end(list);
    if ((number == SYS_futex || number == CALL_FUTEX_WAIT || number == CALL_FUTEX_WAKE) &&
        is_logged_here())
        return use_futex(number, words, CALLER);
    if (number == CALL_FUTEX_WAITV && is_logged_here())
        return wait_on_several(words, CALLER);
    if (is_plain_fork(number, words)) {
        preload_before_fork();
        return preload_end_fork((pid_t)pass_on(number, words));
    }
    if (number == SYS_rseq && is_pretending())
        rseq_note_user();
    if (number == SYS_sched_yield)
        return yield(CALLER);
    unsigned operation = (unsigned)(uintptr_t)words[0];
    if (number == SYS_seccomp && operation == SECCOMP_SET_MODE_FILTER)
        guard_against_seccomp(SECCOMP_MODE_FILTER, words[2]);
    if (number == SYS_seccomp && operation == SECCOMP_SET_MODE_STRICT &&
        !(unsigned)(uintptr_t)words[1])
        guard_against_seccomp(SECCOMP_MODE_STRICT, NULL);
    if (number == SYS_sched_getaffinity && is_pretending())
        return cpus_raw_affinity((pid_t)(intptr_t)words[0], (unsigned)(uintptr_t)words[1],
                                 words[2]);
    if (number == SYS_sched_setaffinity && is_pretending())
        return sched_setaffinity((pid_t)(intptr_t)words[0], (unsigned)(uintptr_t)words[1],
                                 words[2]);
    if (number == SYS_getcpu && is_pretending())
        return getcpu(words[0], words[1]);
    if (number == SYS_sigaltstack)
        return sigaltstack(words[0], words[1]);
    return pass_on_unlogged(number, words);
}
