/* A copy of a thread does what the thread goes on to do, and nothing to the thread itself. */
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/uio.h>
#include <unistd.h>
#include <zlib.h>

#include "base/random.h"
#include "tests/support/support.h"

#if defined __x86_64__ && defined HAVE_ZYDIS

#include "tests/support/wild_code.h"

enum { STEPS_AHEAD = 300, STEPS_WANTED = 40000, TRAP_FLAG = 0x100, STATUS_FLAGS = 0x8d5 };

static struct {
    ThreadCopy *copy;
    Registers foreseen[STEPS_AHEAD];
    size_t count, next, matches, misses, steps;
} stepping;

static bool read_own(void *thread, uint64_t address, void *bytes, size_t size) {
    (void)thread;
    struct iovec theirs = {(void *)address, size}; /* NOLINT(performance-no-int-to-ptr) */
    return process_vm_readv(getpid(), &(struct iovec){bytes, size}, 1, &theirs, 1, 0) ==
           (ssize_t)size;
}

static bool are_same(const Registers *a, const Registers *b) {
    return a->pc == b->pc && !((a->flags ^ b->flags) & STATUS_FLAGS) &&
           memcmp(a->general, b->general, sizeof a->general) == 0 &&
           memcmp(a->masks, b->masks, sizeof a->masks) == 0 &&
           memcmp(a->vectors, b->vectors, sizeof a->vectors) == 0;
}

static void foresee(const Registers *now) {
    copy_begin(stepping.copy, now, read_own, NULL);
    stepping.count = stepping.next = 0;
    while (stepping.count < STEPS_AHEAD && copy_step(stepping.copy) == STEP_DONE)
        stepping.foreseen[stepping.count++] = stepping.copy->registers;
}

static void on_step(int number, siginfo_t *details, void *context) {
    (void)number, (void)details;
    Registers now;
    registers_from_context(&now, context);
    bool was_foreseen = stepping.next < stepping.count;
    bool is_same = was_foreseen && are_same(&now, &stepping.foreseen[stepping.next++]);
    stepping.matches += is_same;
    stepping.misses += was_foreseen && !is_same;
    if (!is_same || stepping.next == stepping.count)
        foresee(&now);
    if (++stepping.steps == STEPS_WANTED)
        ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
}

static void on_start(int number, siginfo_t *details, void *context) {
    (void)number, (void)details;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
}

static int compare_texts(const void *left, const void *right) {
    return strcmp(left, right);
}

/* Integers, floating point, vectors, strings, atomics and calls through pointers. */
static void do_varied_work(unsigned round) {
    static _Atomic unsigned long sum;
    static char texts[4][32];
    for (unsigned i = 0; i < COUNT_OF(texts); i++)
        snprintf(texts[i], sizeof *texts, "%g %d", sin(round + i) * exp(i), (int)sum / 7);
    qsort(texts, COUNT_OF(texts), sizeof *texts, compare_texts);
    sum += crc32(0, (const Bytef *)texts, sizeof texts) +
           (unsigned long)fabs(fmod(strtod(texts[3], NULL), 1e6));
    free(strdup(texts[0]));
}

START_TEST(the_copy_agrees_with_single_stepping) {
    static char stack[1 << 18];
    ck_assert_ptr_nonnull(stepping.copy = copy_new());
    sigaltstack(&(stack_t){stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGTRAP, &action, NULL);
    action.sa_sigaction = on_start;
    sigaction(SIGUSR1, &action, NULL);
    do_varied_work(0);
    raise(SIGUSR1);
    for (unsigned round = 1; round <= 100; round++)
        do_varied_work(round);
    atomic_signal_fence(memory_order_seq_cst);
    ck_assert_uint_eq(stepping.misses, 0);
    ck_assert_uint_gt(stepping.matches, STEPS_WANTED * 9 / 10);
}
END_TEST

START_TEST(random_code_changes_nothing) {
    uint64_t instructions = 0;
    for (uint64_t seed = 1; seed <= 40000; seed++) {
        uint64_t code[8];
        for (uint64_t i = 0; i < COUNT_OF(code); i++)
            code[i] = scramble(seed * COUNT_OF(code) + i);
        if (seed % 2) /* AVX-512's prefix, with the bits that it needs */
            code[0] = (code[0] & ~UINT64_C(0x0cff)) | 0x040062;
        instructions += run_wild_code((const uint8_t *)code, sizeof code);
    }
    ck_assert_uint_gt(instructions, 20000);
}
END_TEST

static const struct {
    const char *bytes;
    uint32_t steps;
} HOSTILE[] = {
    {"\x0f\x05", 0},                 /* syscall */
    {"\xcd\x80", 0},                 /* int 0x80 */
    {"\x0f\x34", 0},                 /* sysenter */
    {"\x31\xc9\xf7\xf1", 1},         /* a division by zero */
    {"\x31\xc0\xff\x08", 1},         /* a write to address 0 */
    {"\x0f\xae\x10", 0},             /* ldmxcsr, which could unmask exceptions */
    {"\xfd", 0},                     /* std */
    {"\xff\x08\xff\x08\x0f\x0b", 2}, /* two writes, and then ud2 */
};

START_TEST(the_copy_stops_at_what_it_must_not_run) {
    const char *bytes = HOSTILE[_i].bytes;
    ck_assert_uint_eq(run_wild_code((const uint8_t *)bytes, strlen(bytes)), HOSTILE[_i].steps);
}
END_TEST

START_TEST(an_access_knows_the_load_that_gave_its_address) {
    static const char code[] = "\x48\x89\x33" /* 1: mov [rbx], rsi */
                               "\x48\x8b\x03" /* 2: mov rax, [rbx] */
                               "\x50\x5a"     /* push rax; pop rdx */
                               "\x48\x8b\x07" /* 3: mov rax, [rdi] */
                               "\x48\x8b\x0a" /* 4: mov rcx, [rdx] */
                               "\x0f\x0b";
    static Burst burst = {.cycle_ns = 0.3F, .atomic_ns = 6};
    ThreadCopy *copy = copy_new();
    memcpy(wild_memory + WILD_CODE_AT, code, sizeof code);
    Registers registers = wild_registers();
    registers.general[SP] = (uintptr_t)wild_memory + WILD_CODE_AT / 2;
    registers.thread_base = 0;
    copy_begin(copy, &registers, read_wild_memory, NULL);
    burst_run(&burst, copy);
    ck_assert_uint_eq(burst.access_count, 4);
    ck_assert_uint_eq(burst.accesses[2].address_load, 0);
    ck_assert_uint_eq(burst.accesses[3].address_load, 2);
    copy_free(copy);
}
END_TEST

static void *take_and_keep(void *mutex) {
    pthread_mutex_lock(mutex);
    return NULL;
}

/* glibc asserts that a mutex which it finds free has no owner. The copy returns to address 0. */
START_TEST(a_burst_gets_cleanly_through_a_rivals_mutex) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static _Alignas(16) uint64_t stack[1024];
    static Burst burst = {.cycle_ns = 0.3F, .atomic_ns = 6};
    pthread_t rival;
    pthread_create(&rival, NULL, take_and_keep, &mutex);
    pthread_join(rival, NULL);
    Registers registers = {.flags = 2,
                           .pc = (uintptr_t)dlsym(dlopen(LIBC_SO, RTLD_NOW), "pthread_mutex_lock"),
                           .thread_base = (uintptr_t)pthread_self()};
    registers.general[DI] = (uintptr_t)&mutex;
    registers.general[SP] = (uintptr_t)&stack[COUNT_OF(stack) - 3];
    ThreadCopy *copy = copy_new();
    copy_begin(copy, &registers, read_own, NULL);
    burst_run(&burst, copy);
    ck_assert_uint_eq(copy->registers.pc, 0);
    copy_free(copy);
}
END_TEST

void add_ahead_tests(TCase *tests) {
    ADD_TEST(a_burst_gets_cleanly_through_a_rivals_mutex);
    ADD_TEST(an_access_knows_the_load_that_gave_its_address);
    ADD_TEST(the_copy_agrees_with_single_stepping);
    ADD_TEST(random_code_changes_nothing);
    ADD_LOOP(the_copy_stops_at_what_it_must_not_run, COUNT_OF(HOSTILE));
}

#else

void add_ahead_tests(TCase *tests) {
    (void)tests;
}

#endif
