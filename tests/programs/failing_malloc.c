/* A preloaded library that makes the FAIL_AT-th allocation fail. Without FAIL_AT, it prints how
 * many there were. */
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *old, size_t size) __asm__("__libc_realloc");

static atomic_long allocations;

static bool fails(void) {
    const char *chosen = getenv("FAIL_AT");
    if (++allocations != (chosen ? strtol(chosen, NULL, 10) : 0))
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size) {
    return fails() ? NULL : real_malloc(size);
}

void *calloc(size_t nmemb, size_t size) {
    return fails() ? NULL : real_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size) {
    return fails() ? NULL : real_realloc(ptr, size);
}

__attribute__((destructor)) static void report(void) {
    if (!getenv("FAIL_AT"))
        fprintf(stderr, "%ld\n", allocations);
}
