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
} Member;

static int compare_members(const void *left, const void *right) {
    const Member *a = left;
    const Member *b = right;
    return a->family != b->family ? ORDER_OF(a->family, b->family)
                                  : ORDER_OF(a->lock->address, b->lock->address);
}

static int compare_loads(const void *left, const void *right) {
    return ORDER_OF(((const Member *)left)->lock->acquisitions,
                    ((const Member *)right)->lock->acquisitions);
}

static void judge_array(Member *members, size_t count) {
    if (count < SMALLEST_ARRAY)
        return;
    qsort(members, count, sizeof *members, compare_loads);
    double usual = (double)members[(count - 1) / 2].lock->acquisitions;
    for (size_t i = 0; i < count; i++)
        if (members[i].lock->user == SEVERAL_USERS)
            members[i].lock->skew = skew_of((double)members[i].lock->acquisitions, usual);
}

static uint64_t gap_before(const Member *member) {
    return member->lock->address - member[-1].lock->address;
}

/* Where idle locks were seen too, by their init calls, an array has no holes. */
static bool continues_array(const Member *members, size_t count, size_t next,
                            uint64_t largest_hole) {
    uint64_t gap = gap_before(&members[next]);
    return gap > 0 && (gap <= largest_hole || (next > 1 && gap == gap_before(&members[next - 1])) ||
                       (next + 1 < count && gap == gap_before(&members[next + 1])));
}

/* One routine may make the locks of several tables, whose loads have nothing to do with each other.
 */
static void judge_family(Member *members, size_t count) {
    uint64_t stride = UINT32_MAX;
    bool has_idle = false;
    for (size_t i = 1; i < count; i++) {
        if (gap_before(&members[i]) > 0 && gap_before(&members[i]) < stride)
            stride = gap_before(&members[i]);
        has_idle |= members[i].lock->acquisitions == 0;
    }
    for (size_t i = 1; i < count; i++)
        members[i].follows =
            continues_array(members, count, i, has_idle ? 0 : MOST_UNSEEN_IN_A_ROW * stride);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && members[end].follows)
            end++;
        judge_array(members + first, end - first);
    }
}

bool find_skews(History *history, const char *const *families) {
    Names names = {0};
    ARRAY(Member) members = {0};
    bool has_memory = true;
    for (size_t i = 1; has_memory && i < history->objects.count; i++) {
        SyncObject *lock = &history->objects.items[i];
        if (!object_is_lock(lock->type) || !families[lock->origin])
            continue;
        Member member = {lock, .family = names_add(&names, 0, families[lock->origin])};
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
