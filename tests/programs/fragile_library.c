/* A library that uses threads and locks while the loader's own lock is held, and around forks. */
#include <pthread.h>
#include <semaphore.h>

static pthread_rwlock_t state = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_ready;

static void *get_ready(void *unused) {
    pthread_rwlock_wrlock(&state);
    pthread_rwlock_unlock(&state);
    sem_post(&is_ready);
    return unused;
}

static void freeze(void) {
    pthread_mutex_lock(&guard);
}

static void thaw(void) {
    pthread_mutex_unlock(&guard);
}

__attribute__((constructor)) static void load(void) {
    pthread_atfork(freeze, thaw, thaw);
    pthread_t helper;
    sem_init(&is_ready, 0, 0);
    pthread_create(&helper, NULL, get_ready, NULL);
    sem_wait(&is_ready);
    pthread_join(helper, NULL);
}
