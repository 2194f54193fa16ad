/* relay SECONDS: a forked child, with a thousand idle threads, passes one baton through a raw futex, a
 * semaphore, a condition variable and a sleep. candidate() is about half of each lap. */
#include "spin.h"

#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define IDLE_THREADS 1000

static atomic_int word;
static sem_t semaphore;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static int lap_done;

KEEP void candidate(void)
{
    SPIN_US(4000);
}

KEEP void other_work(void)
{
    SPIN_US(1200);
}

KEEP void work_done(void)
{
    lap_done = 0;
}

static void *after_futex(void *unused)
{
    for (;; sem_post(&semaphore)) {
        while (!atomic_exchange(&word, 0))
            syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);
        other_work();
    }
    return unused;
}

static void *after_semaphore(void *unused)
{
    for (;; pthread_cond_signal(&condition)) {
        sem_wait(&semaphore);
        other_work();
        usleep(1200);
        pthread_mutex_lock(&mutex);
        lap_done = 1;
        pthread_mutex_unlock(&mutex);
    }
    return unused;
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static void spawn(void *(*body)(void *))
{
    if (pthread_create(&(pthread_t){0}, NULL, body, NULL) != 0)
        abort();
}

int main(int argc, char **argv)
{
    int status;
    if (fork())
        return wait(&status) < 0 || status != 0;
    sem_init(&semaphore, 0, 0);
    for (int i = 0; i < IDLE_THREADS; i++)
        spawn(idle);
    spawn(after_futex);
    spawn(after_semaphore);
    FOR_SECONDS(argv[argc > 1]) {
        candidate();
        word = 1;
        syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
        pthread_mutex_lock(&mutex);
        while (!lap_done)
            pthread_cond_wait(&condition, &mutex);
        work_done();
        pthread_mutex_unlock(&mutex);
    }
    return 0;
}
