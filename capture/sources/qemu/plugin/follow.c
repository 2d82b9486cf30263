/* Follows each task's calls, and logs the routines that matter and the memory that is written. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"
#include "base/random.h"
#include "capture/sources/qemu/plugin/plugin.h"

enum { DEEPEST_CALL = 128, DEEPEST_FRAME = 24, TASK_SLOTS = 1 << 16, LINE_SLOTS = 1 << 20 };
enum { KERNEL_STACK_BYTES = 16384, REPEATED_BYTES_PER_STEP = 16 };

typedef struct {
    uint64_t slot; /* of its return address, on the stack */
    uint32_t site;
} KernelCall;

/* A routine with a role that has not ended. */
typedef struct {
    uint32_t depth; /* of calls, at its start */
    uint8_t role, sort;
} Frame;

typedef struct {
    uint64_t address;
    uint32_t number, depth, frame_count;
    bool has_left_kernel;
    KernelCall calls[DEEPEST_CALL];
    Frame frames[DEEPEST_FRAME];
} GuestTask;

typedef struct {
    GuestTask *task;
    const void *identity;
    uint32_t steps, repeated_bytes; /* that are in no entry yet */
} GuestCpu;

/* A line that has been written. Between two other entries, one access of each sort says all. */
typedef struct {
    uint64_t line;
    uint32_t loaded_in, stored_in;
} WrittenLine;

static GuestCpu cpus[MOST_GUEST_CPUS];
static GuestTask *tasks[TASK_SLOTS];
static WrittenLine written_lines[LINE_SLOTS];
static uint32_t stretch = 1;
static const void *const *running_cpu;

bool follow_init(void) {
    for (uint32_t i = 0; i < kernel_log->cpu_count; i++) {
        kernel_log->cpu_offsets[i] =
            guest_read(kernel_log->layout.cpu_offsets + i * sizeof(uint64_t));
        if (!(cpus[i].task = calloc(1, sizeof(GuestTask))))
            return false;
    }
    running_cpu = dlsym(RTLD_DEFAULT, "current_cpu");
    return true;
}

/* QEMU 10.0 passes the number of the CPU that translated the code, so its own variable is asked. */
static GuestCpu *cpu_of(unsigned number) {
    if (!running_cpu)
        return &cpus[number];
    GuestCpu *cpu = cpus;
    while (cpu->identity && cpu->identity != *running_cpu)
        cpu++;
    cpu->identity = *running_cpu;
    return cpu;
}

static void stop_for_lack_of_room(void) {
    kernel_log->is_full = true;
    is_tracing = false;
}

static void put(GuestCpu *cpu, KernelEntry entry) {
    if (kernel_log->entry_count == MOST_KERNEL_ENTRIES) {
        stop_for_lack_of_room();
        return;
    }
    entry.steps = cpu->steps + cpu->repeated_bytes / REPEATED_BYTES_PER_STEP;
    entry.cpu = (uint8_t)(cpu - cpus);
    cpu->steps = 0;
    cpu->repeated_bytes %= REPEATED_BYTES_PER_STEP;
    stretch += entry.type != SAW_STORE && entry.type != SAW_LOAD;
    kernel_log->entries[kernel_log->entry_count++] = entry;
}

static void put_access(GuestCpu *cpu, KernelSighting type, uint64_t address, const void *site) {
    KernelEntry entry = {{address}, .site = (uint32_t)(uintptr_t)site, .type = (uint8_t)type};
    find_slab_object(&entry);
    put(cpu, entry);
}

static void leave_frame(GuestCpu *cpu) {
    Frame frame = cpu->task->frames[--cpu->task->frame_count];
    if (frame.role != ROUTINE_EXCEPTION)
        put(cpu, (KernelEntry){.clock = frame.role == ROUTINE_WAKE ? guest_clock() : 0,
                               .type = SAW_LEAVE,
                               .role = frame.role,
                               .sort = frame.sort});
}

/* Its `task_struct` may have been another's. */
static void begin_task(GuestCpu *cpu) {
    GuestTask *task = cpu->task;
    task->depth = task->frame_count = 0;
    task->has_left_kernel = false;
    task->number = kernel_log->task_count + 1 < MOST_NAMED_TASKS ? ++kernel_log->task_count : 0;
    put(cpu, (KernelEntry){.site = task->number, .type = SAW_NEW_TASK});
}

static void enter(GuestCpu *cpu, const KernelRoutine *routine) {
    GuestTask *task = cpu->task;
    if (routine->role == ROUTINE_NEW_TASK) {
        begin_task(cpu);
        return;
    }
    if (task->frame_count == DEEPEST_FRAME)
        return;
    task->frames[task->frame_count++] = (Frame){task->depth, routine->role, routine->sort};
    if (routine->role != ROUTINE_EXCEPTION)
        put(cpu, (KernelEntry){.site = task->depth ? task->calls[task->depth - 1].site : 0,
                               .type = SAW_ENTER,
                               .role = routine->role,
                               .sort = routine->sort});
}

static void note_name(const GuestTask *task) {
    uint64_t place = task->address + kernel_log->layout.task_name;
    uint64_t words[] = {guest_read(place), guest_read(place + sizeof place)};
    memcpy(kernel_log->task_names[task->number], words, sizeof words - 1);
}

/* Some of the kernel's entry code moves its return addresses, so its calls are never matched. */
static void be_in_user_space(GuestCpu *cpu) {
    GuestTask *task = cpu->task;
    while (task->frame_count > 0)
        leave_frame(cpu);
    if (!task->has_left_kernel || cpu->steps > INT32_MAX)
        put(cpu, (KernelEntry){.type = SAW_USER});
    task->has_left_kernel = true;
    task->depth = 0;
}

void on_block(unsigned number, void *context) {
    if (!is_tracing)
        return;
    BlockFacts block = {.context = context};
    GuestCpu *cpu = cpu_of(number);
    if (block.is_in_user_space)
        be_in_user_space(cpu);
    else if (block.routine)
        enter(cpu, &kernel_log->routines[block.routine - 1]);
    cpu->steps += block.steps;
}

static bool ends_at_iret(Frame frame) {
    return role_is_interrupt(frame.role) || frame.role == ROUTINE_EXCEPTION;
}

void on_iret(unsigned number, void *context) {
    (void)context;
    GuestCpu *cpu = cpu_of(number);
    GuestTask *task = cpu->task;
    if (!is_tracing || task->frame_count == 0 || !ends_at_iret(task->frames[task->frame_count - 1]))
        return;
    task->depth = task->frames[task->frame_count - 1].depth;
    leave_frame(cpu);
}

void on_commit(unsigned number, void *context) {
    (void)context;
    if (!is_tracing)
        return;
    note_name(cpu_of(number)->task);
    put(cpu_of(number), (KernelEntry){.type = SAW_COMMIT});
}

void on_pause(unsigned number, void *site) {
    if (is_tracing)
        put(cpu_of(number), (KernelEntry){.site = (uint32_t)(uintptr_t)site, .type = SAW_PAUSE});
}

void on_call(unsigned number, uint32_t access, uint64_t address, void *site) {
    GuestTask *task = cpu_of(number)->task;
    if (qemu_plugin_mem_is_store(access) && task->depth < DEEPEST_CALL)
        task->calls[task->depth++] = (KernelCall){address, (uint32_t)(uintptr_t)site};
}

/* A routine that was reached by a jump ends with the one that jumped. */
void on_return(unsigned number, uint32_t access, uint64_t address, void *site) {
    (void)access, (void)site;
    GuestCpu *cpu = cpu_of(number);
    GuestTask *task = cpu->task;
    uint32_t depth = task->depth;
    while (depth > 0 && task->calls[depth - 1].slot != address)
        depth--;
    if (!is_tracing || depth == 0)
        return;
    task->depth = depth - 1;
    while (task->frame_count > 0 && task->frames[task->frame_count - 1].depth > task->depth)
        leave_frame(cpu);
}

/* Returns NULL if there is no room for it. */
static GuestTask *task_at(uint64_t address) {
    static size_t count;
    size_t slot = scramble(address) % TASK_SLOTS;
    while (tasks[slot] && tasks[slot]->address != address)
        slot = (slot + 1) % TASK_SLOTS;
    if (!tasks[slot] && ++count < TASK_SLOTS && (tasks[slot] = calloc(1, sizeof(GuestTask))))
        tasks[slot]->address = address;
    return tasks[slot];
}

void on_switch(unsigned number, uint32_t access, uint64_t address, void *site) {
    (void)access, (void)site;
    if (!is_tracing)
        return;
    GuestCpu *cpu = cpu_of(number);
    GuestTask *next = task_at(address - kernel_log->layout.task_stack_pointer);
    if (!next) {
        stop_for_lack_of_room();
        return;
    }
    note_name(cpu->task);
    if ((uint32_t)guest_read(cpu->task->address + kernel_log->layout.task_state) != 0)
        put(cpu, (KernelEntry){.clock = guest_clock(), .type = SAW_SLEEP});
    put(cpu, (KernelEntry){{next->address}, .type = SAW_SWITCH});
    cpu->task = next;
}

static WrittenLine *slot_of_line(uint64_t address) {
    return &written_lines[scramble(address / LINE_BYTES) % LINE_SLOTS];
}

/* Processes have the same addresses for different memory, so user space goes by the physical one.
 */
void on_atomic(unsigned number, uint32_t access, uint64_t address, void *site) {
    if (!is_tracing || !qemu_plugin_mem_is_store(access))
        return;
    if (!is_kernel_address((uintptr_t)site)) {
        const QemuPlace *place = qemu_plugin_get_hwaddr(access, address);
        if (place)
            put_access(cpu_of(number), SAW_ATOMIC, qemu_plugin_hwaddr_phys_addr(place), NULL);
    } else if (is_kernel_address(address)) {
        slot_of_line(address)->line = address / LINE_BYTES;
        put_access(cpu_of(number), SAW_ATOMIC, address, site);
    }
}

static bool is_on_stack(const GuestTask *task, uint64_t address) {
    return task->depth > 0 && (address ^ task->calls[task->depth - 1].slot) < KERNEL_STACK_BYTES;
}

void on_access(unsigned number, uint32_t access, uint64_t address, void *site) {
    GuestCpu *cpu = cpu_of(number);
    if (!is_tracing || !is_kernel_address(address) || is_on_stack(cpu->task, address))
        return;
    WrittenLine *slot = slot_of_line(address);
    bool is_known = slot->line == address / LINE_BYTES;
    if (qemu_plugin_mem_is_store(access) && (!is_known || slot->stored_in != stretch)) {
        *slot = (WrittenLine){address / LINE_BYTES, stretch, stretch};
        put_access(cpu, SAW_STORE, address, site);
    } else if (is_known && slot->loaded_in != stretch) {
        slot->loaded_in = stretch;
        put_access(cpu, SAW_LOAD, address, site);
    }
}

void on_repeated_store(unsigned number, uint32_t access, uint64_t address, void *site) {
    (void)address, (void)site;
    if (qemu_plugin_mem_is_store(access))
        cpu_of(number)->repeated_bytes += 1U << qemu_plugin_mem_size_shift(access);
}
