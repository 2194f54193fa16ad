/* Makes each waiting call of the credit table in turn, while another thread holds it up in candidate().
 * times_out() waits in vain. Each cycle ends in work_done(). */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spin;
static pthread_barrier_t barrier;
static sem_t semaphore;
static pthread_t waiter;
static int taken[2];

KEEP void candidate(void)
{
    for (uint64_t x = 1, n = 1500000; n; n--) {
        x = x * 6364136223846793005U + 1;
        __asm__ volatile("" : "+r"(x));
    }
}

KEEP void work_done(void)
{
}

enum object {
    NONE,
    MUTEX,
    SPIN,
    COND,
    RWLOCK,
    BARRIER,
    SEMAPHORE,
    SIGNAL
};

/* Takes the object, says so through a pipe, works, and releases it. */
static void *hold(void *argument)
{
    enum object object = (enum object)(intptr_t)argument;
    if (object == MUTEX)
        pthread_mutex_lock(&mutex);
    if (object == SPIN)
        pthread_spin_lock(&spin);
    if (object == RWLOCK)
        pthread_rwlock_wrlock(&rwlock);
    if (write(taken[1], "", 1) != 1)
        _exit(1);
    candidate();
    if (object == COND)
        pthread_mutex_lock(&mutex);
    if (object == COND)
        pthread_cond_signal(&cond);
    if (object == MUTEX || object == COND)
        pthread_mutex_unlock(&mutex);
    if (object == SPIN)
        pthread_spin_unlock(&spin);
    if (object == RWLOCK)
        pthread_rwlock_unlock(&rwlock);
    if (object == BARRIER)
        pthread_barrier_wait(&barrier);
    if (object == SEMAPHORE)
        sem_post(&semaphore);
    if (object == SIGNAL)
        pthread_kill(waiter, SIGUSR1);
    return NULL;
}

static pthread_t held(enum object object)
{
    pthread_t holder;
    char byte;
    if (object == COND)
        pthread_mutex_lock(&mutex);
    if (pthread_create(&holder, NULL, hold, (void *)(intptr_t)object) != 0 || read(taken[0], &byte, 1) != 1)
        _exit(1);
    return holder;
}

static void let_go(enum object object, pthread_t holder)
{
    if (object == MUTEX || object == COND)
        pthread_mutex_unlock(&mutex);
    if (object == SPIN)
        pthread_spin_unlock(&spin);
    if (object == RWLOCK)
        pthread_rwlock_unlock(&rwlock);
    if (object != NONE)
        pthread_join(holder, NULL);
}

#define WAIT(object, call)                                                                                   \
    do {                                                                                                     \
        pthread_t holder = held(object);                                                                     \
        call;                                                                                                \
        let_go(object, holder);                                                                              \
    } while (0)
#define POLL(object, call) WAIT(object, while (call) usleep(1000))

KEEP static void waits(const struct timespec *never, const sigset_t *signal, const sigset_t *none)
{
    int number;
    WAIT(NONE, pthread_join(holder, NULL));
    POLL(NONE, pthread_tryjoin_np(holder, NULL));
    WAIT(NONE, pthread_timedjoin_np(holder, NULL, never));
    WAIT(NONE, pthread_clockjoin_np(holder, NULL, CLOCK_REALTIME, never));
    WAIT(MUTEX, pthread_mutex_lock(&mutex));
    POLL(MUTEX, pthread_mutex_trylock(&mutex));
    WAIT(MUTEX, pthread_mutex_timedlock(&mutex, never));
    WAIT(MUTEX, pthread_mutex_clocklock(&mutex, CLOCK_REALTIME, never));
    WAIT(SPIN, pthread_spin_lock(&spin));
    POLL(SPIN, pthread_spin_trylock(&spin));
    WAIT(COND, pthread_cond_wait(&cond, &mutex));
    WAIT(COND, pthread_cond_timedwait(&cond, &mutex, never));
    WAIT(COND, pthread_cond_clockwait(&cond, &mutex, CLOCK_REALTIME, never));
    WAIT(RWLOCK, pthread_rwlock_rdlock(&rwlock));
    WAIT(RWLOCK, pthread_rwlock_wrlock(&rwlock));
    POLL(RWLOCK, pthread_rwlock_tryrdlock(&rwlock));
    POLL(RWLOCK, pthread_rwlock_trywrlock(&rwlock));
    WAIT(RWLOCK, pthread_rwlock_timedrdlock(&rwlock, never));
    WAIT(RWLOCK, pthread_rwlock_timedwrlock(&rwlock, never));
    WAIT(RWLOCK, pthread_rwlock_clockrdlock(&rwlock, CLOCK_REALTIME, never));
    WAIT(RWLOCK, pthread_rwlock_clockwrlock(&rwlock, CLOCK_REALTIME, never));
    WAIT(BARRIER, pthread_barrier_wait(&barrier));
    WAIT(SEMAPHORE, sem_wait(&semaphore));
    POLL(SEMAPHORE, sem_trywait(&semaphore));
    WAIT(SEMAPHORE, sem_timedwait(&semaphore, never));
    WAIT(SEMAPHORE, sem_clockwait(&semaphore, CLOCK_REALTIME, never));
    WAIT(SIGNAL, sigwait(signal, &number));
    WAIT(SIGNAL, sigwaitinfo(signal, NULL));
    WAIT(SIGNAL, sigtimedwait(signal, NULL, &(struct timespec){.tv_sec = 1000}));
    WAIT(SIGNAL, sigsuspend(none));
}

KEEP static void times_out(const sigset_t *signal)
{
    WAIT(NONE, sigtimedwait(signal, NULL, &(struct timespec){.tv_nsec = 500000}); pthread_join(holder, NULL));
}

static void ignore(int number __attribute__((unused)))
{
}

int main(void)
{
    sigset_t signal, none;
    sigemptyset(&none);
    sigemptyset(&signal);
    sigaddset(&signal, SIGUSR1);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, NULL);
    pthread_sigmask(SIG_BLOCK, &signal, NULL);
    pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE);
    pthread_barrier_init(&barrier, NULL, 2);
    sem_init(&semaphore, 0, 0);
    waiter = pthread_self();
    if (pipe(taken) != 0)
        return 1;
    for (time_t end = time(NULL) + 600; time(NULL) < end;) {
        waits(&(struct timespec){.tv_sec = end + 1000}, &signal, &none);
        times_out(&signal);
        work_done();
    }
    return 0;
}
