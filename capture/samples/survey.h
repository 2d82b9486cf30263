/* The steps of find_sharing, and what they share: from the bursts' accesses to the locks that they
 * are under, the lines that threads share, and the rows of the trace. */
#pragma once

#include "capture/arch/thread_copy.h"
#include "capture/history/vote.h"
#include "capture/names/ranges.h"
#include "capture/samples/profile.h"

typedef enum { ROLE_DATA, ROLE_TAKES, ROLE_GIVES, ROLE_IN_RECORDED_OBJECT } AccessRole;

/* What is known of one access. Locks, lines and rows are numbered from 1. */
typedef struct {
    uint64_t place; /* the same in every process that shares it */
    uint32_t lock;  /* that it takes or gives */
    uint32_t under; /* the outermost other lock that is held, of those that threads share */
    uint32_t line;  /* if that is shared */
    uint32_t waits; /* for lines, one after another, from the start of its hold to its end */
    AccessRole role;
} SeenAccess;

typedef struct {
    const PlacedSample *sample;
    SeenAccess *seen;
    uint32_t far_lines; /* that no other burst used, and that may well have missed every cache */
    double stretch;     /* from its estimated times to its thread's */
} SeenBurst;

typedef struct {
    uint64_t place;
    uint32_t recorded; /* the history's object, if it is no hidden lock */
    uint32_t first_thread;
    ObjectType type;
    bool is_shared, was_waited_for;
    uint32_t proved_takes, joins, held_samples, writer_samples;
    uint32_t takes, whole_holds; /* the second ended in the same burst */
    uint32_t holds, line_waits;  /* seen wholly or in part, and their waits for shared lines */
    const ThreadSample *sample;  /* one that has it, and its address there */
    uint64_t address;
    const SampledAccess *take; /* in that sample, or NULL */
    uint32_t row, object;
} SeenLock;

typedef struct {
    bool is_falsely_shared;
    uint32_t owner;         /* the lock that it only moves under, or 0 */
    uint32_t lock;          /* a hidden one that lies in it, or 0 */
    uint32_t last_hold;     /* in which it was counted */
    uint32_t waits;         /* as for the access that fetched it there */
    const SeenBurst *burst; /* these two give one of its commonest writes */
    uint32_t access;
    uint32_t lead;
    uint32_t row, object;
} SharedLine;

typedef struct {
    Profile *profile;
    History *history;
    Arena arena;
    ARRAY(SeenBurst) bursts; /* in the order of the profile */
    NumberMap lock_places;
    ARRAY(SeenLock) locks;
    double spun_share; /* of the ticks that fell in a hidden lock's hold, by the spins for it */
    ARRAY(SharedLine) lines;
    NumberMap named_places; /* in the code, numbered like their names */
    ARRAY(const char *) place_names;
    const ThreadSample *unwound; /* the last one that was, and what that gave */
    Location own_frame;
} Survey;

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares the name */
#define FOR_EACH_BURST(burst, survey)                                                              \
    for (SeenBurst *burst = (survey)->bursts.items;                                                \
         (burst) && (burst) < (survey)->bursts.items + (survey)->bursts.count; (burst)++)
/* NOLINTEND(bugprone-macro-parentheses) */

uint64_t place_in_sample(const ThreadSample *sample, uint64_t address);

void survey_locks(Survey *survey);
void survey_lines(Survey *survey);
void make_strands(Survey *survey);

/* A row of the trace: the lines of one variable, or those that one routine writes; or such locks.
 */
typedef struct {
    const char *name;
    bool is_lock, is_long; /* its holds outlast most bursts */
    double weight, false_weight;
    uint64_t takes, whole_holds, held_samples;
    Snippet *snippets; /* by burst */
} SampledRow;

/* Fills the snippets of a row of locks, whose members have their objects. */
void make_lock_snippets(Survey *survey, SampledRow *row, uint32_t number);

/* The routine and the line of an access, with the caller if that is the system's own code. */
const char *name_access(Survey *survey, const ThreadSample *sample, const SampledAccess *access);
