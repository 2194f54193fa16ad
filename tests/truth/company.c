/* Work that has company: threads beside it, a queue that a pool shares, a clock, and clients that connect for
 * each request. harness.h says how to run them. */
#include "harness.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <semaphore.h>

/* A background thread is fed by the work, and never keeps up. Nobody minds. */
static sem_t chores;

static void *feeder(void *unused)
{
    for (long round = 0;; round++) {
        candidate(2000);
        if (round % 50 == 0)
            sem_post(&chores);
        work_done();
    }
    return unused;
}

static void *drudge(void *unused)
{
    for (;;)
        if (sem_wait(&chores) == 0)
            other_work(120000);
    return unused;
}

static void unawaited(void)
{
    sem_init(&chores, 0, 0);
    spawn(drudge, 0);
    spawn(feeder, 0);
}

/* Every 10 ms, a timer thread stops the worker at its next check and does a chore. */
static atomic_int stop_asked;
static sem_t stopped, resumed;

static void *stoppable(void *unused)
{
    for (;;) {
        for (int check = 0; check < 10; check++) {
            candidate(100);
            if (!atomic_exchange(&stop_asked, 0))
                continue;
            sem_post(&stopped);
            while (sem_wait(&resumed) != 0)
                continue;
        }
        work_done();
    }
    return unused;
}

static void *stopper(void *unused)
{
    for (;;) {
        sleep_us(8000);
        stop_asked = 1;
        while (sem_wait(&stopped) != 0)
            continue;
        other_work(2000);
        sem_post(&resumed);
    }
    return unused;
}

static void stop_the_world(void)
{
    sem_init(&stopped, 0, 0);
    sem_init(&resumed, 0, 0);
    spawn(stoppable, 0);
    spawn(stopper, 0);
}

/* Two workers take the jobs of a batch from one queue. The first job is a quarter of the batch. */
enum { JOBS = 77 };
static atomic_int next_job;
static sem_t batch_ready[2], batch_done;

static void *pool_worker(void *index)
{
    for (;;) {
        while (sem_wait(&batch_ready[(long)index]) != 0)
            continue;
        for (int job; (job = next_job++) < JOBS;)
            job ? other_work(500) : candidate(12000);
        sem_post(&batch_done);
    }
    return NULL;
}

static void *pool_master(void *unused)
{
    for (;;) {
        next_job = 0;
        sem_post(&batch_ready[0]);
        sem_post(&batch_ready[1]);
        for (int done = 0; done < 2;)
            done += sem_wait(&batch_done) == 0;
        work_done();
    }
    return unused;
}

static void shared_queue(void)
{
    sem_init(&batch_done, 0, 0);
    for (long i = 0; i < 2; i++) {
        sem_init(&batch_ready[i], 0, 0);
        spawn(pool_worker, i);
    }
    spawn(pool_master, 0);
}

/* A frame takes longer than a tick, and is shown at the next one. */
static void *frames(void *unused)
{
    const long tick_ns = 8000000;
    for (;;) {
        candidate(8000);
        other_work(1000);
        long next_ns = ((long)(now_s() * 1e9) / tick_ns + 1) * tick_ns;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){next_ns / 1000000000, next_ns % 1000000000}, NULL);
        work_done();
    }
    return unused;
}

static void missed_tick(void) { spawn(frames, 0); }

/* Two clients connect for each request. The server reads it, or splices it into a pipe. */
static struct sockaddr_in address = {.sin_family = AF_INET};
static int listener;

static void *connecting_client(void *unused)
{
    for (char byte = 0;;) {
        other_work(700);
        int server = socket(AF_INET, SOCK_STREAM, 0);
        if (connect(server, (struct sockaddr *)&address, sizeof(address)) != 0 || write(server, &byte, 1) != 1 ||
            read(server, &byte, 1) != 1)
            abort();
        close(server);
    }
    return unused;
}

static void *connection_server(void *splices)
{
    int ends[2];
    if (pipe(ends) != 0)
        abort();
    for (char byte;;) {
        int client = accept(listener, NULL, NULL);
        if ((splices && splice(client, NULL, ends[1], NULL, 1, 0) != 1) || read(splices ? ends[0] : client, &byte, 1) != 1)
            abort();
        candidate(1500);
        if (write(client, &byte, 1) != 1)
            abort();
        close(client);
        work_done();
    }
    return NULL;
}

static void start_connections(long splices)
{
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof(address)) != 0 || listen(listener, 8) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof(address)}) != 0)
        abort();
    spawn(connection_server, splices);
    spawn(connecting_client, 0);
    spawn(connecting_client, 0);
}

static void connections(void) { start_connections(0); }
static void spliced(void) { start_connections(1); }

static const struct scenario scenarios[] = {
    {"unawaited", unawaited},     {"stop-the-world", stop_the_world}, {"shared-queue", shared_queue},
    {"missed-tick", missed_tick}, {"connections", connections},       {"spliced", spliced},
};

int main(int argc, char **argv)
{
    return harness_main(argc, argv, scenarios, COUNT(scenarios));
}
