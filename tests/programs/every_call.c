/* Takes a lock, takes from a semaphore and joins a thread in every way that POSIX and C11 have. */
#include <semaphore.h>
#include <threads.h>

#include "tests/programs/behaviour.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spin_lock;
static mtx_t c11_mutex;
static cnd_t c11_condition;
static sem_t semaphore;
static struct timespec late, past;
static int failures;

#define HOLD(take, release, lock) (failures += (take) != 0, release(&(lock)))

static void hold_posix_locks(void) {
    HOLD(pthread_mutex_lock(&mutex), pthread_mutex_unlock, mutex);
    HOLD(pthread_mutex_trylock(&mutex), pthread_mutex_unlock, mutex);
    HOLD(pthread_mutex_timedlock(&mutex, &late), pthread_mutex_unlock, mutex);
    HOLD(pthread_spin_lock(&spin_lock), pthread_spin_unlock, spin_lock);
    HOLD(pthread_spin_trylock(&spin_lock), pthread_spin_unlock, spin_lock);
    HOLD(pthread_rwlock_wrlock(&rwlock), pthread_rwlock_unlock, rwlock);
    HOLD(pthread_rwlock_trywrlock(&rwlock), pthread_rwlock_unlock, rwlock);
    HOLD(pthread_rwlock_timedwrlock(&rwlock, &late), pthread_rwlock_unlock, rwlock);
    HOLD(pthread_rwlock_clockwrlock(&rwlock, CLOCK_REALTIME, &late), pthread_rwlock_unlock, rwlock);
    HOLD(pthread_rwlock_rdlock(&rwlock), pthread_rwlock_unlock, rwlock);
    HOLD(pthread_rwlock_tryrdlock(&rwlock), pthread_rwlock_unlock, rwlock);
    HOLD(pthread_rwlock_timedrdlock(&rwlock, &late), pthread_rwlock_unlock, rwlock);
    HOLD(pthread_rwlock_clockrdlock(&rwlock, CLOCK_REALTIME, &late), pthread_rwlock_unlock, rwlock);
}

static void *signal_posix(void *unused) {
    pthread_cond_broadcast(&condition);
    pthread_cond_signal(&condition);
    return unused;
}

/* Each wait gives the mutex back and takes it again, so this makes four holds. */
static void wait_on_posix_condition(void) {
    failures += pthread_mutex_clocklock(&mutex, CLOCK_REALTIME, &late) != 0;
    pthread_cond_timedwait(&condition, &mutex, &past);
    pthread_cond_clockwait(&condition, &mutex, CLOCK_REALTIME, &past);
    pthread_mutex_unlock(&mutex);
    HOLD(pthread_mutex_lock(&mutex), pthread_mutex_unlock, mutex);
}

static void use_c11_mutex(void) {
    HOLD(mtx_lock(&c11_mutex), mtx_unlock, c11_mutex);
    HOLD(mtx_trylock(&c11_mutex), mtx_unlock, c11_mutex);
    HOLD(mtx_timedlock(&c11_mutex, &late), mtx_unlock, c11_mutex);
    failures += mtx_lock(&c11_mutex) != thrd_success;
    failures += cnd_timedwait(&c11_condition, &c11_mutex, &past) != thrd_timedout;
    failures += mtx_unlock(&c11_mutex) != thrd_success;
}

static void *post(void *unused) {
    sem_post(&semaphore);
    return signal_posix(unused);
}

static int signal_c11(void *unused) {
    (void)unused;
    return cnd_signal(&c11_condition) + cnd_broadcast(&c11_condition);
}

static void join_and_take(void) {
    failures += pthread_join(start(post, NULL), NULL) != 0;
    failures += pthread_timedjoin_np(start(post, NULL), NULL, &late) != 0;
    failures += pthread_clockjoin_np(start(post, NULL), NULL, CLOCK_REALTIME, &late) != 0;
    for (pthread_t thread = start(post, NULL); pthread_tryjoin_np(thread, NULL) != 0;)
        thrd_sleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    thrd_t thread;
    failures += thrd_create(&thread, signal_c11, NULL) != thrd_success ||
                thrd_join(thread, NULL) != thrd_success;
    failures += sem_wait(&semaphore) != 0;
    failures += sem_trywait(&semaphore) != 0;
    failures += sem_timedwait(&semaphore, &late) != 0;
    failures += sem_clockwait(&semaphore, CLOCK_REALTIME, &late) != 0;
}

int main(void) {
    late = in_ms(600000);
    if (pthread_spin_init(&spin_lock, 0) != 0 || sem_init(&semaphore, 0, 0) != 0 ||
        mtx_init(&c11_mutex, mtx_timed) != thrd_success || cnd_init(&c11_condition) != thrd_success)
        return 1;
    hold_posix_locks();
    wait_on_posix_condition();
    use_c11_mutex();
    join_and_take();
    return failures;
}
