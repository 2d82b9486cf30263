/* What the programs that stand for users' programs share. Each does one of several things, which
 * its first argument names. */
#pragma once

#include <pthread.h>
#include <string.h>
#include <time.h>

typedef struct {
    const char *name;
    void (*run)(void);
} Behaviour;

#define BEHAVIOUR(name)                                                                            \
    { #name, name }

/* Returns the program's status. The list ends with an empty entry. */
static inline int behave(const Behaviour *list, const char *name) {
    while (name && list->name && strcmp(list->name, name) != 0)
        list++;
    if (!name || !list->name)
        return 64;
    list->run();
    return 0;
}

static inline void spin_pause(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#elif defined __aarch64__
    __asm__ volatile("yield");
#endif
}

static inline double cpu_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

/* Reading the clock is a system call, so long work does something else too. */
static inline void work_ms(double length) {
    for (double end = cpu_ms() + length; cpu_ms() < end;)
        for (volatile int left = length < 1 ? 0 : 10000; left > 0;)
            left--;
}

static inline struct timespec in_ms(long length) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    long ns = time.tv_nsec + length * 1000000;
    return (struct timespec){time.tv_sec + ns / 1000000000, ns % 1000000000};
}

static inline pthread_t start(void *(*routine)(void *), void *argument) {
    pthread_t thread;
    pthread_create(&thread, NULL, routine, argument);
    return thread;
}

static inline void run_four(void *(*routine)(void *), void *argument) {
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        threads[i] = start(routine, argument);
    for (size_t i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}
