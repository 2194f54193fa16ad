/* A client keeps 16 requests queued at a server thread, and prints their mean latency so far, in nanoseconds.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>

#define IN_FLIGHT 16

static sem_t room, items;
static double begun_ns[IN_FLIGHT], sum_ns;

static double clock_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

__attribute__((noinline)) void request_begin(long number)
{
    begun_ns[number % IN_FLIGHT] = clock_ns(CLOCK_MONOTONIC);
}

__attribute__((noinline)) void request_end(long number)
{
    sum_ns += clock_ns(CLOCK_MONOTONIC) - begun_ns[number % IN_FLIGHT];
    if (number % 100 == 99)
        dprintf(1, "%.0f\n", sum_ns / (double)(number + 1));
}

__attribute__((noinline)) void answer(void)
{
    for (volatile int i = 0; i < 500000; i++)
        continue;
}

static void *serve(void *unused)
{
    for (long number = 0; sem_wait(&items) == 0; number++) {
        answer();
        request_end(number);
        sem_post(&room);
    }
    return unused;
}

int main(void)
{
    pthread_t server;
    sem_init(&room, 0, IN_FLIGHT);
    sem_init(&items, 0, 0);
    pthread_create(&server, NULL, serve, NULL);
    for (long number = 0; sem_wait(&room) == 0; number++) {
        request_begin(number);
        sem_post(&items);
    }
}
