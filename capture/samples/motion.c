#include "capture/samples/motion.h"

#include <math.h>

#include "capture/ahead/walks.h"
#include "capture/samples/survey.h"

/* Streams that go side by side as near as this, as a stencil's rows do, find each other's lines in
 * the cache. */
static const double SAME_STREAM_BYTES = 1 << 20;

/* A scattered miss takes between these, by how many overlap. */
static const double QUICKEST_MISS_NS = 10, SLOWEST_MISS_NS = 100;

/* How far out rates that were timed are: see docs/accuracy.md. */
static const float STREAM_ERROR = 1.08F, SCATTER_ERROR = 1.5F;

static const double MOST_LOST_SHARE = 0.7;

enum { FEWEST_SCATTERED_LINES = 4 };

typedef struct {
    Motions *motions;
    Profile *profile;
    const PlacedSample *sample;
    Walks walks;
    double slowness; /* of the thread beside the burst's estimate; 0 if it was not timed */
} MotionSearch;

static uint64_t code_at(const ThreadSample *sample, uint64_t pc) {
    return hash_location(0, profile_locate(sample, pc).module ? profile_locate(sample, pc)
                                                              : (Location){0, pc});
}

static void add(MotionSearch *search, const Walk *walk, Motion motion) {
    motion.code = code_at(search->sample->taken, walk->pc);
    motion.sample = (uint32_t)(search->sample - search->profile->samples.items);
    PUSH_OR_FAIL(search->profile->history, search->motions->items, motion);
}

static void add_patch(MotionSearch *search, const Walk *walk, uint64_t start, uint64_t bytes) {
    const ThreadSample *taken = search->sample->taken;
    uint64_t place = place_in_sample(taken, start) / LINE_BYTES * LINE_BYTES;
    PUSH_OR_FAIL(search->profile->history, search->motions->patches,
                 (Patch){code_at(taken, walk->pc), place, place + bytes,
                         (uint32_t)(search->sample - search->profile->samples.items)});
}

static double distance(uint64_t from, uint64_t to) {
    return (double)(int64_t)(to - from);
}

static double length_of(const Walk *walk) {
    return fabs(distance(walk->first, walk->last));
}

/* Where the instruction was at a later look, or 0. */
static uint64_t address_at(const MotionSearch *search, LaterLook look, uint64_t pc) {
    const SampledAccess *accesses =
        profile_accesses(search->profile, look.first_access, look.access_count);
    for (uint32_t i = 0; accesses && i < look.access_count; i++)
        if (accesses[i].pc == pc)
            return accesses[i].address;
    return 0;
}

/* How a stream went on after the burst, up to its first step back. */
typedef struct {
    double bytes, ns, lap;
    uint32_t stops;
    double lost_ns; /* at each stop, as its shortest leg shows beside a far longer one */
} Course;

/* A jump ahead that no loop could have made is to another array. */
static Course follow_stream(const MotionSearch *search, const Walk *walk) {
    const ThreadSample *taken = search->sample->taken;
    double fastest = 3 * length_of(walk) / (walk->last_ns - walk->first_ns);
    Course course = {0};
    Course first = {0};
    double ns = 0;
    for (uint32_t i = 0; i < taken->look_count && i < MOST_LOOKS_AGAIN; i++) {
        ns += taken->looks[i].ns;
        uint64_t address = address_at(search, taken->looks[i], walk->pc);
        double bytes = (walk->rises ? 1 : -1) * distance(walk->first, address);
        if (!address)
            continue;
        if (bytes <= course.bytes)
            course.lap = course.bytes - bytes +
                         (course.ns > 0 ? course.bytes / course.ns * (ns - course.ns) : 0);
        if (bytes <= course.bytes || bytes - course.bytes > fastest * (ns - course.ns))
            break;
        double leg_ns = ns - course.ns;
        double rate = (bytes - course.bytes - first.bytes) / (leg_ns - first.ns);
        bool shows_loss =
            first.stops == 1 && course.stops == i && leg_ns > 3 * first.ns && rate > 0;
        course = (Course){bytes, ns, .stops = i + 1,
                          .lost_ns = shows_loss ? first.ns - first.bytes / rate : 0};
        first = first.stops ? first : course;
    }
    return course;
}

static bool are_beside(const Walk *a, const Walk *b, double bytes) {
    return a->rises == b->rises && fabs(distance(a->first, b->first)) <= bytes;
}

/* Takes the streams beside one out of the search. An unrolled loop has several for each line. */
static Motion gather_stream(MotionSearch *search, Walk leader) {
    Motion motion = {.error = STREAM_ERROR, .is_stream = true};
    for (Walk *walk = search->walks.items; walk < search->walks.items + MOST_WALKS; walk++) {
        if (!is_stream(walk, search->sample->taken->burst_ns) ||
            !are_beside(walk, &leader, SAME_STREAM_BYTES))
            continue;
        if (are_beside(walk, &leader, length_of(&leader)))
            motion.density += (float)(walk->lines * LINE_BYTES /
                                      (fmax(length_of(walk), length_of(&leader)) + LINE_BYTES));
        motion.is_written |= walk->is_written;
        walk->rises = walk->falls = false;
    }
    motion.density = fminf(motion.density, 1);
    return motion;
}

static double lengths_apart(const Walks *walks, const Walk *from, float burst_ns) {
    double apart = 0;
    for (const Walk *walk = walks->items; walk < walks->items + MOST_WALKS; walk++)
        if (is_stream(walk, burst_ns) && are_beside(walk, from, 2 * SAME_STREAM_BYTES))
            apart += fabs(distance(from->first, walk->first)) - 2 * SAME_STREAM_BYTES;
    return apart;
}

/* The one in the middle of those beside it; or NULL if none is left. */
static const Walk *next_stream(const Walks *walks, float burst_ns) {
    const Walk *best = NULL;
    double least = INFINITY;
    for (const Walk *walk = walks->items; walk < walks->items + MOST_WALKS; walk++) {
        double apart = is_stream(walk, burst_ns) ? lengths_apart(walks, walk, burst_ns) : INFINITY;
        best = apart < least ? walk : best;
        least = fmin(least, apart);
    }
    return best;
}

/* Returns false if there were streams, and none could be timed. */
static bool add_streams(MotionSearch *search) {
    bool has_any = false;
    for (const Walk *next; (next = next_stream(&search->walks, search->sample->taken->burst_ns));) {
        Walk walk = *next;
        Motion motion = gather_stream(search, walk);
        Course course = follow_stream(search, &walk);
        has_any = true;
        if (course.ns == 0)
            continue;
        motion.rate = (float)(motion.density * course.bytes / course.ns);
        motion.stops_per_ns = (float)(course.stops / course.ns);
        if (course.lost_ns != 0)
            PUSH_OR_FAIL(search->profile->history, search->motions->losses, course.lost_ns);
        motion.lap = (float)(motion.density * course.lap);
        add(search, &walk, motion);
        add_patch(search, &walk, walk.rises ? walk.first : walk.first - (uint64_t)course.bytes,
                  (uint64_t)course.bytes);
        search->slowness =
            length_of(&walk) / (walk.last_ns - walk.first_ns) / (course.bytes / course.ns);
    }
    return !has_any || search->slowness > 0;
}

static double slowness_by_rounds(const ThreadSample *taken) {
    double ns = 0;
    double bursts = 0;
    for (uint32_t i = 0; i < taken->look_count && i < MOST_LOOKS_AGAIN; i++) {
        ns += taken->looks[i].progress > 0 ? taken->looks[i].ns : 0;
        bursts += taken->looks[i].progress;
    }
    return bursts > 0 ? ns / bursts / taken->burst_ns : 0;
}

static bool scatters(const Walk *walk) {
    return walk && walk->lines >= FEWEST_SCATTERED_LINES && (walk->rises || walk->falls);
}

/* Each line goes to the first instruction that uses it. Returns how many there are. */
static double count_scattered_lines(MotionSearch *search, uint32_t *counts) {
    const PlacedSample *sample = search->sample;
    NumberMap lines = {0};
    double all = 0;
    for (uint32_t i = 0; i < sample->access_count; i++) {
        size_t known = lines.keys.count;
        const Walk *walk = walk_of(&search->walks, sample->accesses[i].pc);
        if (number_map_add(&lines, sample->accesses[i].address / LINE_BYTES) != known ||
            !scatters(walk))
            continue;
        counts[walk - search->walks.items]++;
        all++;
        add_patch(search, walk, sample->accesses[i].address, LINE_BYTES);
    }
    number_map_free(&lines);
    return all;
}

static void add_scatter(MotionSearch *search) {
    const ThreadSample *taken = search->sample->taken;
    uint32_t counts[MOST_WALKS] = {0};
    double lines = count_scattered_lines(search, counts);
    double slowness = slowness_by_rounds(taken) > 0 ? slowness_by_rounds(taken) : search->slowness;
    double quickest = taken->burst_ns + lines * QUICKEST_MISS_NS;
    double slowest = taken->burst_ns + lines * SLOWEST_MISS_NS;
    double ns = slowness > 0 ? slowness * taken->burst_ns : sqrt(quickest * slowest);
    for (size_t i = 0; i < MOST_WALKS; i++)
        if (counts[i] > 0)
            add(search, &search->walks.items[i],
                (Motion){.rate = (float)(counts[i] * LINE_BYTES / ns),
                         .density = 1,
                         .error = slowness > 0 ? SCATTER_ERROR : (float)sqrt(slowest / quickest),
                         .is_written = search->walks.items[i].is_written});
}

bool add_motions(Motions *motions, Profile *profile, const PlacedSample *sample) {
    MotionSearch search = {motions, profile, sample, .slowness = 0};
    if (!(sample->taken->burst_ns > 0) || sample->taken->is_spinning)
        return false;
    find_walks(&search.walks, sample->accesses, sample->access_count);
    if (!add_streams(&search))
        return false;
    add_scatter(&search);
    return true;
}

static int compare_losses(const void *left, const void *right) {
    return ORDER_OF(*(const double *)left, *(const double *)right);
}

/* A timer runs while the thread is still on its way back from the signal, and its streams then
 * start from cold. */
void make_up_for_stops(Motions *motions) {
    ARRAY_SORT(motions->losses, compare_losses);
    double lost_ns = motions->losses.count ? motions->losses.items[motions->losses.count / 2] : 0;
    for (size_t i = 0; lost_ns > 0 && i < motions->items.count; i++) {
        Motion *motion = &motions->items.items[i];
        motion->rate /= (float)(1 - fmin(lost_ns * motion->stops_per_ns, MOST_LOST_SHARE));
    }
}

typedef struct {
    double streams, laps, bytes;
} Laps;

void lend_laps(Motions *motions, History *history) {
    NumberMap codes = {0};
    Laps *by_code = calloc(motions->items.count + 1, sizeof *by_code);
    history->has_failed |= !by_code;
    for (size_t i = 0; !history->has_failed && i < motions->items.count; i++) {
        const Motion *motion = &motions->items.items[i];
        uint32_t number = number_map_add(&codes, motion->code);
        if ((history->has_failed |= number == NO_NUMBER) || !motion->is_stream)
            continue;
        by_code[number].streams++;
        by_code[number].laps += motion->lap > 0;
        by_code[number].bytes += motion->lap;
    }
    for (size_t i = 0; !history->has_failed && i < motions->items.count; i++) {
        Motion *motion = &motions->items.items[i];
        Laps laps = by_code[number_map_find(&codes, motion->code)];
        if (motion->is_stream && motion->lap == 0 && 4 * laps.laps > laps.streams)
            motion->lap = (float)(laps.bytes / laps.laps);
    }
    number_map_free(&codes);
    free(by_code);
}

typedef struct {
    uint64_t at;
    int change;
} Edge;

static int compare_edges(const void *left, const void *right) {
    return ORDER_OF(((const Edge *)left)->at, ((const Edge *)right)->at);
}

static int compare_patches(const void *left, const void *right) {
    const Patch *a = left;
    const Patch *b = right;
    return a->code != b->code ? ORDER_OF(a->code, b->code) : ORDER_OF(a->sample, b->sample);
}

/* Two patches that fall anywhere in so many bytes meet, on average, for the product of their
 * lengths over that. If none meet, one line is taken to have. */
static double reach_of(const Patch *patches, size_t count, Edge *edges) {
    double pairs = 0;
    double earlier = 0;
    double own = 0;
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && patches[i].sample != patches[i - 1].sample) {
            earlier += own;
            own = 0;
        }
        own += (double)(patches[i].end - patches[i].start);
        pairs += earlier * (double)(patches[i].end - patches[i].start);
        edges[2 * i] = (Edge){patches[i].start, 1};
        edges[2 * i + 1] = (Edge){patches[i].end, -1};
    }
    qsort(edges, 2 * count, sizeof *edges, compare_edges);
    double meetings = LINE_BYTES;
    double depth = 0;
    for (size_t i = 0; i + 1 < 2 * count; i++) {
        depth += edges[i].change;
        meetings += depth * (depth - 1) / 2 * (double)(edges[i + 1].at - edges[i].at);
    }
    return pairs / meetings;
}

void find_reaches(Motions *motions, History *history) {
    ARRAY_SORT(motions->patches, compare_patches);
    const Patch *patches = motions->patches.items;
    Edge *edges = calloc(2 * motions->patches.count + 1, sizeof *edges);
    double *reaches = calloc(motions->patches.count + 1, sizeof *reaches);
    NumberMap codes = {0};
    history->has_failed |= !edges || !reaches;
    for (size_t first = 0, end = 0; !history->has_failed && first < motions->patches.count;
         first = end) {
        while (end < motions->patches.count && patches[end].code == patches[first].code)
            end++;
        reaches[codes.keys.count] = reach_of(patches + first, end - first, edges);
        history->has_failed |= number_map_add(&codes, patches[first].code) == NO_NUMBER;
    }
    for (size_t i = 0; !history->has_failed && i < motions->items.count; i++) {
        Motion *motion = &motions->items.items[i];
        motion->reach = (float)reaches[number_map_find(&codes, motion->code)] * motion->density;
    }
    number_map_free(&codes);
    free(edges);
    free(reaches);
}
