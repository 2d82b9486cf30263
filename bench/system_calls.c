/* Two threads that repeat a pair of system calls, as will-it-scale's tests of the same names do.
 * Usage: system_calls open|dup|mmap */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/smpsim.h"
#include "tests/programs/behaviour.h"

enum { ROUNDS = 1000, MAPPED_BYTES = 128 << 20 };

static _Thread_local char path[] = "/tmp/ownXXXXXX";
static _Thread_local int file;

static void open_and_close(void) {
    close(open(path, O_RDWR | O_CLOEXEC));
}

static void dup_and_close(void) {
    close(dup(file));
}

static void map_and_unmap(void) {
    munmap(mmap(NULL, MAPPED_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
           MAPPED_BYTES);
}

static const Behaviour LOOPS[] = {
    {"open", open_and_close}, {"dup", dup_and_close}, {"mmap", map_and_unmap}, {0}};
static const Behaviour *loop = LOOPS;
static pthread_barrier_t ready;

static void *repeat(void *unused) {
    file = mkstemp(path);
    pthread_barrier_wait(&ready);
    for (int i = 0; i < ROUNDS; i++) {
        loop->run();
        smpsim_commit();
    }
    unlink(path);
    return unused;
}

int main(int count, char **arguments) {
    while (loop->name && (count != 2 || strcmp(loop->name, arguments[1]) != 0))
        loop++;
    if (!loop->name) {
        fputs("Usage: system_calls open|dup|mmap\n", stderr);
        return 2;
    }
    pthread_barrier_init(&ready, NULL, 2);
    pthread_t other = start(repeat, NULL);
    repeat(NULL);
    return pthread_join(other, NULL);
}
