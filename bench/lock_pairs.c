/* Prints the nanoseconds of one uncontended lock and unlock, and of one clock_gettime. */
#include <pthread.h>
#include <stdio.h>
#include <time.h>

enum { PAIRS = 2000000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* In a second thread, since glibc skips the atomic instructions while there is only one. */
static void *measure(void *unused) {
    double began = now_ns();
    for (int i = 0; i < PAIRS; i++) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    }
    double middle = now_ns();
    for (int i = 0; i < PAIRS / 4; i++)
        now_ns();
    printf("%.2f %.2f %d\n", (middle - began) / PAIRS, (now_ns() - middle) * 4 / PAIRS, PAIRS);
    return unused;
}

int main(void) {
    pthread_t thread;
    return pthread_create(&thread, NULL, measure, NULL) || pthread_join(thread, NULL);
}
