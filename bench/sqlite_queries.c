/* Threads that run range queries on in-memory SQLite databases.
 * Usage: sqlite_queries THREADS [no-memstatus | no-marks | shared]
 * By default each thread has its own connection, and SQLite keeps statistics of its memory. */
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "capture/smpsim.h"

enum { ROWS = 2000, QUERIES = 16000, MOST_THREADS = 256 };

static sqlite3 *shared_database;
static long threads;
static int marks_transactions;

static void require(int is_well) {
    if (!is_well) {
        fputs("sqlite_queries: a call failed\n", stderr);
        exit(1);
    }
}

static sqlite3 *open_database(void) {
    sqlite3 *database;
    char sql[256];
    snprintf(
        sql, sizeof sql,
        "CREATE TABLE t(id INTEGER PRIMARY KEY, v TEXT); WITH RECURSIVE n(i) AS (SELECT 1 UNION "
        "ALL SELECT i + 1 FROM n WHERE i < %d) INSERT INTO t SELECT i, 'value' || i FROM n",
        ROWS);
    require(sqlite3_open(":memory:", &database) == SQLITE_OK);
    require(sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK);
    return database;
}

static void *run_queries(void *unused) {
    sqlite3 *database = shared_database ? shared_database : open_database();
    for (long i = 0; i < QUERIES / threads; i++) {
        char sql[128];
        long first = i * 37 % (ROWS - 50);
        snprintf(sql, sizeof sql, "SELECT max(upper(v)) FROM t WHERE id BETWEEN %ld AND %ld", first,
                 first + 49);
        require(sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK);
        if (marks_transactions)
            smpsim_commit();
    }
    return unused;
}

int main(int argc, char **argv) {
    const char *mode = argc > 2 ? argv[2] : "";
    threads = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    if (threads < 1 || threads > MOST_THREADS ||
        (*mode && strcmp(mode, "no-memstatus") != 0 && strcmp(mode, "no-marks") != 0 &&
         strcmp(mode, "shared") != 0)) {
        fputs("Usage: sqlite_queries THREADS [no-memstatus | no-marks | shared]\n", stderr);
        return 2;
    }
    require(sqlite3_config(SQLITE_CONFIG_MEMSTATUS, strcmp(mode, "no-memstatus") != 0) ==
            SQLITE_OK);
    marks_transactions = strcmp(mode, "no-marks") != 0;
    shared_database = strcmp(mode, "shared") == 0 ? open_database() : NULL;
    pthread_t workers[MOST_THREADS];
    long count = threads;
    for (long i = 0; i < count; i++)
        require(pthread_create(&workers[i], NULL, run_queries, NULL) == 0);
    for (long i = 0; i < count; i++)
        pthread_join(workers[i], NULL);
    return 0;
}
