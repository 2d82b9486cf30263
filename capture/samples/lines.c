/* Finds the cache lines that threads use at the same time, and not just one after the other.
 *
 * On one CPU, a buffer that is handed from thread to thread looks much like one that they share.
 * It is shared for sure if another thread used it while one that was using it had merely lost the
 * CPU. Failing that, it takes a sign that no handing on would give: atomics, a static variable
 * with several writers, or threads that each keep to bytes of their own.
 *
 * Threads that run in step give better evidence: one used the line while another stood still, just
 * about to use it. Only that counts there, since a runtime moves work from thread to thread. */
#include "capture/samples/survey.h"

enum { SURE_WITNESSES = 2, FEWEST_NEIGHBOURS = 3 };

/* What one burst did with one line. */
typedef struct {
    uint64_t line;
    const ThreadSample *time;
    uint64_t used, written; /* a bit for each byte */
    uint32_t burst, under;
    bool is_atomic, is_static;
} SampledLineUse;

/* What one thread has done with the line in hand. */
typedef struct {
    uint64_t line, used;
    const SampledLineUse *last;
    uint32_t writes_before_last;
    bool has_written;
} LineUser;

typedef struct {
    Survey *survey;
    ARRAY(SampledLineUse) uses;
    LineUser *users; /* by thread */
    NumberMap shared_lines;
} LineSearch;

static uint64_t bytes_of(const SampledAccess *access) {
    uint64_t bytes = access->size >= LINE_BYTES ? UINT64_MAX : (UINT64_C(1) << access->size) - 1;
    return bytes << access->address % LINE_BYTES;
}

static bool is_data(const Survey *survey, const SeenAccess *seen) {
    return seen->role != ROLE_IN_RECORDED_OBJECT && !survey->locks.items[seen->lock].recorded;
}

/* Its first write decides which lock it is under. */
static void list_uses(LineSearch *search, const SeenBurst *burst) {
    Survey *survey = search->survey;
    const PlacedSample *sample = burst->sample;
    NumberMap lines = {0};
    size_t first = search->uses.count;
    for (uint32_t i = 0; i < sample->access_count && !survey->history->has_failed; i++) {
        const SampledAccess *access = &sample->accesses[i];
        const SeenAccess *seen = &burst->seen[i];
        if (!is_data(survey, seen))
            continue;
        uint32_t number = number_map_add(&lines, seen->place / LINE_BYTES);
        survey->history->has_failed |= number == NO_NUMBER;
        if (first + number == search->uses.count)
            PUSH_OR_FAIL(survey->history, search->uses,
                         (SampledLineUse){
                             seen->place / LINE_BYTES, sample->taken,
                             .burst = (uint32_t)(burst - survey->bursts.items), seen->under,
                             .is_static = profile_locate(sample->taken, access->address).module});
        if (survey->history->has_failed || !search->uses.items)
            break;
        SampledLineUse *use = &search->uses.items[first + number];
        use->under = access->sort != ACCESS_READ && !use->written ? seen->under : use->under;
        use->used |= bytes_of(access);
        use->written |= access->sort != ACCESS_READ ? bytes_of(access) : 0;
        use->is_atomic |= access->sort == ACCESS_ATOMIC;
    }
    number_map_free(&lines);
}

static int compare_uses(const void *left, const void *right) {
    const SampledLineUse *a = left;
    const SampledLineUse *b = right;
    return a->line != b->line ? ORDER_OF(a->line, b->line) : ORDER_OF(a->time, b->time);
}

typedef struct {
    uint64_t used, used_by_several, written;
    uint32_t threads, writers, writes;
    uint32_t returns, witnesses; /* of a thread, after another; and those with no event between */
    uint32_t meetings;           /* of threads that ran in step */
    const SampledLineUse *standing,
        *standing_writer; /* of the uses so far, those that wait longest */
    bool is_atomic, has_coevals;
    Vote under;
} LineEvidence;

static bool lived_together(const HistoryThread *a, const HistoryThread *b) {
    return a->spawned_at < b->ended_at && b->spawned_at < a->ended_at;
}

static const ThreadSample *last_beside(const SampledLineUse *use) {
    return use->time + use->time->later_beside;
}

static uint32_t thread_of(const Survey *survey, const SampledLineUse *use) {
    return survey->bursts.items[use->burst].sample->thread;
}

static void note_meeting(const Survey *survey, LineEvidence *evidence, const SampledLineUse *use) {
    const SampledLineUse *other = use->written ? evidence->standing : evidence->standing_writer;
    evidence->meetings += other && use->time <= last_beside(other) &&
                          thread_of(survey, other) != thread_of(survey, use);
    if (!evidence->standing || last_beside(use) > last_beside(evidence->standing))
        evidence->standing = use;
    if (use->written &&
        (!evidence->standing_writer || last_beside(use) > last_beside(evidence->standing_writer)))
        evidence->standing_writer = use;
}

static void add_evidence(LineSearch *search, LineEvidence *evidence, const SampledLineUse *use) {
    const Survey *survey = search->survey;
    const PlacedSample *sample = survey->bursts.items[use->burst].sample;
    LineUser *user = &search->users[sample->thread];
    if (user->line != use->line || !user->last) {
        *user = (LineUser){use->line, .last = NULL};
        if (evidence->threads++ > 0)
            evidence->has_coevals |=
                lived_together(thread_at(survey->history, sample->thread),
                               thread_at(survey->history, thread_of(survey, use - 1)));
    }
    if (survey->history->is_in_step)
        note_meeting(survey, evidence, use);
    if (user->last && user->last + 1 < use) {
        const PlacedSample *last = survey->bursts.items[user->last->burst].sample;
        evidence->returns++;
        evidence->witnesses += last + 1 == sample && last->next_event == sample->next_event &&
                               evidence->writes > user->writes_before_last;
    }
    evidence->used_by_several |= use->used & evidence->used & ~user->used;
    evidence->used |= use->used;
    evidence->written |= use->written;
    evidence->writers += use->written && !user->has_written;
    evidence->is_atomic |= use->is_atomic;
    vote_for(&evidence->under, use->under);
    *user = (LineUser){use->line, user->used | use->used, use, evidence->writes,
                       user->has_written || use->written};
    evidence->writes += use->written != 0;
}

/* A line under a lock moves with it, whether or not the threads run together. */
static bool is_shared(const LineEvidence *evidence, bool is_static, bool is_owned) {
    bool is_false = !(evidence->used_by_several & evidence->written);
    if (evidence->threads < 2 || !evidence->written)
        return false;
    if (evidence->witnesses >= SURE_WITNESSES || is_owned)
        return true;
    if (evidence->writers < 2 || !evidence->has_coevals)
        return false;
    return is_static || (evidence->returns > 0 && (evidence->is_atomic || is_false)) ||
           (is_false && evidence->writers >= FEWEST_NEIGHBOURS);
}

static bool is_shared_in_step(const LineEvidence *evidence, bool is_static, bool is_owned) {
    return evidence->meetings >= (is_owned || evidence->is_atomic ? 1 : SURE_WITNESSES) ||
           (is_static && evidence->writers >= FEWEST_NEIGHBOURS);
}

static void judge_line(LineSearch *search, const SampledLineUse *first, const SampledLineUse *end) {
    Survey *survey = search->survey;
    LineEvidence evidence = {0};
    for (const SampledLineUse *use = first; use < end; use++)
        add_evidence(search, &evidence, use);
    bool is_owned =
        evidence.under.leader && 4 * vote_changes(evidence.under) <= evidence.under.count;
    if (!(survey->history->is_in_step ? is_shared_in_step : is_shared)(&evidence, first->is_static,
                                                                       is_owned))
        return;
    survey->history->has_failed |= number_map_add(&search->shared_lines, first->line) == NO_NUMBER;
    PUSH_OR_FAIL(survey->history, survey->lines,
                 (SharedLine){!(evidence.used_by_several & evidence.written),
                              .owner = is_owned ? evidence.under.leader : 0});
}

/* The processor fetches the next line of a stream ahead. */
static void judge_lines(LineSearch *search) {
    const SampledLineUse *uses = search->uses.items;
    for (size_t first = 0, end = 0; first < search->uses.count; first = end) {
        while (end < search->uses.count && uses[end].line == uses[first].line)
            end++;
        bool follows = first > 0 && uses[first - 1].line + 1 == uses[first].line;
        if (end - first > 1)
            judge_line(search, uses + first, uses + end);
        else
            search->survey->bursts.items[uses[first].burst].far_lines += !follows;
    }
}

static void note_write(SharedLine *line, const SeenBurst *burst, uint32_t access) {
    if (line->lead == 0) {
        line->burst = burst;
        line->access = access;
    }
    bool is_same =
        line->burst->sample->accesses[line->access].pc == burst->sample->accesses[access].pc;
    line->lead = is_same ? line->lead + 1 : line->lead - 1;
}

/* A core fetches lines together, unless one gives another's address, an atomic comes between them,
 * or they are further apart than it looks ahead. */
typedef struct {
    uint32_t lock, number, first_access;
    uint32_t waits;       /* so far */
    uint32_t ended_waits; /* those that no later fetch can overlap */
    float newest_wait_ns; /* when that began */
} LinesInHold;

static const float LOOK_AHEAD_NS = 40;

static uint32_t waits_before(LinesInHold *hold, const SeenBurst *burst, uint32_t place) {
    const SampledAccess *access = &burst->sample->accesses[place];
    if (access->sort == ACCESS_ATOMIC || access->ns > hold->newest_wait_ns + LOOK_AHEAD_NS)
        hold->ended_waits = hold->waits;
    bool has_load = access->address_load > hold->first_access && access->address_load <= place;
    uint32_t for_address = has_load ? burst->seen[access->address_load - 1].waits : 0;
    return for_address > hold->ended_waits ? for_address : hold->ended_waits;
}

static void fetch_in_hold(Survey *survey, LinesInHold *hold, SeenAccess *seen, float ns) {
    SharedLine *line = &survey->lines.items[seen->line];
    if (line->last_hold != hold->number)
        line->waits = seen->waits + 1;
    line->last_hold = hold->number;
    seen->waits = line->waits > seen->waits ? line->waits : seen->waits;
    if (seen->waits > hold->waits) {
        hold->waits++;
        hold->newest_wait_ns = ns;
        survey->locks.items[hold->lock].line_waits++;
    }
}

/* Counts the times that each hold has to wait for a line, besides its lock's own. */
static void mark_accesses(LineSearch *search, SeenBurst *burst, uint32_t *hold_count) {
    Survey *survey = search->survey;
    LinesInHold hold = {.lock = 0};
    for (uint32_t i = 0; i < burst->sample->access_count; i++) {
        const SampledAccess *access = &burst->sample->accesses[i];
        SeenAccess *seen = &burst->seen[i];
        SeenLock *outer = &survey->locks.items[seen->under];
        if (seen->under != hold.lock) {
            hold = (LinesInHold){seen->under, ++*hold_count, .first_access = i};
            outer->holds++;
        }
        seen->waits = waits_before(&hold, burst, i);
        uint32_t number = number_map_find(&search->shared_lines, seen->place / LINE_BYTES);
        if (number == NO_NUMBER || !is_data(survey, seen))
            continue;
        SharedLine *line = &survey->lines.items[seen->line = number];
        if (seen->role == ROLE_TAKES)
            line->lock = seen->lock;
        if (access->sort != ACCESS_READ && seen->role != ROLE_GIVES)
            note_write(line, burst, i);
        if (hold.lock && line->owner == hold.lock &&
            outer->place / LINE_BYTES != seen->place / LINE_BYTES)
            fetch_in_hold(survey, &hold, seen, access->ns);
    }
}

void survey_lines(Survey *survey) {
    History *history = survey->history;
    LineSearch search = {survey,
                         .users = ARENA_NEW(&survey->arena, LineUser, history->threads.count)};
    history->has_failed |= !search.users || number_map_add(&search.shared_lines, 0) == NO_NUMBER ||
                           !ARRAY_PUSH(survey->lines, (SharedLine){0});
    FOR_EACH_BURST (burst, survey)
        list_uses(&search, burst);
    ARRAY_SORT(search.uses, compare_uses);
    if (!history->has_failed)
        judge_lines(&search);
    uint32_t hold_count = 0;
    FOR_EACH_BURST (burst, survey)
        if (!history->has_failed)
            mark_accesses(&search, burst, &hold_count);
    free(search.uses.items);
    number_map_free(&search.shared_lines);
}
