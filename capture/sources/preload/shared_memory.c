#include "capture/sources/preload/shared_memory.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/launch/host.h"
#include "capture/launch/pretence.h"

enum { MEBIBYTE = 1 << 20, MOST_RECORD_MIB = 1 << 24 };

/* The narrowest of a few brackets is the one that nothing interrupted. */
static void read_both_clocks(uint64_t *ticks, uint64_t *ns) {
    uint64_t narrowest = UINT64_MAX;
    for (int attempt = 0; attempt < 20; attempt++) {
        uint64_t before = clock_ticks();
        uint64_t time = clock_ns(CLOCK_MONOTONIC_RAW);
        uint64_t width = clock_ticks() - before;
        if (attempt == 0 || width < narrowest) {
            narrowest = width;
            *ticks = before + width / 2;
            *ns = time;
        }
    }
}

double measure_ns_per_tick(void) {
    uint64_t ticks[2] = {0};
    uint64_t ns[2] = {0};
    read_both_clocks(&ticks[0], &ns[0]);
    nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
    read_both_clocks(&ticks[1], &ns[1]);
    return (double)(ns[1] - ns[0]) / (double)(ticks[1] - ticks[0]);
}

static void measure_clock(Shared *shared) {
    shared->ns_per_tick = measure_ns_per_tick();
    shared->clock_cost = UINT64_MAX;
    for (int round = 0; round < 20; round++) {
        uint64_t began = clock_ticks();
        uint64_t last = began;
        for (int i = 0; i < 16; i++)
            last = clock_ticks();
        if ((last - began) / 16 < shared->clock_cost)
            shared->clock_cost = (last - began) / 16;
    }
}

static uint64_t limit_on(__rlimit_resource_t resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

/* The default leaves most of the memory to the program, and to the history that the events become.
 * A limit gets more care, since there is no swap beyond it. */
static bool choose_event_bytes(size_t *bytes, Error *error) {
    const char *text = getenv("SMPSIM_RECORD_MIB");
    double mebibytes = 0;
    const char *end = text ? parse_number(text, &mebibytes) : NULL;
    if (text && (!end || *end || mebibytes < 1 || mebibytes > MOST_RECORD_MIB ||
                 mebibytes != floor(mebibytes)))
        return FAIL(error, ERROR_INPUT,
                    "SMPSIM_RECORD_MIB: expected a whole number of mebibytes from 1 to %d, like "
                    "2048, not \"%s\"",
                    MOST_RECORD_MIB, text);
    double memory = (double)sysconf(_SC_PHYS_PAGES) * getpagesize();
    double limit = fmin((double)limit_on(RLIMIT_AS), container_limits("").memory_bytes);
    double room = fmin(limit / 8, (double)limit_on(RLIMIT_FSIZE) - sizeof(Shared));
    *bytes = (size_t)(text ? mebibytes * MEBIBYTE : fmax(fmin(memory / 3, room), MEBIBYTE));
    return true;
}

static bool check_limit(__rlimit_resource_t resource, const char *option, size_t needed,
                        Error *error) {
    return limit_on(resource) >= needed ||
           FAIL(error, ERROR_SYSTEM,
                "smpsim: ulimit %s allows %" PRIu64
                " MiB, but watching a program needs %zu MiB, for shared memory that stays nearly "
                "empty; raise that limit",
                option, limit_on(resource) / MEBIBYTE, needed / MEBIBYTE + 1);
}

static void pretend_cpus(SharedMemory *memory, uint32_t told_cpus) {
    Shared *shared = memory->shared;
    shared->told_cpus = told_cpus;
    shared->real_cpus = host_allowed_cpus();
    cpu_set_t fast = fast_cpus_among(&shared->real_cpus, "");
    CPU_SET(choose_recording_cpu(&fast, told_cpus), &shared->one_cpu);
    for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
        if (told_cpus ? cpu < told_cpus : CPU_ISSET(cpu, &shared->real_cpus))
            affinity_add(&shared->affinities[0], cpu);
    if (told_cpus)
        pretence_make(told_cpus, memory->pretence_folder, sizeof memory->pretence_folder);
    memcpy(shared->pretence_folder, memory->pretence_folder, sizeof shared->pretence_folder);
}

static void describe_host(Shared *shared) {
    struct stat status;
    shared->pid_namespace = stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
    const char *perf_events = getenv("SMPSIM_PERF_EVENTS");
    shared->uses_perf_events = !perf_events || strcmp(perf_events, "0") != 0;
    shared->stamp_check = 1 + (uint32_t)(scramble(clock_ticks()) % (UINT32_MAX >> OBJECT_BITS));
    measure_clock(shared);
}

bool shared_memory_make(SharedMemory *memory, WatchMode mode, uint32_t told_cpus, bool keeps_events,
                        Error *error) {
    enum { ROOM_FOR_PROGRAMS = 256 * MEBIBYTE };
    *memory = (SharedMemory){.file = -1};
    size_t rest = sizeof(MonitorTables);
    if (mode == WATCH_RECORD && keeps_events && !choose_event_bytes(&rest, error))
        return false;
    size_t chunks = (rest + sizeof(Chunk) - 1) / sizeof(Chunk);
    memory->bytes = sizeof(Shared) + chunks * sizeof(Chunk);
    if (!check_limit(RLIMIT_AS, "-v", memory->bytes + ROOM_FOR_PROGRAMS, error) ||
        !check_limit(RLIMIT_FSIZE, "-f", memory->bytes, error))
        return false;

    Shared *shared = MAP_FAILED;
    memory->file = memfd_create("smpsim", MFD_CLOEXEC);
    if (memory->file >= 0 && ftruncate(memory->file, (off_t)memory->bytes) == 0)
        shared = mmap(NULL, memory->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory->file, 0);
    if (shared == MAP_FAILED)
        return FAIL(error, ERROR_SYSTEM, "smpsim: cannot share memory with the command: %s%s",
                    strerror(errno), errno == EMFILE ? "; raise ulimit -n" : "");
    memory->shared = shared;
    shared->layout_size = sizeof(Shared);
    shared->mode = mode;
    shared->chunk_capacity = (uint32_t)chunks;
    shared->has_given_room = getenv("SMPSIM_RECORD_MIB") != NULL;
    pretend_cpus(memory, told_cpus);
    describe_host(shared);
    return true;
}

void shared_memory_free(SharedMemory *memory) {
    pretence_remove(memory->pretence_folder);
    if (memory->shared)
        munmap(memory->shared, memory->bytes);
    if (memory->file >= 0)
        close(memory->file);
    *memory = (SharedMemory){.file = -1};
}
