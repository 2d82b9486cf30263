/* Ways to share that pthreads never hears of. Each round does some work of its own, and then one
 * operation. Usage: sharing BEHAVIOUR THREADS ROUNDS [OUTSIDE [INSIDE]], where the last two are the
 * multiplications outside and inside a lock. */
#include <linux/futex.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/behaviour.h"

enum { MOST_THREADS = 64, WRITER = 1 << 20 };

static long threads, rounds, outside = 100, inside = 100;
static _Thread_local long self;

static void multiply(long times) {
    for (uint64_t value = 1; times > 0; times--) {
        value = value * 6364136223846793005U + 1;
        __asm__ volatile("" : "+r"(value));
    }
}

static struct { _Alignas(128) atomic_long value; } hits, pins, padded_cells[MOST_THREADS];
static _Alignas(128) volatile long cells[MOST_THREADS];

static void counter(void) {
    hits.value++;
}

static void own_counter(void) {
    padded_cells[self].value++;
}

static void neighbours(void) {
    cells[self]++;
}

static void padded(void) {
    atomic_store_explicit(&padded_cells[self].value, self, memory_order_relaxed);
}

static void change_pins(long change) {
    for (long seen = pins.value; !atomic_compare_exchange_weak(&pins.value, &seen, seen + change);)
        continue;
}

static void pin(void) {
    change_pins(1);
    multiply(inside);
    change_pins(-1);
}

static _Alignas(128) atomic_int own_word;
static atomic_int *word = &own_word;

static void spin(void) {
    while (atomic_exchange(word, 1))
        while (*word)
            spin_pause();
    multiply(inside);
    atomic_store_explicit(word, 0, memory_order_release);
}

static pthread_spinlock_t spin_lock;

static void posix_spin(void) {
    pthread_spin_lock(&spin_lock);
    multiply(inside);
    pthread_spin_unlock(&spin_lock);
}

static void yield(void) {
    while (atomic_exchange(word, 1))
        sched_yield();
    multiply(inside);
    atomic_store_explicit(word, 0, memory_order_release);
}

static void futex(void) {
    if (!atomic_compare_exchange_strong(word, &(int){0}, 1))
        while (atomic_exchange(word, 2))
            syscall(SYS_futex, word, FUTEX_WAIT, 2, NULL);
    multiply(inside);
    if (atomic_exchange(word, 0) == 2)
        syscall(SYS_futex, word, FUTEX_WAKE, 1);
}

/* As C++'s semaphores are made: a count of free units, and a wake whenever it leaves 0. */
static void take_unit(atomic_int *units) {
    for (int tries = 0;; tries++) {
        int seen = *units;
        if (seen > 0 && atomic_compare_exchange_strong(units, &seen, seen - 1))
            return;
        if (tries < 12)
            spin_pause();
        else
            sched_yield();
    }
}

static void give_unit(atomic_int *units) {
    if ((*units)++ == 0)
        syscall(SYS_futex, units, FUTEX_WAKE_PRIVATE, 1);
}

static void semaphore(void) {
    static _Alignas(128) atomic_int one_unit = 1;
    take_unit(&one_unit);
    multiply(inside);
    give_unit(&one_unit);
}

/* Thread 0 starts each of the others, and waits for them all. */
static void signals(void) {
    static struct { _Alignas(128) atomic_int start, finish; } units[MOST_THREADS];
    for (long other = 1; self == 0 && other < threads; other++)
        give_unit(&units[other].start);
    if (self != 0)
        take_unit(&units[self].start);
    multiply(inside);
    if (self != 0)
        give_unit(&units[self].finish);
    for (long other = 1; self == 0 && other < threads; other++)
        take_unit(&units[other].finish);
}

static void ticket(void) {
    static _Alignas(128) struct { atomic_uint next, serving; } tickets;
    unsigned own = tickets.next++;
    while (tickets.serving != own)
        spin_pause();
    multiply(inside);
    atomic_store_explicit(&tickets.serving, own + 1, memory_order_release);
}

typedef struct Waiter {
    _Alignas(128) struct Waiter *_Atomic next;
    atomic_bool must_wait;
} Waiter;

static void queue(void) {
    static _Alignas(128) Waiter *_Atomic tail;
    static Waiter waiters[MOST_THREADS];
    Waiter *own = &waiters[self];
    atomic_store_explicit(&own->next, NULL, memory_order_relaxed);
    atomic_store_explicit(&own->must_wait, true, memory_order_relaxed);
    Waiter *before = atomic_exchange(&tail, own);
    if (before)
        atomic_store_explicit(&before->next, own, memory_order_release);
    while (before && own->must_wait)
        spin_pause();
    multiply(inside);
    if (!own->next && atomic_compare_exchange_strong(&tail, &(Waiter *){own}, NULL))
        return;
    while (!own->next)
        spin_pause();
    atomic_store_explicit(&own->next->must_wait, false, memory_order_release);
}

/* One round in 64 writes. */
static void readers(void) {
    static _Thread_local long round;
    int share = ++round % 64 ? 1 : WRITER;
    for (int seen = *word; seen >= (share == 1 ? WRITER : 1) ||
                           !atomic_compare_exchange_weak(word, &seen, seen + share);
         seen = *word)
        sched_yield();
    multiply(inside);
    *word -= share;
}

/* Its word is laid out as Rust's is, and one round in four writes. */
static void writers(void) {
    enum { WRITTEN = (1 << 30) - 1, WAITED_FOR = 1 << 30 };
    static _Thread_local long round;
    int share = ++round % 4 ? 1 : WRITTEN;
    for (int seen = *word;; seen = *word) {
        bool is_free = seen == 0 || (share == 1 && seen < WRITTEN);
        if (!atomic_compare_exchange_strong(word, &seen,
                                            is_free ? seen + share : seen | WAITED_FOR))
            continue;
        if (is_free)
            break;
        syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, seen | WAITED_FOR, NULL);
    }
    multiply(inside);
    if (atomic_fetch_sub(word, share) - share == WAITED_FOR) {
        *word = 0;
        syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, MOST_THREADS);
    }
}

/* Both go to the standard output. The first waits for stdio's lock, and the second for the file's.
 */
static void printing(void) {
    printf("%*f\n", (int)inside, (double)self);
}

static void writing(void) {
    static const char block[1 << 16];
    if (pwrite(STDOUT_FILENO, block, sizeof block, self * (long)sizeof block) < 0)
        abort();
}

/* Thread 0 does `inside` more, and the rest wait for it. */
static void meet(bool yields) {
    static _Alignas(128) atomic_long arrivals, generation;
    multiply(self == 0 ? inside : 0);
    long current = generation;
    if (++arrivals == threads) {
        arrivals = 0;
        generation++;
    }
    while (generation == current)
        if (yields)
            sched_yield();
}

static void barrier(void) {
    meet(true);
}

static void spinning_barrier(void) {
    meet(false);
}

static void random_number(void) {
    multiply(random() & 1);
}

static void allocation(void) {
    void *volatile block = malloc(4000);
    free(block);
}

static const Behaviour OPERATIONS[] = {BEHAVIOUR(counter),
                                       BEHAVIOUR(own_counter),
                                       BEHAVIOUR(neighbours),
                                       BEHAVIOUR(padded),
                                       BEHAVIOUR(pin),
                                       BEHAVIOUR(spin),
                                       BEHAVIOUR(yield),
                                       BEHAVIOUR(futex),
                                       BEHAVIOUR(semaphore),

                                       BEHAVIOUR(signals),
                                       BEHAVIOUR(ticket),
                                       BEHAVIOUR(queue),
                                       BEHAVIOUR(readers),
                                       BEHAVIOUR(writers),
                                       BEHAVIOUR(printing),
                                       BEHAVIOUR(writing),
                                       BEHAVIOUR(barrier),
                                       BEHAVIOUR(spinning_barrier),
                                       BEHAVIOUR(posix_spin),
                                       BEHAVIOUR(random_number),
                                       BEHAVIOUR(allocation),
                                       {"forked", futex},
                                       {0}};

static void *run_rounds(void *operation) {
    static atomic_long started;
    self = started++;
    for (long round = 0; round < rounds; round++) {
        multiply(outside);
        ((const Behaviour *)operation)->run();
    }
    return NULL;
}

static void run_processes(const Behaviour *operation) {
    word = mmap(NULL, sizeof *word, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; i < threads; i++)
        if (fork() == 0)
            _exit(run_rounds((void *)operation) != NULL);
    while (wait(NULL) > 0)
        continue;
}

static void run_threads(const Behaviour *operation) {
    pthread_t started[MOST_THREADS];
    long count = threads;
    for (long i = 0; i < count; i++)
        started[i] = start(run_rounds, (void *)operation);
    for (long i = 0; i < count; i++)
        pthread_join(started[i], NULL);
}

int main(int count, char **arguments) {
    pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE);
    long *numbers[] = {&threads, &rounds, &outside, &inside};
    for (int i = 2; i < count && i < 6; i++)
        *numbers[i - 2] = strtol(arguments[i], NULL, 10);
    const Behaviour *operation = OPERATIONS;
    while (count > 1 && operation->name && strcmp(operation->name, arguments[1]) != 0)
        operation++;
    if (!operation->name || threads < 1 || threads > MOST_THREADS)
        return 64;
    (strcmp(operation->name, "forked") == 0 ? run_processes : run_threads)(operation);
    return 0;
}
