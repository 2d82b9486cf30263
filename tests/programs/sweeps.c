/* Loops whose traffic follows from arithmetic. Usage: sweeps LOOP THREADS ROUNDS
 * It prints the bytes that its rounds read from memory, if no cache keeps its arrays. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

enum { WORDS = 1 << 24, ROW = 4096, BLOCK = 4096, LINE_WORDS = 8, MOST_THREADS = 64 };
enum { MATRIX_ROWS = 1 << 21, SIDE = 128, LAYER = SIDE * SIDE, IN_A_ROW = 7 };

static double *from, *to;
static int32_t *columns;
static long thread_count, rounds;
static pthread_barrier_t barrier;

APART static void stencil(long first, long end) {
    for (long i = first > ROW ? first : ROW; i < end && i < WORDS - ROW; i++)
        to[i] = 0.25 * (from[i - 1] + from[i + 1] + from[i - ROW] + from[i + ROW]);
}

/* The same work, on a part that stays in the cache. */
APART static void blocked(long first, long end) {
    for (long done = first; done < end; done += BLOCK)
        stencil(first + ROW, first + ROW + BLOCK);
}

APART static void chase(long first, long end) {
    uint64_t lines = (uint64_t)(end - first) / LINE_WORDS;
    uint64_t line = 0;
    for (uint64_t step = 0; step < lines; step++)
        line = (line * 6364136223846793005U + 1 +
                (uint64_t)from[(uint64_t)first + line * LINE_WORDS]) %
               lines;
    to[first] = (double)line;
}

APART static void sparse(long first, long end) {
    for (long row = first / (WORDS / MATRIX_ROWS); row < end / (WORDS / MATRIX_ROWS); row++) {
        double sum = 0;
        for (long i = row * IN_A_ROW; i < (row + 1) * IN_A_ROW; i++)
            sum += from[i] * to[MATRIX_ROWS + columns[i]];
        to[row] = sum;
    }
}

static const struct {
    const char *name;
    void (*sweep)(long, long);
    double bytes;
} LOOPS[] = {{"stencil", stencil, 16.0 * WORDS},
             {"blocked", blocked, 0},
             {"chase", chase, 8.0 * WORDS},
             {"sparse", sparse, (12.0 * IN_A_ROW + 16) * MATRIX_ROWS}},
  *loop;

/* A cube's points, each with its six neighbours. */
static void set_up(long first, long end) {
    static const long offsets[IN_A_ROW] = {-LAYER, -SIDE, -1, 0, 1, SIDE, LAYER};
    for (long i = first; i < end; i += 512)
        from[i] = to[i] = 0;
    for (long i = first; loop->sweep == sparse && i < end; i++)
        columns[i] = (int32_t)((i / IN_A_ROW + offsets[i % IN_A_ROW] + MATRIX_ROWS) % MATRIX_ROWS);
}

static void *work(void *number) {
    long first = WORDS * *(long *)number / thread_count;
    long end = WORDS * (*(long *)number + 1) / thread_count;
    set_up(first, end);
    for (long round = 0; round < rounds; round++) {
        pthread_barrier_wait(&barrier);
        loop->sweep(first, end);
    }
    return NULL;
}

int main(int count, char **words) {
    for (size_t i = 0; count == 4 && i < sizeof LOOPS / sizeof *LOOPS; i++)
        loop = strcmp(LOOPS[i].name, words[1]) == 0 ? &LOOPS[i] : loop;
    thread_count = loop ? strtol(words[2], NULL, 10) : 0;
    if (!loop || thread_count < 1 || thread_count > MOST_THREADS)
        return 64;
    rounds = strtol(words[3], NULL, 10);
    from = calloc(WORDS, sizeof *from);
    to = calloc(WORDS, sizeof *to);
    columns = calloc(WORDS, sizeof *columns);
    if (!from || !to || !columns)
        return 1;
    pthread_barrier_init(&barrier, NULL, (unsigned)thread_count);
    pthread_t threads[MOST_THREADS];
    long numbers[MOST_THREADS];
    for (long i = 0; i < thread_count; i++) {
        numbers[i] = i;
        pthread_create(&threads[i], NULL, work, &numbers[i]);
    }
    for (long i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    printf("%.0f\n", loop->bytes * (double)rounds);
    return 0;
}
