/* From the plug-in's log to a trace, on logs worked by hand. tests/kernel.sh boots a real kernel.
 */
#include <sys/mman.h>

#include "capture/sources/qemu/import.h"
#include "tests/support/support.h"

#define CODE (KERNEL_TEXT + 0x1000)
#define LOCK_A (KERNEL_TEXT + 0x2000)
#define LOCK_B (KERNEL_TEXT + 0x2100)
#define TASK(number) (DIRECT_MAP + 0x100000 * (uint64_t)(number))
#define OBJECT (DIRECT_MAP + 0x5000)
#define RUN_QUEUE(cpu) (DIRECT_MAP + 0x1000000 * (uint64_t)((cpu) + 1) + RUN_QUEUES)

enum { RUN_QUEUES = 0x3000, WAKE_LOCK = 0x40, CACHE = 1, LINK = 0x38, IDLE = 9 };

static KernelLog *kernel_log;
static uint8_t cpu;
static uint32_t steps;

static void see(KernelEntry entry) {
    entry.steps = steps;
    entry.cpu = cpu;
    entry.site = (uint32_t)CODE;
    if (entry.address - OBJECT < 64) {
        entry.cache = CACHE;
        entry.offset = (uint16_t)(entry.address - OBJECT);
    }
    kernel_log->entries[kernel_log->entry_count++] = entry;
    steps = 0;
}

static void touch(KernelSighting type, uint64_t address) {
    see((KernelEntry){{address}, .type = (uint8_t)type});
}

static void enter(RoutineRole role) {
    see((KernelEntry){.type = SAW_ENTER, .role = (uint8_t)role});
}

static void leave(void) {
    touch(SAW_LEAVE, 0);
}

/* A call of a spin lock's routine. */
static void call(RoutineRole role, uint64_t lock) {
    enter(role);
    touch(role == ROUTINE_RELEASE ? SAW_STORE : SAW_ATOMIC, lock);
    leave();
}

static void hold(uint64_t lock, uint32_t length) {
    call(ROUTINE_ACQUIRE, lock);
    steps = length;
    call(ROUTINE_RELEASE, lock);
}

/* Two tasks of the program, each on a CPU of its own, whose idle tasks are in the scheduler. */
static void boot(void) {
    kernel_log = mmap(NULL, sizeof *kernel_log, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    ck_assert_ptr_ne(kernel_log, MAP_FAILED);
    kernel_log->cpu_count = 2;
    kernel_log->layout = (KernelLayout){.run_queues = RUN_QUEUES, .task_wake_lock = WAKE_LOCK};
    kernel_log->caches[CACHE] = (SlabCache){"things", 64, LINK};
    for (uint8_t number = 0; number < 2; number++) {
        cpu = number;
        kernel_log->cpu_offsets[cpu] = RUN_QUEUE(cpu) - RUN_QUEUES;
        touch(SAW_SWITCH, TASK(IDLE + cpu));
        enter(ROUTINE_SCHEDULE);
        touch(SAW_SWITCH, TASK(1 + cpu));
        touch(SAW_NEW_TASK, 0);
        kernel_log->entries[kernel_log->entry_count - 1].site = 0;
        touch(SAW_USER, 0);
    }
    cpu = 0;
}

/* The statements from the first thread on, with a step for each nanosecond. */
static const char *trace(bool keeps_time) {
    static KernelSymbol symbols[] = {
        {RUN_QUEUES, "runqueues"}, {CODE, "f"}, {LOCK_A, "a"}, {LOCK_B, "b"}};
    Emulation emulation = {
        .log = kernel_log, {{symbols, .count = COUNT_OF(symbols)}}, .keeps_time = keeps_time};
    Observation observation;
    observation_init(&observation, (CostRange){{.step_ns = 1}, {.step_ns = 1}, .dear.step_ns = 1});
    Error error = {0};
    FILE *out = fopen("t", "wb");
    ck_assert_msg(observe_kernel(&observation, &emulation, (KernelTiming){.step_ns = 1}, &error) &&
                      observation_write(&observation, out, &error),
                  "%s", error.message);
    fclose(out);
    observation_free(&observation);
    return expect(0, "smpsim convert t | sed -n '$d; /^warning/d; /^thread/,$p' | tr '\\n' ';'")
        .out;
}

START_TEST(a_try_counts_only_if_a_release_follows) {
    boot();
    call(ROUTINE_TRY, LOCK_A);
    steps = 5;
    hold(LOCK_A, 20);
    call(ROUTINE_ACQUIRE, LOCK_B);
    call(ROUTINE_TRY, LOCK_A);
    call(ROUTINE_RELEASE, LOCK_A);
    call(ROUTINE_RELEASE, LOCK_B);
    call(ROUTINE_TRY, LOCK_B);
    ck_assert_str_eq(trace(true), "thread /1;work 5;acquire a f;work 20;release a;acquire b f;"
                                  "acquire_nowait a f;release a;release b;thread /2;");
}
END_TEST

START_TEST(an_interrupt_stays_only_where_it_kept_its_time) {
    boot();
    enter(ROUTINE_ACQUIRE);
    enter(ROUTINE_INTERRUPT);
    hold(LOCK_B, 300);
    leave();
    touch(SAW_ATOMIC, LOCK_A);
    leave();
    enter(ROUTINE_INTERRUPT);
    steps = 70;
    leave();
    steps = 30;
    call(ROUTINE_RELEASE, LOCK_A);
    ck_assert_str_eq(trace(_i), _i ? "thread /1;acquire b f;work 300;release b;acquire a f;work "
                                     "100;release a;thread /2;"
                                   : "thread /1;acquire a f;work 30;release a;thread /2;");
}
END_TEST

START_TEST(another_task_may_release_a_lock) {
    boot();
    call(ROUTINE_ACQUIRE, LOCK_A);
    steps = 40;
    touch(SAW_USER, 0);
    cpu = 1;
    call(ROUTINE_RELEASE, LOCK_A);
    ck_assert_str_eq(trace(true), "thread /1;acquire a f;work 40;release a;thread /2;");
}
END_TEST

START_TEST(spinning_is_not_work) {
    boot();
    for (int i = 0; i < 1000; i++) {
        steps = 4;
        touch(SAW_LOAD, OBJECT);
        touch(SAW_PAUSE, 0);
    }
    ck_assert_str_eq(trace(true), "thread /1;work 4;thread /2;");
}
END_TEST

static void schedule(int next) {
    enter(ROUTINE_SCHEDULE);
    call(ROUTINE_ACQUIRE, RUN_QUEUE(cpu));
    steps = 60;
    touch(next >= IDLE ? SAW_SLEEP : SAW_PAUSE, 5000);
    touch(SAW_SWITCH, TASK(next));
    steps = 7;
    call(ROUTINE_RELEASE, RUN_QUEUE(cpu));
    leave();
}

static void wake(int task) {
    enter(ROUTINE_WAKE);
    hold(TASK(task) + WAKE_LOCK, 90);
    touch(SAW_LEAVE, 105000);
}

START_TEST(the_scheduler_is_cut_out_of_a_task_that_waits_for_io) {
    boot();
    enter(ROUTINE_AWAIT_IO);
    schedule(IDLE);
    enter(ROUTINE_INTERRUPT);
    steps = 200;
    wake(1);
    leave();
    schedule(1);
    steps = 3;
    leave();
    ck_assert_str_eq(trace(true),
                     "thread /1;iowait 100000;work 3;thread /2;path interrupt;work 200;"
                     "path wake;acquire \"a lock in f\" f;work 90;release \"a lock in f\";"
                     "path dispatch;acquire runqueues f;work 67;release runqueues;"
                     "path dispatch;acquire runqueues f;work 67;release runqueues;");
    expect(0, "smpsim convert t | grep -x 'per_cpu runqueues'");
}
END_TEST

START_TEST(a_wake_up_by_a_task_is_a_dependency_unless_it_is_a_locks) {
    boot();
    enter(_i ? ROUTINE_ACQUIRE : ROUTINE_FREE);
    schedule(IDLE);
    cpu = 1;
    steps = 8;
    wake(1);
    ASSERT_CONTAINS(trace(true),
                    _i ? "thread /1;thread /2;work 8;path"
                       : "thread /1;wait semaphore3;thread /2;work 8;post semaphore3;path");
}
END_TEST

START_TEST(memory_that_is_freed_between_its_users_is_not_shared) {
    boot();
    for (int i = 0; i < 100; i++) {
        cpu = (uint8_t)(i % 2);
        steps = 1;
        touch(SAW_ATOMIC, OBJECT + 8);
        enter(ROUTINE_FREE);
        touch(SAW_STORE, OBJECT + (_i ? LINK : 0));
        leave();
    }
    ck_assert_int_eq(strstr(trace(true), "atomic \"things+0x8 in f\" f") == NULL, _i);
}
END_TEST

START_TEST(a_missing_qemu_or_kernel_is_explained) {
    Shell result = shell("PATH=/nowhere \"$SMPSIM\" record --kernel k -o t -- /bin/true");
    ASSERT_CONTAINS(result.err, "apt-get install --no-install-recommends qemu-system-x86");
#ifdef HAVE_LIBBPF
    write_file("qemu-system-x86_64", "#!/bin/sh\necho QEMU emulator version 7.2.0\n");
    result = expect(
        2,
        "chmod +x qemu-*; echo text >k; PATH=$PWD \"$SMPSIM\" record --kernel k -o t -- /bin/true");
    ASSERT_CONTAINS(result.err, "k: it is not a Linux kernel");
    ASSERT_CONTAINS(result.err, "dpkg -x");
#endif
}
END_TEST

void add_kernel_tests(TCase *tests) {
    ADD_TEST(a_try_counts_only_if_a_release_follows);
    ADD_LOOP(an_interrupt_stays_only_where_it_kept_its_time, 2);
    ADD_TEST(another_task_may_release_a_lock);
    ADD_TEST(spinning_is_not_work);
    ADD_TEST(the_scheduler_is_cut_out_of_a_task_that_waits_for_io);
    ADD_LOOP(a_wake_up_by_a_task_is_a_dependency_unless_it_is_a_locks, 2);
    ADD_LOOP(memory_that_is_freed_between_its_users_is_not_shared, 2);
    ADD_TEST(a_missing_qemu_or_kernel_is_explained);
}
