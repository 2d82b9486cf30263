/* A small transaction workload for --kernel, after the one in the study. Each transaction waits for
 * its terminal, reads a block from the disk, computes, and appends to a shared log.
 * Usage: transactions THREADS TRANSACTIONS_EACH DISK */
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/smpsim.h"

enum { MOST_THREADS = 64, BLOCK_BYTES = 4096, RECORD_BYTES = 128, THINKING_US = 50, PASSES = 4 };

static long transactions;
static const char *disk_path;
static const char LOG_PATH[] = "/tmp/log";

static void need(int has_worked, const char *what) {
    if (has_worked)
        return;
    perror(what);
    _exit(1);
}

static void compute(unsigned char *block) {
    uint32_t sum = 0;
    for (size_t i = 0; i < (size_t)PASSES * BLOCK_BYTES; i++)
        block[i % BLOCK_BYTES] = (unsigned char)(sum = 31 * sum + block[i % BLOCK_BYTES]);
}

static void append_to_log(const unsigned char *record) {
    int log = open(LOG_PATH, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    need(log >= 0 && write(log, record, RECORD_BYTES) == RECORD_BYTES, LOG_PATH);
    close(log);
}

static void *serve(void *unused) {
    _Alignas(BLOCK_BYTES) unsigned char block[BLOCK_BYTES];
    int disk = open(disk_path, O_RDONLY | O_DIRECT | O_CLOEXEC);
    for (long i = 0; i < transactions; i++) {
        usleep(THINKING_US);
        need(pread(disk, block, sizeof block, i * BLOCK_BYTES) == sizeof block, disk_path);
        compute(block);
        append_to_log(block);
        smpsim_commit();
    }
    return unused;
}

int main(int count, char **arguments) {
    long thread_count = count == 4 ? strtol(arguments[1], NULL, 10) : 0;
    if (thread_count < 1 || thread_count > MOST_THREADS) {
        fputs("Usage: transactions THREADS TRANSACTIONS_EACH DISK\n", stderr);
        return 2;
    }
    transactions = strtol(arguments[2], NULL, 10);
    disk_path = arguments[3];
    pthread_t threads[MOST_THREADS];
    for (long i = 0; i < thread_count; i++)
        need(pthread_create(&threads[i], NULL, serve, NULL) == 0, "pthread_create");
    for (long i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
