/* Scenarios with short rounds, as real servers have; harness.h says how to run them. */
#include "harness.h"

#include <sys/socket.h>

static long round_units;

/* Two threads meet at a barrier, and candidate() is the longer side by a quarter. */
static pthread_barrier_t barrier;

static void *meet(void *is_candidate)
{
    for (;;) {
        if (is_candidate)
            candidate(round_units);
        else
            other_work(round_units * 3 / 4);
        pthread_barrier_wait(&barrier);
        if (is_candidate)
            work_done();
    }
    return NULL;
}

static void start_barrier(void)
{
    pthread_barrier_init(&barrier, NULL, 2);
    spawn(meet, 0);
    spawn(meet, 1);
}

/* candidate() is a critical section that two threads fight over. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *contend(void *unused)
{
    for (;;) {
        other_work(round_units / 3);
        pthread_mutex_lock(&mutex);
        candidate(round_units);
        pthread_mutex_unlock(&mutex);
        work_done();
    }
    return unused;
}

static void start_lock(void)
{
    spawn(contend, 0);
    spawn(contend, 0);
}

/* A client process waits for each reply, and candidate() is two thirds of the server's work. */
static int sockets[2];

static void *serve(void *unused)
{
    for (char byte; read(sockets[0], &byte, 1) == 1;) {
        other_work(round_units / 4);
        candidate(round_units / 2);
        if (write(sockets[0], &byte, 1) != 1)
            break;
    }
    return unused;
}

static void *ask(void *unused)
{
    for (char byte = 0; write(sockets[1], &byte, 1) == 1 && read(sockets[1], &byte, 1) == 1;) {
        other_work(round_units / 4);
        work_done();
    }
    return unused;
}

static void start_reply(void)
{
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) != 0)
        abort();
    spawn_process(ask, 0);
    spawn(serve, 0);
}

#define AT(kind, units) static void kind##_##units(void) { round_units = (units); start_##kind(); }
#define AT_EACH_LENGTH(kind) AT(kind, 50) AT(kind, 200) AT(kind, 1000)
AT_EACH_LENGTH(barrier)
AT_EACH_LENGTH(lock)
AT_EACH_LENGTH(reply)

static const struct scenario scenarios[] = {
    {"barrier-1000", barrier_1000}, {"barrier-200", barrier_200}, {"barrier-50", barrier_50},
    {"lock-1000", lock_1000},       {"lock-200", lock_200},       {"lock-50", lock_50},
    {"reply-1000", reply_1000},     {"reply-200", reply_200},     {"reply-50", reply_50},
};

int main(int argc, char **argv)
{
    return harness_main(argc, argv, scenarios, COUNT(scenarios));
}
