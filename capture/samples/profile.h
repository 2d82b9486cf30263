/* A run's samples, each at its place in the history of the same run. All that works on a profile
 * sets the history's has_failed if memory runs out. */
#pragma once

#include "capture/ahead/sample.h"
#include "capture/history/history.h"
#include "capture/names/symbols.h"

typedef struct {
    const ThreadSample *taken; /* these lie in the order of their times */
    uint32_t thread;
    uint32_t next_event; /* of that thread */
    uint64_t at_work;
    const SampledAccess *accesses; /* of its burst */
    uint32_t access_count;
    uint32_t thinned_lock;  /* a shared one that it fell under, in a hold that is gone; or 0 */
    uint32_t routine, flow; /* as the history numbers them, once they are known */
} PlacedSample;

typedef struct {
    History *history;
    Symbols symbols;
    ARRAY(PlacedSample) samples; /* by thread, and then by time, once it is sorted */
    ARRAY(const ThreadSample *) landmarks;
    const SampledAccess *accesses; /* that the samples refer to */
    size_t access_room;
    NumberMap false_locks; /* the addresses of words that are taken as locks are, but are none */
} Profile;

enum { DEEPEST_STACK = 48 };

typedef struct {
    Location frames[DEEPEST_STACK]; /* as return addresses, innermost first */
    size_t count;
} CallStack;

/* The thread has just had the last of its events so far, and then so much work. */
void profile_add(Profile *profile, uint32_t thread, uint64_t work, const ThreadSample *sample,
                 uint32_t thinned_lock);

/* NULL if there are none such: the program could have written anything over a sample. */
const SampledAccess *profile_accesses(const Profile *profile, uint32_t first, uint32_t count);

void profile_sort(Profile *profile);
void profile_free(Profile *profile);

Location profile_locate(const ThreadSample *sample, uint64_t address);
void profile_unwind(Profile *profile, const ThreadSample *sample, CallStack *stack);

/* Whether it is the C library's, a language's own or smpsim's, which nobody goes there to change.
 */
bool is_system_code(Profile *profile, Location location);

bool is_openmp_module(const Profile *profile, Location location);

/* The innermost frame in other code than that, if there is one. */
Location profile_own_frame(Profile *profile, const ThreadSample *sample);

static inline double sample_ns(const PlacedSample *sample) {
    return sample->taken->user_ns + sample->taken->kernel_ns;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares the name */
#define FOR_EACH_SAMPLE(sample, profile)                                                           \
    for (const PlacedSample *sample = (profile)->samples.items;                                    \
         (sample) && (sample) < (profile)->samples.items + (profile)->samples.count; (sample)++)
#define FOR_EACH_HELD(lock, sample)                                                                \
    for (const HeldLock *lock = (sample)->held; (lock) - (sample)->held < (sample)->held_count &&  \
                                                (lock) - (sample)->held < MOST_HELD_WORDS;         \
         (lock)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The steps that follow, in their order. The first comes before the history is resolved, and the
 * others once its locks have their names. */
void mark_hidden_locks(Profile *profile);
void find_sharing(Profile *profile);
void name_routines(Profile *profile);
void measure_traffic(Profile *profile);
void spread_samples(Profile *profile);
void doubt_what_samples_show(Profile *profile);
