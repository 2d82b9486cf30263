/* Works out what threads take from a queue that a mutex and a condition guard.
 *
 * Like threads that wait for a condition at one site are a queue's takers, and signals
 * from elsewhere are its pushes. A taker that found an item without waiting still depended on a
 * push. The queue was empty whenever a taker began to wait, and between two such times the takes
 * are matched with the pushes in order. */
#include "capture/patterns/sections.h"

typedef struct {
    uint32_t condition; /* that it waits for, or 0 */
    bool passes, signals;
} TakerRole;

/* A change in how many takers are asleep, and in how many of them have been signalled. */
typedef struct {
    uint64_t time;
    int32_t asleep, signalled;
} SleeperChange;

typedef struct QueueSurvey {
    History *history;
    void (*visit)(struct QueueSurvey *survey, SectionRun queue);
    Moments signals;
    /* These are of one queue at a time. */
    TakerRole *takers; /* by thread */
    NumberMap conditions;
    ARRAY(SleeperChange) changes;
    Moments pushes;
    ARRAY(CriticalSection) takes; /* since it was last empty */
} QueueSurvey;

/* Takers wait for one condition, or each for its own. Their mutex's other conditions are waited for
 * at other sites, unless all go through one wrapper, and then nothing can be told. */
static bool is_queue(QueueSurvey *survey, SectionRun span) {
    bool has_wait = false;
    bool is_clear = true;
    for (const CriticalSection *section = span.first; section < span.end; section++) {
        uint32_t *own = &survey->takers[section->thread].condition;
        is_clear &=
            !section->is_at_barrier && (!section->condition || !*own || *own == section->condition);
        *own = section->condition ? section->condition : *own;
        has_wait |= section->condition != 0;
    }
    return has_wait && is_clear;
}

static void forget_takers(QueueSurvey *survey, SectionRun span) {
    for (const CriticalSection *section = span.first; section < span.end; section++)
        survey->takers[section->thread] = (TakerRole){0};
    number_map_free(&survey->conditions);
}

static void find_takers(QueueSurvey *survey, SectionRun span) {
    for (const CriticalSection *section = span.first; section < span.end; section++)
        if (section->condition)
            survey->history->has_failed |=
                number_map_add(&survey->conditions, section->condition) == NO_NUMBER;
    for (const CriticalSection *section = span.first; section < span.end; section++) {
        TakerRole *taker = &survey->takers[section->thread];
        taker->passes = true;
        taker->signals |= section->signal && number_map_find(&survey->conditions,
                                                             section->signal->object) != NO_NUMBER;
    }
}

/* Where all go through one wrapper, a thread that signals but never waits is no taker. */
static bool is_taker(const QueueSurvey *survey, uint32_t thread) {
    TakerRole taker = survey->takers[thread];
    return taker.condition || (taker.passes && !taker.signals);
}

static void add_changes(QueueSurvey *survey, const CriticalSection *section) {
    History *history = survey->history;
    for (const Event *event = section->first; event < section->end; event++) {
        Moment cause = event->type == EVENT_WAIT_END ? cause_of_wake(history, event) : (Moment){0};
        if (cause.event) {
            PUSH_OR_FAIL(history, survey->changes,
                         (SleeperChange){cause.event->time, .signalled = 1});
            PUSH_OR_FAIL(history, survey->changes, (SleeperChange){event->time, .signalled = -1});
        }
        bool is_back = event > section->first && event->type == EVENT_ACQUIRE &&
                       event->object == section->mutex;
        if (is_back || event->type == EVENT_WAIT_BEGIN)
            PUSH_OR_FAIL(history, survey->changes,
                         (SleeperChange){event->time, .asleep = is_back ? -1 : 1});
    }
}

static int compare_changes(const void *left, const void *right) {
    return ORDER_OF(((const SleeperChange *)left)->time, ((const SleeperChange *)right)->time);
}

static void list_changes(QueueSurvey *survey, SectionRun span) {
    survey->changes.count = 0;
    for (const CriticalSection *section = span.first; section < span.end; section++)
        if (section->condition)
            add_changes(survey, section);
    ARRAY_SORT(survey->changes, compare_changes);
}

static int compare_pushes(const void *left, const void *right) {
    return ORDER_OF(((const Moment *)left)->event->time, ((const Moment *)right)->event->time);
}

/* An item may queue another. But a taker also signals to pass a wake-up on as it takes, and
 * broadcasts to say that it has finished. */
static bool is_push(const QueueSurvey *survey, const NumberMap *in_takes, Moment signal) {
    return !is_taker(survey, signal.thread) ||
           (signal.event->type == EVENT_SIGNAL &&
            number_map_find(in_takes, signal.event->time) == NO_NUMBER);
}

/* A condition's address may have been another's before these takers came. */
static void list_pushes(QueueSurvey *survey, SectionRun span) {
    survey->pushes.count = 0;
    uint64_t began = UINT64_MAX;
    NumberMap in_takes = {0}; /* the times of signals */
    for (const CriticalSection *section = span.first; section < span.end; section++) {
        began = section->first->time < began ? section->first->time : began;
        if (section->signal && number_map_add(&in_takes, section->signal->time) == NO_NUMBER)
            survey->history->has_failed = true;
    }
    for (size_t i = 0; i < survey->conditions.keys.count; i++) {
        uint32_t condition = (uint32_t)survey->conditions.keys.items[i];
        const Moment *end =
            first_moment_after(&survey->signals, condition, span.end[-1].last->time);
        for (const Moment *signal = first_moment_after(&survey->signals, condition, began);
             signal < end; signal++)
            if (is_push(survey, &in_takes, *signal))
                PUSH_OR_FAIL(survey->history, survey->pushes, *signal);
    }
    number_map_free(&in_takes);
    ARRAY_SORT(survey->pushes, compare_pushes);
}

/* A take is a section's last acquisition. But if other takers lie asleep and unsignalled, the queue
 * is empty, and a thread that comes through without waiting is only going on with its own work. */
static void mark_takes(QueueSurvey *survey, SectionRun span) {
    SleeperChange sum = {0};
    size_t next = 0;
    for (CriticalSection *section = span.first; section < span.end; section++) {
        for (;
             next < survey->changes.count && survey->changes.items[next].time < section->last->time;
             next++) {
            sum.asleep += survey->changes.items[next].asleep;
            sum.signalled += survey->changes.items[next].signalled;
        }
        section->is_at_queue = is_taker(survey, section->thread);
        section->is_fed = survey->pushes.count > 0;
        section->last->detail = section->site;
        bool goes_on = !section->condition && sum.asleep > 0 && sum.signalled == 0;
        for (Event *event = section->first; event <= section->last; event++)
            if (event->type == EVENT_ACQUIRE && event->object == section->mutex &&
                (event < section->last || goes_on || !section->is_at_queue))
                event->flags |= FLAG_TAKES_NO_ITEM;
    }
}

/* In a pool the item waits, and not the thread that happened to take it. A push stands for the
 * signal that woke that thread, unless a fellow taker sent it. */
static void move_wake_to_take(QueueSurvey *survey, const CriticalSection *take, bool has_push) {
    History *history = survey->history;
    Moment cause = {0};
    for (Event *event = take->first; event < take->end; event++) {
        if (event->type != EVENT_WAIT_END || event->object != take->condition)
            continue;
        cause = cause_of_wake(history, event);
        event->flags |= FLAG_DROPPED;
    }
    if (cause.event && (!has_push || is_taker(survey, cause.thread)))
        history_link(history, cause, (Moment){take->last, take->thread});
}

typedef struct {
    const Moment *pushes;
    size_t push_count; /* that came before the last take */
    bool starts_empty, ends_empty;
} QueueStretch;

/* How many pushes the take with that number, from 1, needed. A push may bring several items, and a
 * signal none. What is left over was there at the start, or still is at the end, if it can be. */
static size_t pushes_needed(QueueStretch stretch, size_t number, size_t takes) {
    if (!stretch.starts_empty && takes > stretch.push_count)
        return number + stretch.push_count > takes ? number + stretch.push_count - takes : 0;
    if (!stretch.ends_empty && stretch.push_count > takes)
        return number;
    return (number * stretch.push_count + takes - 1) / takes;
}

static size_t pushes_before(const QueueStretch *stretch, size_t known,
                            const CriticalSection *take) {
    while (known < stretch->push_count && stretch->pushes[known].event->time < take->last->time)
        known++;
    return known;
}

static void link_stretch(QueueSurvey *survey, QueueStretch stretch) {
    size_t count = survey->takes.count;
    if (count > 0)
        stretch.push_count = pushes_before(&stretch, 0, &survey->takes.items[count - 1]);
    for (size_t i = 0, earlier = 0; i < count; i++) {
        const CriticalSection *take = &survey->takes.items[i];
        const HistoryThread *thread = thread_at(survey->history, take->thread);
        bool is_item = thread->pool && thread->queue == queue_key(take->last);
        earlier = pushes_before(&stretch, earlier, take);
        size_t needed = pushes_needed(stretch, i + 1, count);
        needed = needed < earlier ? needed : earlier;
        if (is_item)
            move_wake_to_take(survey, take, needed > 0);
        if (needed > 0 && (is_item || !take->condition))
            history_link(survey->history, stretch.pushes[needed - 1],
                         (Moment){take->last, take->thread});
    }
    survey->takes.count = 0;
}

/* Adds the takes before that time to the present stretch, and returns the next section. */
static CriticalSection *add_takes(QueueSurvey *survey, SectionRun span, uint64_t until) {
    CriticalSection *section = span.first;
    for (; section < span.end && section->last->time < until; section++)
        if (!(section->last->flags & FLAG_TAKES_NO_ITEM) && section_is_whole(section))
            PUSH_OR_FAIL(survey->history, survey->takes, *section);
        else if (section->is_at_queue && thread_at(survey->history, section->thread)->pool)
            move_wake_to_take(survey, section, true);
    return section;
}

static void link_takes(QueueSurvey *survey, SectionRun span) {
    SectionRun rest = span;
    size_t used = 0;
    bool starts_empty = false;
    for (size_t i = 0; i <= survey->changes.count; i++) {
        bool ends_empty = i < survey->changes.count;
        if (ends_empty && survey->changes.items[i].asleep <= 0)
            continue;
        uint64_t until = ends_empty ? survey->changes.items[i].time : UINT64_MAX;
        size_t first = used;
        while (used < survey->pushes.count && survey->pushes.items[used].event->time < until)
            used++;
        rest.first = add_takes(survey, rest, until);
        link_stretch(survey, (QueueStretch){used > first ? &survey->pushes.items[first] : NULL,
                                            used - first, starts_empty, ends_empty});
        starts_empty = true;
    }
}

static void visit_if_queue(void *context, SectionRun span) {
    QueueSurvey *survey = context;
    if (is_queue(survey, span)) {
        find_takers(survey, span);
        list_changes(survey, span);
        list_pushes(survey, span);
        survey->visit(survey, span);
    }
    forget_takers(survey, span);
}

static void run_survey(History *history, CriticalSections *sections,
                       void (*visit)(QueueSurvey *, SectionRun)) {
    QueueSurvey survey = {history, visit, history_gather(history, is_signal),
                          .takers = calloc(history->threads.count, sizeof(TakerRole))};
    history->has_failed |= !survey.takers;
    if (survey.takers)
        sections_visit(sections, BY_ROUTINE, visit_if_queue, &survey);
    free(survey.signals.items);
    free(survey.takers);
    free(survey.changes.items);
    free(survey.pushes.items);
    free(survey.takes.items);
}

void find_queues(History *history, CriticalSections *sections) {
    run_survey(history, sections, mark_takes);
}

void link_queues(History *history, CriticalSections *sections) {
    run_survey(history, sections, link_takes);
}
