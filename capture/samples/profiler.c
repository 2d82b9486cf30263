#include "capture/samples/profiler.h"

#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The ring holds a third of a second, and half of what Linux lets a user lock for each CPU. */
enum { RING_PAGES = 64, SAMPLED_REGISTERS = 0xff01ff };

typedef union {
    struct perf_event_header header;
    struct {
        struct perf_event_header header;
        uint32_t process, thread;
        uint64_t abi;
        uint64_t registers[REGISTER_COUNT];
    } sample;
    struct {
        struct perf_event_header header;
        uint64_t id, count;
    } lost;
} PerfRecord;

static size_t mapped_bytes(void) {
    return (RING_PAGES + 1) * (size_t)getpagesize();
}

static bool open_ring(Profiler *profiler, int cpu, bool starts_at_exec) {
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof event,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = SAMPLE_PERIOD_NS,
                                    .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_REGS_USER,
                                    .sample_regs_user = SAMPLED_REGISTERS,
                                    .disabled = 1,
                                    .inherit = 1,
                                    .enable_on_exec = starts_at_exec,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    SampleRing ring = {
        .file = (int)syscall(SYS_perf_event_open, &event, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC)};
    if (ring.file < 0)
        return false;
    ring.pages = mmap(NULL, mapped_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, ring.file, 0);
    if (ring.pages != MAP_FAILED && ARRAY_PUSH(profiler->rings, ring))
        return true;
    if (ring.pages != MAP_FAILED)
        munmap(ring.pages, mapped_bytes());
    close(ring.file);
    return false;
}

void profiler_open(Profiler *profiler, const cpu_set_t *cpus, bool starts_at_exec) {
    *profiler = (Profiler){0};
    if (!CAN_DECODE_INSTRUCTIONS)
        profiler->obstacle = WHY_NO_DECODER;
    for (size_t cpu = 0; !profiler->obstacle && cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, cpus) && !open_ring(profiler, (int)cpu, starts_at_exec))
            profiler->obstacle = "Linux refused a perf event. Run sysctl "
                                 "kernel.perf_event_paranoid=2, or allow perf_event_open in the "
                                 "container, and record it again";
}

void profiler_switch(Profiler *profiler, bool is_on) {
    for (size_t i = 0; i < profiler->rings.count; i++)
        ioctl(profiler->rings.items[i].file, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
              0);
}

/* A record may wrap around the ring's end. */
static PerfRecord record_at(const struct perf_event_mmap_page *control, uint64_t position) {
    const char *ring = (const char *)control + control->data_offset;
    size_t offset = position % control->data_size;
    size_t room = control->data_size - offset;
    size_t first = room < sizeof(PerfRecord) ? room : sizeof(PerfRecord);
    PerfRecord record;
    memcpy(mempcpy(&record, ring + offset, first), ring, sizeof record - first);
    return record;
}

static void drain_ring(Profile *profile, struct perf_event_mmap_page *control) {
    uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
    pid_t self = getpid();
    for (uint64_t tail = control->data_tail; tail < head;) {
        PerfRecord record = record_at(control, tail);
        tail += record.header.size;
        if (record.header.type == PERF_RECORD_LOST)
            profile->samples += record.lost.count;
        if (record.header.type == PERF_RECORD_SAMPLE && (pid_t)record.sample.process != self &&
            record.sample.abi == PERF_SAMPLE_REGS_ABI_64)
            profile_add_sample(profile, (pid_t)record.sample.process, (pid_t)record.sample.thread,
                               record.sample.registers);
    }
    __atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
}

void profiler_drain(Profiler *profiler) {
    profiler->profile.round++;
    for (size_t i = 0; i < profiler->rings.count; i++)
        drain_ring(&profiler->profile, profiler->rings.items[i].pages);
}

void profiler_free(Profiler *profiler) {
    for (size_t i = 0; i < profiler->rings.count; i++) {
        munmap(profiler->rings.items[i].pages, mapped_bytes());
        close(profiler->rings.items[i].file);
    }
    free(profiler->rings.items);
    profile_free(&profiler->profile);
    *profiler = (Profiler){0};
}
