/* Requests that take candidate() and other work on a server thread, with pauses between them.
 * Run as harness.h says; `measure` prints the real gain in mean latency. */
#include "harness.h"

#include <semaphore.h>

static sem_t asked, answered;
static double begun_s;
static _Atomic double latency_sum_s[2], latency_count[2];

KEEP void request_begin(void) { begun_s = now_s(); }

KEEP void request_end(void)
{
    int faster = state->faster_pct != 0;
    latency_sum_s[faster] = latency_sum_s[faster] + now_s() - begun_s;
    latency_count[faster] = latency_count[faster] + 1;
    work_done();
}

static void *serve(void *ends_here)
{
    while (sem_wait(&asked) == 0) {
        other_work(800);
        candidate(1200);
        if (ends_here)
            request_end();
        sem_post(&answered);
    }
    return NULL;
}

static void *ask(void *ends_there)
{
    do {
        sleep_us(2000);
        request_begin();
        sem_post(&asked);
        sem_wait(&answered);
        if (!ends_there)
            request_end();
    } while (1);
    return NULL;
}

static void start(long ends_on_server)
{
    sem_init(&asked, 0, 0);
    sem_init(&answered, 0, 0);
    spawn(serve, ends_on_server);
    spawn(ask, ends_on_server);
}

static void one_thread(void) { start(0); }
static void across_threads(void) { start(1); }

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"one-thread", one_thread}, {"across-threads", across_threads}};
    int measure = argc > 2 && strcmp(argv[2], "measure") == 0;
    /* The harness alternates the windows; its own figure is of throughput. */
    FILE *out = measure ? fdopen(dup(STDOUT_FILENO), "w") : NULL;
    if (measure && (!out || !freopen("/dev/null", "w", stdout)))
        return 1;
    int status = harness_main(argc, argv, scenarios, COUNT(scenarios));
    if (measure) {
        fprintf(out, "%.1f\n", 100 * (1 - (latency_sum_s[1] / latency_count[1]) / (latency_sum_s[0] / latency_count[0])));
        fclose(out);
    }
    return status;
}
