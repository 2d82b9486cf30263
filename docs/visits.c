/* The tutorial's program: threads serve requests, and keep each page's statistics in one table.
 * Usage: visits THREADS */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { PAGES = 1024, RECENT = 512, REQUESTS = 320000, MOST_THREADS = 1024 };

typedef struct {
    unsigned long visits;
    double recent_sizes[RECENT], mean_size;
} Page;

static Page pages[PAGES];
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

static void count_visit(unsigned number, double size) {
    Page *page = &pages[number];
    pthread_mutex_lock(&table_lock);
    page->recent_sizes[page->visits++ % RECENT] = size;
    double sum = 0;
    for (int i = 0; i < RECENT; i++)
        sum += page->recent_sizes[i];
    page->mean_size = sum / RECENT;
    pthread_mutex_unlock(&table_lock);
}

/* Stands for the work of a request, which needs no lock. */
static void serve_request(unsigned *seed) {
    double size = 0;
    for (int part = 0; part < 100; part++)
        size += rand_r(seed) % 100;
    count_visit((unsigned)rand_r(seed) % PAGES, size);
}

typedef struct {
    pthread_t thread;
    unsigned seed;
    long requests;
} Worker;

static void *serve(void *argument) {
    const Worker *worker = argument;
    unsigned seed = worker->seed;
    for (long i = 0; i < worker->requests; i++)
        serve_request(&seed);
    return NULL;
}

int main(int argc, char **argv) {
    static Worker workers[MOST_THREADS];
    long threads = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (threads < 1 || threads > MOST_THREADS) {
        fprintf(stderr, "Usage: visits THREADS, from 1 to %d\n", MOST_THREADS);
        return 2;
    }
    for (unsigned i = 0; i < threads; i++) {
        workers[i] = (Worker){.seed = i, .requests = REQUESTS / threads};
        if (pthread_create(&workers[i].thread, NULL, serve, &workers[i]) != 0)
            return 1;
    }
    for (long i = 0; i < threads; i++)
        pthread_join(workers[i].thread, NULL);

    unsigned long total = 0;
    for (int page = 0; page < PAGES; page++)
        total += pages[page].visits;
    printf("%lu visits\n", total);
    return 0;
}
