/* Scenarios with very many threads or processes; harness.h says how to run them. */
#include "harness.h"

#include <semaphore.h>

#define SMALL_STACK (64 * 1024)

/* One token goes round a ring, and candidate() is three fifths of each member's work. */
static sem_t *turns;
static long members;

static void *pass_token(void *arg)
{
    for (long self = (long)arg;;) {
        while (sem_wait(&turns[self]) != 0)
            continue;
        candidate(600);
        other_work(400);
        work_done();
        sem_post(&turns[(self + 1) % members]);
    }
    return NULL;
}

static pthread_t start_small(void *(*body)(void *), long arg)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK);
    if (pthread_create(&thread, &attributes, body, (void *)arg) != 0)
        abort();
    pthread_attr_destroy(&attributes);
    return thread;
}

static void start_ring(long count, int processes)
{
    members = count;
    turns = mmap(NULL, count * sizeof(*turns), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (turns == MAP_FAILED)
        abort();
    for (long i = 0; i < count; i++)
        sem_init(&turns[i], 1, 0);
    for (long i = 0; i < count; i++) {
        if (processes)
            spawn_process(pass_token, i);
        else
            start_small(pass_token, i);
    }
    sem_post(&turns[0]);
}

static void threads_500(void) { start_ring(500, 0); }
static void threads_2000(void) { start_ring(2000, 0); }
static void processes_200(void) { start_ring(200, 1); }

/* Some 5,000 new threads a second. */
static void *brief(void *unused)
{
    candidate(100);
    return unused;
}

static void *breed(void *unused)
{
    for (;;) {
        pthread_join(start_small(brief, 0), NULL);
        other_work(30);
        work_done();
    }
    return unused;
}

static void new_threads(void) { spawn(breed, 0); }

static const struct scenario scenarios[] = {
    {"threads-500", threads_500},
    {"threads-2000", threads_2000},
    {"processes-200", processes_200},
    {"new-threads", new_threads},
};

int main(int argc, char **argv)
{
    return harness_main(argc, argv, scenarios, COUNT(scenarios));
}
