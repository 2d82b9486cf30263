/* A program with a malloc of its own, which reads a file as it starts, as mimalloc does. It must
 * not be called before the program is ready, nor from within itself. */
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ALIGNMENT = 16 };

static _Alignas(ALIGNMENT) char heap[1 << 20];
static size_t used;
static bool is_ready, is_inside;

__attribute__((constructor)) static void get_ready(void) {
    is_ready = true;
}

void *malloc(size_t size) {
    if (!is_ready || is_inside || size > sizeof heap / 2 - used)
        abort();
    is_inside = true;
    int file = open("/proc/sys/vm/overcommit_memory", O_RDONLY);
    if (read(file, &(char){0}, 1) == 1)
        close(file);
    is_inside = false;
    void *block = heap + used;
    used += size / ALIGNMENT * ALIGNMENT + ALIGNMENT;
    return block;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's is reserved */
void free(void *block) {
    (void)block;
}

int main(void) {
    return puts("ran") < 0;
}
