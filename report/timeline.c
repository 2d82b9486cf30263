#include "report/timeline.h"

#include <inttypes.h>
#include <stdlib.h>

#include "results/formats/json_text.h"

enum { CPUS_PID = 1, LOCKS_PID = 2 };

/* One of a lock's tracks. Holds that overlap, of shards or readers, need several. */
typedef struct {
    int64_t free_from;
    uint32_t next; /* a lane's number plus one */
} TimelineLane;

typedef struct {
    Ticks time;
    uint32_t cpu;
} Release;

struct Timeline {
    FILE *out;
    const Model *model;
    uint32_t cpus;
    Observer observer;
    Window window;
    Ticks measuring_began, start, end, now;
    atomic_bool has_ended;
    bool has_failed;
    uint64_t events, arrows;
    ObservedActivity *activities; /* by CPU: what it has been doing since that one's time */
    uint32_t *first_lanes;        /* by lock: a lane's number plus one */
    ARRAY(TimelineLane) lanes;
    NumberMap instances;
    ARRAY(Release) last_releases; /* by instance */
    Arena arena;
};

static int64_t nanoseconds(const Timeline *timeline, Ticks time) {
    return llround(fmin(steps_from_ticks(time) * timeline->model->machine.step_ns, 0x1p62));
}

static void put_text(Timeline *timeline, const char *key, json_t *text) {
    fprintf(timeline->out, "\"%s\":", key);
    timeline->has_failed |= !text || !json_print((JsonStyle){.out = timeline->out}, text, 0);
    json_decref(text);
}

static void name_track(Timeline *timeline, const char *what, int pid, size_t tid, json_t *name) {
    fprintf(timeline->out, "%s{\"ph\":\"M\",\"name\":\"%s_name\",\"pid\":%d,\"tid\":%zu,\"args\":{",
            timeline->events++ ? ",\n" : "", what, pid, tid);
    put_text(timeline, "name", name);
    fputs("}}", timeline->out);
}

/* The caller adds what else it has, and the closing brace. */
static void begin_slice(Timeline *timeline, int pid, size_t tid, Ticks from, Ticks to,
                        const char *category, json_t *name) {
    int64_t start = nanoseconds(timeline, from);
    int64_t length = nanoseconds(timeline, to) - start;
    timeline->events++;
    fprintf(timeline->out,
            ",\n{\"ph\":\"X\",\"pid\":%d,\"tid\":%zu,\"ts\":%" PRId64 ".%03d,\"dur\":%" PRId64
            ".%03d,\"cat\":\"%s\",",
            pid, tid, start / 1000, (int)(start % 1000), length / 1000, (int)(length % 1000),
            category);
    put_text(timeline, "name", name);
}

static void put_activity(Timeline *timeline, const ObservedActivity *activity, Ticks until) {
    Ticks from = activity->time > timeline->start ? activity->time : timeline->start;
    if (activity->activity == ACTIVITY_IDLE || until <= from)
        return;
    json_t *name = activity->activity == ACTIVITY_SPIN
                       ? json_sprintf("spinning on %s", timeline->model->locks[activity->lock].name)
                   : activity->duty ? json_sprintf("kernel: %s", activity->duty)
                   : activity->activity == ACTIVITY_WORK
                       ? json_sprintf("running thread %u", activity->thread + 1)
                       : json_string("lock overhead");
    begin_slice(timeline, CPUS_PID, activity->cpu + 1, from, until,
                ACTIVITY_NAMES[activity->activity], name);
    fputc('}', timeline->out);
}

static void end_window(Timeline *timeline, Ticks end) {
    timeline->end = end;
    for (uint32_t cpu = 0; cpu < timeline->cpus; cpu++)
        put_activity(timeline, &timeline->activities[cpu], end);
    timeline->has_ended = true;
}

static bool is_in_window(Timeline *timeline, Ticks now) {
    if (timeline->has_ended)
        return false;
    timeline->now = now;
    if (now > timeline->end || timeline->events >= MOST_TIMELINE_EVENTS)
        end_window(timeline, now < timeline->end ? now : timeline->end);
    return now >= timeline->start && !timeline->has_ended;
}

static void on_activity(void *context, const ObservedActivity *next) {
    Timeline *timeline = context;
    ObservedActivity *last = &timeline->activities[next->cpu];
    if (last->activity == next->activity && last->thread == next->thread &&
        last->duty == next->duty && last->lock == next->lock)
        return;
    Ticks time = next->time > last->time ? next->time : last->time;
    if (is_in_window(timeline, time))
        put_activity(timeline, last, time);
    *last = *next;
    last->time = time;
}

/* An arrow joins two slices, which here have no length. */
static void put_arrow(Timeline *timeline, const char *name, Release from, Release to) {
    timeline->arrows++;
    for (int end = 0; end < 2; end++, from = to) {
        begin_slice(timeline, CPUS_PID, from.cpu + 1, from.time, from.time, "arrow",
                    json_string(name));
        fprintf(timeline->out, ",\"bind_id\":\"0x%" PRIx64 "\",\"flow_%s\":true}", timeline->arrows,
                end ? "in" : "out");
    }
}

static void on_ipi(void *context, uint32_t from, uint32_t to, Ticks now) {
    Timeline *timeline = context;
    if (is_in_window(timeline, now))
        put_arrow(timeline, "IPI", (Release){now, from},
                  (Release){now + timeline->model->machine.ipi_latency, to});
}

/* Returns the track's number, from 1; or 0 if memory runs out. */
static size_t lane_for(Timeline *timeline, const ObservedHold *hold) {
    int64_t start = nanoseconds(timeline, hold->acquired);
    uint32_t *first = &timeline->first_lanes[hold->lock];
    uint32_t last = 0;
    uint32_t lane = *first;
    for (; lane && timeline->lanes.items[lane - 1].free_from > start;
         lane = timeline->lanes.items[lane - 1].next)
        last = lane;
    if (!lane) {
        if (!ARRAY_PUSH(timeline->lanes, (TimelineLane){0}))
            return 0;
        lane = *(last ? &timeline->lanes.items[last - 1].next : first) =
            (uint32_t)timeline->lanes.count;
        name_track(timeline, "thread", LOCKS_PID, timeline->cpus + lane,
                   json_string(timeline->model->locks[hold->lock].name));
    }
    timeline->lanes.items[lane - 1].free_from = nanoseconds(timeline, hold->released);
    return timeline->cpus + lane;
}

static void put_hand_over(Timeline *timeline, const ObservedHold *hold) {
    uint64_t shard = hold->member * timeline->model->locks[hold->lock].shards + hold->shard;
    uint32_t instance =
        number_map_add(&timeline->instances, key_of_pair(hold->lock, (uint32_t)shard));
    if (instance == NO_NUMBER || (instance == timeline->last_releases.count &&
                                  !ARRAY_PUSH(timeline->last_releases, (Release){NEVER, 0}))) {
        timeline->has_failed = true;
        return;
    }
    Release *last = &timeline->last_releases.items[instance];
    if (hold->acquired > hold->requested && last->time <= hold->acquired)
        put_arrow(timeline, "hand-over", *last, (Release){hold->acquired, hold->acquired_on});
    *last = (Release){hold->released, hold->released_on};
}

/* As in the results, a hold belongs whole to the time of its release. */
static void on_release(void *context, const ObservedHold *hold) {
    Timeline *timeline = context;
    if (!is_in_window(timeline, hold->released))
        return;
    size_t track = lane_for(timeline, hold);
    timeline->has_failed |= track == 0;
    begin_slice(timeline, LOCKS_PID, track, hold->acquired, hold->released, "hold",
                json_string(timeline->model->locks[hold->lock].name));
    fprintf(timeline->out, ",\"args\":{\"cpu\":%u,\"thread\":%u,\"waited\":%.15g}}",
            hold->released_on, hold->thread + 1,
            steps_from_ticks(hold->acquired - hold->requested));
    put_hand_over(timeline, hold);
}

static Ticks after(Ticks time, double steps) {
    double later = (double)time + steps * TICKS_PER_STEP;
    return later < 0x1p62 ? time + (Ticks)(steps * TICKS_PER_STEP) : NEVER;
}

static void on_measuring(void *context, Ticks now, bool has_ended) {
    Timeline *timeline = context;
    if (!has_ended) {
        timeline->measuring_began = now;
        timeline->start = after(now, timeline->window.start);
        timeline->end = after(timeline->start, timeline->window.length);
    } else if (!timeline->has_ended) {
        end_window(timeline, now < timeline->end ? now : timeline->end);
    }
}

Timeline *timeline_open(FILE *out, const Experiment *experiment, Window window) {
    Timeline *timeline = malloc(sizeof *timeline);
    if (!timeline)
        return NULL;
    *timeline = (Timeline){out,
                           experiment->model,
                           experiment->cpus,
                           {on_release, timeline, on_activity, on_ipi, on_measuring},
                           window,
                           .start = NEVER,
                           .end = NEVER};
    timeline->activities = ARENA_NEW(&timeline->arena, ObservedActivity, experiment->cpus);
    timeline->first_lanes = ARENA_NEW(&timeline->arena, uint32_t, experiment->model->lock_count);
    if (!timeline->activities || !timeline->first_lanes) {
        arena_free(&timeline->arena);
        free(timeline);
        return NULL;
    }
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n", out);
    name_track(timeline, "process", CPUS_PID, 0, json_string("Processors"));
    name_track(timeline, "process", LOCKS_PID, 0, json_string("Locks"));
    for (uint32_t cpu = 0; cpu < experiment->cpus; cpu++) {
        timeline->activities[cpu] = (ObservedActivity){.cpu = cpu, .activity = ACTIVITY_IDLE};
        name_track(timeline, "thread", CPUS_PID, cpu + 1, json_sprintf("CPU %u", cpu));
    }
    return timeline;
}

const Observer *timeline_observer(const Timeline *timeline) {
    return &timeline->observer;
}

const atomic_bool *timeline_end_flag(const Timeline *timeline) {
    return &timeline->has_ended;
}

bool timeline_close(Timeline *timeline, Window *written, bool *is_full) {
    fputs("\n]}\n", timeline->out);
    *written = (Window){
        timeline->window.start,
        timeline->end > timeline->start ? steps_from_ticks(timeline->end - timeline->start) : 0};
    *is_full = timeline->events >= MOST_TIMELINE_EVENTS;
    bool has_memory = !timeline->has_failed;
    free(timeline->lanes.items);
    free(timeline->last_releases.items);
    number_map_free(&timeline->instances);
    arena_free(&timeline->arena);
    free(timeline);
    return has_memory;
}
