/* Gathers shared lines and hidden locks into rows, names those, and gives the history a strand for
 * each of the heaviest. */
#include <math.h>
#include <string.h>

#include "base/names.h"
#include "base/text.h"
#include "capture/names/naming.h"
#include "capture/samples/survey.h"

/* The ops that a row may add to the trace, besides one for every few of the recorded events. */
enum {
    OPS_IN_A_ROW = 30000,
    MOST_OPS_IN_A_ROW = 200000,
    EVENTS_PER_OP = 4,
    MOST_STANDS_FOR = 1000000
};

/* For choosing the rows to keep. */
static const double USUAL_TRANSFER_NS = 100, WEIGHT_OF_A_HOLD = 1;

/* A hold that seems to wait for more lines walks through data that a prefetcher would follow. */
static const double MOST_LINE_WAITS = 8;

typedef struct {
    Survey *survey;
    Names keys;
    ARRAY(SampledRow) rows; /* numbered like the keys */
} RowMaker;

static const char *name_location(Survey *survey, Location location) {
    uint32_t number =
        number_map_add(&survey->named_places, location.module << 48 | location.offset);
    if (number == survey->place_names.count)
        PUSH_OR_FAIL(survey->history, survey->place_names,
                     location.module ? name_site(&survey->profile->symbols, location)
                                     : "code that was compiled at run time");
    survey->history->has_failed |= number == NO_NUMBER;
    survey->history->has_failed = survey->history->has_failed || !survey->place_names.items[number];
    return survey->history->has_failed ? "" : survey->place_names.items[number];
}

/* A burst that began in the system's code may not have seen the call, but its stack has that. */
static Location own_location(Survey *survey, const ThreadSample *sample,
                             const SampledAccess *access) {
    Location location = profile_locate(sample, access->pc + 1);
    if (!is_system_code(survey->profile, location))
        return location;
    Location caller = profile_locate(sample, access->caller);
    if (caller.module && !is_system_code(survey->profile, caller))
        return caller;
    if (survey->unwound != sample)
        survey->own_frame = profile_own_frame(survey->profile, survey->unwound = sample);
    return is_system_code(survey->profile, survey->own_frame) ? location : survey->own_frame;
}

const char *name_access(Survey *survey, const ThreadSample *sample, const SampledAccess *access) {
    return name_location(survey, own_location(survey, sample, access));
}

/* A library's own variable, such as `lock`, means nothing to those who only call the library. */
static const char *name_variable(Survey *survey, Location location) {
    Symbols *symbols = &survey->profile->symbols;
    Symbol variable = symbols_find_data(symbols, location);
    bool is_strange = variable.name && is_system_code(survey->profile, location);
    return is_strange
               ? arena_format(symbols->arena, "%s in %s", variable.name,
                              file_name_of(variable.file ? variable.file
                                                         : symbols->paths[location.module].path))
               : variable.name;
}

static const char *name_by_use(Survey *survey, const ThreadSample *sample,
                               const SampledAccess *access, const char *verb) {
    Symbols *symbols = &survey->profile->symbols;
    Location location = profile_locate(sample, access->pc + 1);
    if (!is_system_code(survey->profile, location) ||
        is_system_code(survey->profile, own_location(survey, sample, access)))
        return arena_format(symbols->arena, "%s in %s", verb, name_location(survey, location));
    Location entry = profile_locate(sample, access->entry);
    const char *routine = symbols_find_data(symbols, entry.module ? entry : location).name;
    return arena_format(symbols->arena, "%s in %s from %s", verb,
                        routine ? routine : file_name_of(symbols->paths[location.module].path),
                        name_access(survey, sample, access));
}

static size_t length_without_place(const char *name) {
    const char *place = strstr(name, " (");
    return place ? (size_t)(place - name) : strcspn(name, "+");
}

/* Memory with no name goes by the routine that writes it most, or else by its module. */
static uint32_t row_for(RowMaker *maker, const ThreadSample *sample, uint64_t address,
                        const SampledAccess *access, bool is_lock) {
    Survey *survey = maker->survey;
    Arena *arena = &survey->history->arena;
    const char *name = name_variable(survey, profile_locate(sample, address));
    const char *key = name;
    if (!name && access) {
        name = name_by_use(survey, sample, access, is_lock ? "locked" : "written");
        key = name ? arena_text(arena, name, length_without_place(name)) : NULL;
    } else if (!name) {
        key = name = "a hidden lock";
    }
    uint32_t row = key ? names_add(&maker->keys, is_lock, key) : NO_NAME;
    survey->history->has_failed |= row == NO_NAME;
    if (row == maker->rows.count)
        PUSH_OR_FAIL(survey->history, maker->rows, (SampledRow){name, .is_lock = is_lock});
    return survey->history->has_failed ? 0 : row;
}

/* A lock that is only taken under one other, and so is never waited for, is just more of that one's
 * data. */
static void assign_lock_rows(RowMaker *maker, bool needs_own_code) {
    Survey *survey = maker->survey;
    FOR_EACH_BURST (burst, survey) {
        for (uint32_t i = 0; i < burst->sample->access_count; i++) {
            const SeenAccess *seen = &burst->seen[i];
            SeenLock *lock = &survey->locks.items[seen->lock];
            uint32_t owner = survey->lines.items[seen->line].owner;
            if (seen->role == ROLE_TAKES && !lock->row && !lock->recorded &&
                (lock->was_waited_for || (seen->line && (!owner || owner == seen->lock))) &&
                (!needs_own_code ||
                 !is_system_code(survey->profile, own_location(survey, burst->sample->taken,
                                                               &burst->sample->accesses[i]))))
                lock->row = row_for(maker, burst->sample->taken, burst->sample->accesses[i].address,
                                    &burst->sample->accesses[i], true);
        }
    }
}

/* A sample that only shows a take may have the caller that the bursts lack. */
static void assign_rows_by_lone_takes(RowMaker *maker) {
    Survey *survey = maker->survey;
    FOR_EACH_SAMPLE (sample, survey->profile) {
        const SampledAccess *take = sample->accesses;
        if (sample->access_count != 1 || !take->takes)
            continue;
        uint32_t number =
            number_map_find(&survey->lock_places, place_in_sample(sample->taken, take->address));
        SeenLock *lock = &survey->locks.items[number == NO_NUMBER ? 0 : number];
        if (lock->was_waited_for && !lock->row && !lock->recorded &&
            !is_system_code(survey->profile, own_location(survey, sample->taken, take)))
            lock->row = row_for(maker, sample->taken, take->address, take, true);
    }
}

static void assign_rows(RowMaker *maker) {
    Survey *survey = maker->survey;
    for (SharedLine *line = survey->lines.items + 1;
         line < survey->lines.items + survey->lines.count; line++) {
        const SampledAccess *write =
            line->burst ? &line->burst->sample->accesses[line->access] : NULL;
        if (write && !line->owner && !line->lock)
            line->row = row_for(maker, line->burst->sample->taken, write->address, write, false);
    }
    assign_lock_rows(maker, true);
    assign_rows_by_lone_takes(maker);
    assign_lock_rows(maker, false);
    for (SeenLock *lock = survey->locks.items + 1; lock < survey->locks.items + survey->locks.count;
         lock++)
        if (lock->was_waited_for && !lock->row && !lock->recorded)
            lock->row = row_for(maker, lock->sample, lock->address, lock->take, true);
}

static void weigh_rows(RowMaker *maker) {
    Survey *survey = maker->survey;
    SampledRow *rows = maker->rows.items;
    FOR_EACH_BURST (burst, survey) {
        double each = USUAL_TRANSFER_NS / (burst->sample->taken->burst_ns * burst->stretch);
        for (uint32_t i = 0; i < burst->sample->access_count; i++) {
            const SharedLine *line = &survey->lines.items[burst->seen[i].line];
            bool writes = burst->sample->accesses[i].sort != ACCESS_READ;
            rows[line->row].weight += writes ? each : 0;
            rows[line->row].false_weight += writes && line->is_falsely_shared ? each : 0;
            rows[survey->locks.items[burst->seen[i].lock].row].weight += each;
        }
    }
    for (const SeenLock *lock = survey->locks.items;
         lock < survey->locks.items + survey->locks.count; lock++) {
        rows[lock->row].takes += lock->takes;
        rows[lock->row].whole_holds += lock->whole_holds;
        rows[lock->row].held_samples += lock->held_samples;
        rows[lock->row].weight +=
            lock->was_waited_for ? WEIGHT_OF_A_HOLD * (lock->held_samples + 1) : 0;
    }
    rows[0].weight = 0;
}

static bool is_taken_name(const History *history, const char *name) {
    for (size_t i = 1; i < history->objects.count; i++)
        if (history->objects.items[i].user && strcmp(history->objects.items[i].row, name) == 0)
            return true;
    return false;
}

/* A row has one figure, so all its members' holds count towards it. */
typedef struct {
    double holds, waits;
} LineWaits;

static void add_line_waits(LineWaits *sum, const SeenLock *lock) {
    sum->holds += lock->holds;
    sum->waits += lock->line_waits;
}

static uint32_t lines_for(LineWaits sum) {
    return (uint32_t)lround(fmin(sum.waits / fmax(sum.holds, 1), MOST_LINE_WAITS));
}

static void set_recorded_locks_lines(Survey *survey) {
    History *history = survey->history;
    Names rows = {0};
    LineWaits *sums = ARENA_NEW(&survey->arena, LineWaits, survey->locks.count);
    uint32_t *row_of = ARENA_NEW(&survey->arena, uint32_t, survey->locks.count);
    history->has_failed |= !sums || !row_of;
    for (size_t i = 0; !history->has_failed && i < survey->locks.count; i++) {
        const SeenLock *lock = &survey->locks.items[i];
        const char *row = lock->recorded ? history->objects.items[lock->recorded].row : NULL;
        row_of[i] = names_add(&rows, 0, row ? row : "");
        if (!(history->has_failed |= row_of[i] == NO_NAME))
            add_line_waits(&sums[row_of[i]], lock);
    }
    for (size_t i = 0; !history->has_failed && i < survey->locks.count; i++)
        if (survey->locks.items[i].recorded)
            history->objects.items[survey->locks.items[i].recorded].lines =
                lines_for(sums[row_of[i]]);
    names_free(&rows);
}

static uint32_t add_member(Survey *survey, const SampledRow *row, SyncObject member) {
    member.row = row->name;
    member.user = SEVERAL_USERS;
    PUSH_OR_FAIL(survey->history, survey->history->objects, member);
    return (uint32_t)survey->history->objects.count - 1;
}

static void add_members(Survey *survey, SampledRow *row, uint32_t number) {
    while (row->name && is_taken_name(survey->history, row->name))
        row->name = arena_format(&survey->history->arena, "%s (%s)", row->name,
                                 row->is_lock ? "hidden" : "data");
    row->name =
        row->name ? make_presentable(arena_format(&survey->history->arena, "%s", row->name)) : NULL;
    if ((survey->history->has_failed |= !row->name))
        return;
    for (SharedLine *line = survey->lines.items; line < survey->lines.items + survey->lines.count;
         line++)
        if (line->row == number)
            line->object =
                add_member(survey, row,
                           (SyncObject){.type = OBJECT_LINE,
                                        .is_falsely_shared = 2 * row->false_weight > row->weight});
    SeenLock *end = survey->locks.items + survey->locks.count;
    LineWaits sum = {0};
    for (const SeenLock *lock = survey->locks.items; lock < end; lock++)
        if (lock->row == number)
            add_line_waits(&sum, lock);
    for (SeenLock *lock = survey->locks.items; lock < end; lock++)
        if (lock->row == number)
            lock->object =
                add_member(survey, row, (SyncObject){.type = lock->type, .lines = lines_for(sum)});
}

static void make_line_snippet(Survey *survey, const SeenBurst *burst, uint32_t row,
                              Snippet *snippet) {
    static const EventType types[] = {
        [ACCESS_READ] = EVENT_READ, [ACCESS_WRITE] = EVENT_WRITE, [ACCESS_ATOMIC] = EVENT_ATOMIC};
    size_t count = 0;
    for (uint32_t i = 0; i < burst->sample->access_count; i++)
        count += survey->lines.items[burst->seen[i].line].row == row;
    snippet->steps = ARENA_NEW(&survey->history->arena, StrandStep, count);
    survey->history->has_failed |= !snippet->steps;
    for (uint32_t i = 0; snippet->steps && i < burst->sample->access_count; i++) {
        const SampledAccess *access = &burst->sample->accesses[i];
        const SharedLine *line = &survey->lines.items[burst->seen[i].line];
        if (line->row != row)
            continue;
        StrandStep step = {(float)(access->ns * burst->stretch), 0, line->object,
                           types[access->sort % COUNT_OF(types)],
                           name_access(survey, burst->sample->taken, access)};
        const StrandStep *last = snippet->count > 0 ? &snippet->steps[snippet->count - 1] : NULL;
        if (last && last->object == step.object &&
            is_one_access(last->type, step.type, step.ns - last->ns))
            snippet->count--;
        snippet->steps[snippet->count++] = step;
    }
}

static uint32_t choose_stands_for(const Survey *survey, const SampledRow *row) {
    const History *history = survey->history;
    double events = 0;
    FOR_EACH_THREAD (thread, history)
        events += (double)thread_at(history, thread)->events.count;
    double steps = 0;
    double ns = 0;
    for (size_t i = 0; i < survey->bursts.count; i++) {
        steps += row->snippets[i].count * (row->is_lock ? 2 : 1);
        ns += row->snippets[i].ns;
    }
    double ops = steps / ns * (double)history->work * history->unit_ns / history->thinning;
    double room = fmin(OPS_IN_A_ROW + events / EVENTS_PER_OP, MOST_OPS_IN_A_ROW);
    return (uint32_t)fmin(fmax(ceil(ops / room), 1), MOST_STANDS_FOR);
}

static void add_strand(Survey *survey, SampledRow *row, uint32_t number) {
    History *history = survey->history;
    size_t first_member = history->objects.count;
    add_members(survey, row, number);
    row->is_long = 2 * row->whole_holds <= row->takes || 4 * row->whole_holds < row->held_samples;
    row->snippets = ARENA_NEW(&history->arena, Snippet, survey->bursts.count);
    if ((history->has_failed |= !row->snippets))
        return;
    FOR_EACH_BURST (burst, survey) {
        Snippet *snippet = &row->snippets[burst - survey->bursts.items];
        snippet->ns = (float)(burst->sample->taken->burst_ns * burst->stretch);
        if (!row->is_lock)
            make_line_snippet(survey, burst, number, snippet);
    }
    if (row->is_lock)
        make_lock_snippets(survey, row, number);
    Strand strand = {row->snippets, choose_stands_for(survey, row)};
    for (size_t i = first_member; i < history->objects.count; i++)
        history->objects.items[i].stands_for = strand.stands_for;
    PUSH_OR_FAIL(history, history->strands, strand);
}

/* Waits for a lock are left to its row, so without one nothing stands for them. */
static void doubt_unpriced_spins(const Survey *survey) {
    for (const SeenLock *lock = survey->locks.items;
         lock < survey->locks.items + survey->locks.count; lock++)
        if (lock->object)
            return;
    history_doubt(survey->history, (HistoryDoubt){DOUBT_LONG_HOLDS, .size = survey->spun_share});
}

void make_strands(Survey *survey) {
    History *history = survey->history;
    RowMaker maker = {.survey = survey};
    history->has_failed |=
        names_add(&maker.keys, 2, "") == NO_NAME || !ARRAY_PUSH(maker.rows, (SampledRow){0});
    set_recorded_locks_lines(survey);
    if (!history->has_failed)
        assign_rows(&maker);
    if (!history->has_failed)
        weigh_rows(&maker);
    while (!history->has_failed && history->strands.count < MOST_STRANDS) {
        SampledRow *heaviest = maker.rows.items;
        for (SampledRow *row = maker.rows.items; row < maker.rows.items + maker.rows.count; row++)
            heaviest = !row->snippets && row->weight > heaviest->weight ? row : heaviest;
        if (heaviest == maker.rows.items)
            break;
        add_strand(survey, heaviest, (uint32_t)(heaviest - maker.rows.items));
    }
    doubt_unpriced_spins(survey);
    free(maker.rows.items);
    names_free(&maker.keys);
}
