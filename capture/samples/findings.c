#include "capture/samples/findings.h"

#include <stdio.h>

#include "base/text.h"
#include "capture/names/callers.h"
#include "capture/names/naming.h"

enum { FEWEST_SAMPLES = 4 };

void findings_init(Findings *findings, Profile *profile, History *history) {
    uint32_t module_count = names_count(&profile->modules) + 1;
    Module *modules = ARENA_NEW(&history->arena, Module, module_count);
    *findings = (Findings){profile, history, .symbols = {modules, .arena = &history->arena}};
    history->has_failed |= !modules || profile->has_failed;
    for (uint32_t i = 1; modules && i < module_count; i++)
        snprintf(modules[i].path, sizeof modules[i].path, "%s",
                 names_text(&profile->modules, i - 1));
    for (uint32_t thread = 1; !history->has_failed && thread < history->threads.count; thread++) {
        uint32_t number =
            number_map_add(&findings->ids, (uint64_t)history->threads.items[thread].id);
        history->has_failed = number == NO_NUMBER || (number == findings->threads.count &&
                                                      !ARRAY_PUSH(findings->threads, 0));
        if (!history->has_failed) /* after an exec, the id is the later thread's */
            findings->threads.items[number] = thread;
    }
}

void findings_free(Findings *findings) {
    symbols_free(&findings->symbols);
    number_map_free(&findings->ids);
    free(findings->threads.items);
    free(findings->recorded.items);
}

static const HistoryThread *thread_with_id(const Findings *findings, int32_t id) {
    uint32_t number = number_map_find(&findings->ids, (uint64_t)id);
    return number < findings->threads.count
               ? &findings->history->threads.items[findings->threads.items[number]]
               : NULL;
}

static const char *name_point(Findings *findings, uint32_t point) {
    Location location = findings->profile->points.items[point].location;
    const char *name = location.module ? name_site(&findings->symbols, location)
                                       : "code that was compiled at run time";
    findings->history->has_failed |= !name;
    return name;
}

static int compare_touches(const void *left, const void *right) {
    const Touch *a = left;
    const Touch *b = right;
    return a->line != b->line ? ORDER_OF(a->line, b->line) : ORDER_OF(a->thread, b->thread);
}

static int compare_points(const void *left, const void *right) {
    return ORDER_OF(((const Touch *)left)->point, ((const Touch *)right)->point);
}

/* Leaves those that are of no recorded object, by line and then by thread. */
static void sift(const Findings *findings, Touches *touches) {
    size_t kept = 0;
    for (size_t i = 0; i < touches->count; i++)
        if (!ranges_find(&findings->recorded, touches->items[i].address) &&
            thread_with_id(findings, touches->items[i].thread))
            touches->items[kept++] = touches->items[i];
    touches->count = kept;
    ARRAY_SORT(*touches, compare_touches);
}

static uint64_t start_of(const HistoryThread *thread) {
    return thread->ended_at - thread_lifetime(thread);
}

/* A thread may inherit the stack or the heap of one that has ended, without sharing anything. */
static bool is_shared(const Findings *findings, const Touch *touches, size_t count) {
    uint64_t lives = 0;
    uint64_t first_start = UINT64_MAX;
    uint64_t last_end = 0;
    const HistoryThread *last = NULL;
    for (size_t i = 0; i < count; i++) {
        const HistoryThread *thread = thread_with_id(findings, touches[i].thread);
        if (thread == last)
            continue;
        if (last && start_of(thread) < last->ended_at && start_of(last) < thread->ended_at)
            return true;
        lives += thread_lifetime(thread);
        first_start = start_of(thread) < first_start ? start_of(thread) : first_start;
        last_end = thread->ended_at > last_end ? thread->ended_at : last_end;
        last = thread;
    }
    return lives > last_end - first_start; /* then some others overlap */
}

static Hotspot describe(Findings *findings, Touch *touches, size_t count) {
    if (count < FEWEST_SAMPLES)
        return (Hotspot){0};
    Hotspot hotspot = {.samples = count};
    qsort(touches, count, sizeof *touches, compare_points);
    size_t commonest = 0;
    for (size_t first = 0, end = 0, most = 0; first < count; first = end) {
        while (end < count && touches[end].point == touches[first].point)
            end++;
        commonest = end - first > most ? first : commonest;
        most = end - first > most ? end - first : most;
    }
    hotspot.where = name_point(findings, touches[commonest].point);
    return hotspot;
}

Hotspot find_shared_atomics(Findings *findings) {
    Touches *atomics = &findings->profile->atomics;
    sift(findings, atomics);
    Touch *hottest = NULL;
    size_t most = 0;
    for (size_t first = 0, end = 0; first < atomics->count; first = end) {
        while (end < atomics->count && atomics->items[end].line == atomics->items[first].line)
            end++;
        if (end - first > most && is_shared(findings, &atomics->items[first], end - first)) {
            hottest = &atomics->items[first];
            most = end - first;
        }
    }
    return describe(findings, hottest, most);
}

Hotspot find_spinning(Findings *findings) {
    sift(findings, &findings->profile->spins);
    return describe(findings, findings->profile->spins.items, findings->profile->spins.count);
}

Hotspot find_unseen_waiting(Findings *findings) {
    Hotspot hotspot = {0};
    uint32_t commonest = 0;
    for (uint32_t i = 0; i < findings->profile->points.count; i++) {
        commonest = findings->profile->points.items[i].waits > hotspot.samples ? i : commonest;
        hotspot.samples = findings->profile->points.items[commonest].waits;
    }
    hotspot.where = hotspot.samples > 0 ? name_point(findings, commonest) : NULL;
    return hotspot;
}

/* Where there are no symbols, a whole module counts as one routine. */
static const char *routine_at(Findings *findings, Location location) {
    if (!location.module)
        return "code that was compiled at run time";
    const char *name = caller_at(&findings->symbols, location).symbol.name;
    return name ? name : file_name_of(findings->symbols.paths[location.module].path);
}

static const char *commonest_routine(Findings *findings, int32_t id, double least) {
    const Profile *profile = findings->profile;
    History *history = findings->history;
    Names routines = {0};
    uint32_t *samples = calloc(profile->visits.count + 1, sizeof *samples);
    history->has_failed |= !samples;
    const char *commonest = NULL;
    for (size_t i = 0; samples && i < profile->visits.count; i++) {
        uint64_t visit = profile->visit_numbers.keys.items[i];
        if (visit >> 32 != (uint32_t)id)
            continue;
        const char *name = routine_at(findings, profile->points.items[(uint32_t)visit].location);
        uint32_t routine = names_add(&routines, 0, name);
        history->has_failed |= routine == NO_NAME;
        if (routine != NO_NAME && (samples[routine] += profile->visits.items[i]) > least) {
            least = samples[routine];
            commonest = name;
        }
    }
    free(samples);
    names_free(&routines);
    return commonest ? make_presentable(arena_format(&history->arena, "%s", commonest)) : NULL;
}

const char *find_busiest_routine(Findings *findings, uint32_t thread) {
    const HistoryThread *own = &findings->history->threads.items[thread];
    const Profile *profile = findings->profile;
    double expected = (double)own->work * findings->history->unit_ns / SAMPLE_PERIOD_NS;
    uint32_t number = number_map_find(&profile->thread_numbers, (uint64_t)own->id);
    if (number >= profile->threads.count || expected < 4 * FEWEST_SAMPLES)
        return NULL;
    return profile->threads.items[number].samples < expected / 2
               ? "the kernel"
               : commonest_routine(findings, own->id, expected / 4);
}
