/* replay CPUS THREADS MILLISECONDS: simulates servers with a pool, a lock and a disk, and their clients.
 * Prints the events, the CPU seconds for preparing a forecast and for one replay, and the megabytes it took.
 */
#include "tests/unit/forecast/scripts.h"

#include <malloc.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define GROUP_THREADS 50

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

/* In a new process, whose peak of memory does not include the simulator's. */
static void measure(const struct recording *recording)
{
    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    double start = cpu_seconds();
    struct graph *graph = graph_new(recording);
    struct forecast *forecast = forecast_new(&graph->script);
    double prepared = cpu_seconds();
    struct answer answer;
    forecast_ask(forecast, &FASTER(CANDIDATE, 0.5F), &answer);
    double asked = cpu_seconds();
    getrusage(RUSAGE_SELF, &after);
    g_assert(answer.gain.gain > 0);
    printf("%u %.4f %.4f %.1f\n", g_array_index(recording->slices, struct slice, 0).events->len,
           prepared - start, asked - prepared, (double)(after.ru_maxrss - before.ru_maxrss) * 1024 / 1e6);
    forecast_free(forecast);
    graph_free(graph);
}

int main(int argc, char **argv)
{
    g_assert(argc == 4);
    struct program program = {.roles = {THREADS(GROUP_THREADS / 2, SERVE(1), WORK(CANDIDATE, 400), LOCK(0),
                                                WORK(OTHER, 100), GIVE(0), DISK(CHORE, 2000), REPLY, DONE),
                                        PEERS(GROUP_THREADS / 2, WORK(OTHER, 50), SEND(1), AWAIT)},
                              .tokens = {1},
                              .cpus = strtoul(argv[1], NULL, 10),
                              .groups = strtoul(argv[2], NULL, 10) / GROUP_THREADS,
                              .length_ns = strtol(argv[3], NULL, 10) * MS + SIM_WARM_UP_NS};
    struct recording *recording = simulate_recording(&program, 1);
    malloc_trim(0);
    int status = 0;
    if (fork() == 0)
        measure(recording);
    else
        wait(&status);
    recording_free(recording);
    return status != 0;
}
