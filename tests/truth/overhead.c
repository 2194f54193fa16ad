/* Loads for measuring what the profiler costs; harness.h says how to run them. */
#include "harness.h"

#include <sched.h>

/* Ten million uncontended locks a second, and a unit of progress for each 20,000. */
static void *lock_often(void *unused)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    for (;;) {
        for (int i = 0; i < 20000; i++) {
            pthread_mutex_lock(&mutex);
            BURN(80)
            pthread_mutex_unlock(&mutex);
        }
        candidate(1);
        work_done();
    }
    return unused;
}

static void locks(void) { spawn(lock_often, 0); }

/* Two threads on one CPU hand a byte back and forth. */
static int pipes[2][2];

static void *hand_back(void *arg)
{
    long side = (long)arg;
    for (char byte; read(pipes[side][0], &byte, 1) == 1 && write(pipes[!side][1], &byte, 1) == 1;)
        if (side)
            work_done();
    return NULL;
}

static void switches(void)
{
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    if (sched_setaffinity(0, sizeof(here), &here) != 0 || pipe(pipes[0]) != 0 || pipe(pipes[1]) != 0 || write(pipes[0][1], "", 1) != 1)
        abort();
    spawn(hand_back, 0);
    spawn(hand_back, 1);
}

/* One thread is always in candidate(), and the other always has to pay for it. */
static void *loop(void *is_candidate)
{
    for (;;) {
        (is_candidate ? candidate : other_work)(2000);
        if (is_candidate)
            work_done();
    }
    return NULL;
}

static void two_loops(void)
{
    spawn(loop, 0);
    spawn(loop, 1);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"locks", locks}, {"switches", switches}, {"two-loops", two_loops}};
    return harness_main(argc, argv, scenarios, COUNT(scenarios));
}
