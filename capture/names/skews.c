#include "capture/names/skews.h"

#include "base/names.h"
#include "sim/skew.h"

/* Fewer locks than this are a structure's fields. An array's unused locks may not have been seen.
 */
enum { SMALLEST_ARRAY = 5, MOST_UNSEEN_IN_A_ROW = 8 };

typedef struct {
    SyncObject *lock;
    uint32_t family;
    bool follows; /* the one before, in an array */
} RowMember;

static int compare_members(const void *left, const void *right) {
    const RowMember *a = left;
    const RowMember *b = right;
    return a->family != b->family ? ORDER_OF(a->family, b->family) : ORDER_OF(a->lock, b->lock);
}

static int compare_addresses(const void *left, const void *right) {
    return ORDER_OF(((const RowMember *)left)->lock->address,
                    ((const RowMember *)right)->lock->address);
}

static int compare_loads(const void *left, const void *right) {
    return ORDER_OF(((const RowMember *)left)->lock->acquisitions,
                    ((const RowMember *)right)->lock->acquisitions);
}

static void judge_array(RowMember *members, size_t count) {
    qsort(members, count, sizeof *members, compare_loads);
    size_t middle = (count - 1) / 2;
    double usual = (double)members[middle].lock->acquisitions;
    for (size_t i = 0; i < count; i++)
        if (members[i].lock->user == SEVERAL_USERS)
            members[i].lock->skew = skew_of((double)members[i].lock->acquisitions, usual);
}

static uint64_t gap_before(const RowMember *member) {
    return member->lock->address - member[-1].lock->address;
}

static bool keeps_stride(const RowMember *members, size_t count, size_t next) {
    uint64_t gap = gap_before(&members[next]);
    return gap > 0 && ((next > 1 && gap == gap_before(&members[next - 1])) ||
                       (next + 1 < count && gap == gap_before(&members[next + 1])));
}

/* Locks that were first seen in use came in any order, and some of their neighbours not at all. */
static void join_by_address(RowMember *members, size_t count) {
    qsort(members, count, sizeof *members, compare_addresses);
    uint64_t stride = UINT32_MAX;
    for (size_t i = 1; i < count; i++)
        if (gap_before(&members[i]) > 0 && gap_before(&members[i]) < stride)
            stride = gap_before(&members[i]);
    for (size_t i = 1; i < count; i++)
        members[i].follows =
            gap_before(&members[i]) > 0 && gap_before(&members[i]) <= MOST_UNSEEN_IN_A_ROW * stride;
}

/* Judges each run of members that is long enough for an array. Moves the others to the front, and
 * returns how many they are. */
static size_t judge_runs(RowMember *members, size_t count) {
    size_t left = 0;
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && members[end].follows)
            end++;
        if (end - first >= SMALLEST_ARRAY)
            judge_array(members + first, end - first);
        else
            for (size_t i = first; i < end; i++)
                members[left++] = members[i];
    }
    return left;
}

/* One routine may make the locks of several tables, whose loads have nothing to do with each other.
 * An array's locks are made one after another, a fixed distance apart. So are a structure's. */
static void judge_family(RowMember *members, size_t count) {
    for (size_t i = 1; i < count; i++)
        members[i].follows = keeps_stride(members, count, i);
    size_t left = judge_runs(members, count);
    size_t fields = 0;
    for (size_t i = 0; i < left; i++)
        fields += members[i].follows;
    if (2 * fields < left) {
        join_by_address(members, left);
        judge_runs(members, left);
    }
}

bool find_skews(History *history, const char *const *families) {
    Names names = {0};
    ARRAY(RowMember) members = {0};
    bool has_memory = true;
    for (size_t i = 1; has_memory && i < history->objects.count; i++) {
        SyncObject *lock = &history->objects.items[i];
        if (!object_is_lock(lock->type) || !families[lock->origin])
            continue;
        RowMember member = {lock, .family = names_add(&names, 0, families[lock->origin])};
        has_memory = member.family != NO_NAME && ARRAY_PUSH(members, member);
    }
    ARRAY_SORT(members, compare_members);
    for (size_t first = 0, end = 0; first < members.count; first = end) {
        while (end < members.count && members.items[end].family == members.items[first].family)
            end++;
        judge_family(members.items + first, end - first);
    }
    names_free(&names);
    free(members.items);
    return has_memory;
}
