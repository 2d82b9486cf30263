#include "capture/sources/preload/library/launches.h"

#include "capture/sources/preload/library/places.h"

enum { MOST_LAUNCHES_SEARCHED = 4096 };

Launch *launch_announce(const char *program, int32_t process_id, uint32_t thread, uint64_t cpu_ns) {
    uint32_t number = shared_claim(&shared->launch_count, MOST_IMAGES);
    if (number == 0)
        return NULL;
    Launch *launch = &shared->launches[number];
    launch->process = process_id;
    launch->parent = process_id ? 0 : process.id;
    launch->thread = thread;
    launch->cpu_ns = cpu_ns;
    launch->affinity = this_thread.affinity;
    launch->is_in_window = shared->window == WINDOW_OPEN;
    bool has_room = shared->module_count < MOST_MODULES / 2; /* the rest is for names of locks */
    launch->program = *program && has_room ? module_named(program) : 0;
    launch->state = LAUNCH_PENDING;
    return launch;
}

typedef enum { BY_OWN_ID, BY_PARENT_IF_UNCLAIMED, BY_PARENT, MATCHING_COUNT } Matching;

/* A child may get here before its parent has learnt its id. Two such children may then swap places,
 * which does no harm, so the last resort is any launch by the parent. */
const Launch *launch_arrive(void) {
    int32_t id = getpid();
    int32_t parent = getppid();
    uint32_t last = shared->launch_count;
    for (Matching matching = BY_OWN_ID; matching < MATCHING_COUNT; matching++) {
        for (uint32_t number = last; number > 0 && last - number < MOST_LAUNCHES_SEARCHED;
             number--) {
            Launch *launch = &shared->launches[number];
            bool matches =
                matching == BY_OWN_ID
                    ? launch->process == id
                    : launch->parent == parent && (matching == BY_PARENT || launch->process == 0);
            if (matches && atomic_compare_exchange_strong(
                               &launch->state, &(LaunchState){LAUNCH_PENDING}, LAUNCH_ARRIVED)) {
                launch->process = id;
                return launch;
            }
        }
    }
    return NULL;
}
