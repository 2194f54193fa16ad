/* Cancels threads inside probed waits, with a destructor pending that must unlock a mutex. */
#include "habit.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t waiting, never;
static pthread_t eternal;

struct Lock {
    Lock()
    {
        pthread_mutex_lock(&mutex);
    }
    ~Lock()
    {
        pthread_mutex_unlock(&mutex);
    }
};

static void *wait_for_ever(void *how)
{
    const Lock lock;
    sigset_t none;
    sigemptyset(&none);
    int number;
    for (sem_post(&waiting);;) {
        if (how == &condition)
            pthread_cond_wait(&condition, &mutex);
        else if (how == &never)
            sem_wait(&never);
        else if (how == &eternal)
            pthread_join(eternal, nullptr);
        else
            sigwait(&none, &number);
    }
}

static void prepare()
{
    sem_init(&waiting, 0, 0);
    sem_init(&never, 0, 0);
    pthread_create(
        &eternal, nullptr, [](void *) { return pause(), (void *)nullptr; }, nullptr);
}

static void habit()
{
    void *const ways[] = {&condition, &never, &eternal, nullptr};
    for (void *how : ways) {
        pthread_t thread;
        void *result;
        pthread_create(&thread, nullptr, wait_for_ever, how);
        sem_wait(&waiting);
        usleep(100);
        pthread_cancel(thread);
        pthread_join(thread, &result);
        EXPECT(result == PTHREAD_CANCELED);
        EXPECT(pthread_mutex_trylock(&mutex) == 0);
        pthread_mutex_unlock(&mutex);
    }
}

int main(int argc, char **argv)
{
    return repeat_habit(argv[argc > 1]);
}
