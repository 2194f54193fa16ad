/* restless MODE SECONDS: two threads in rounds, of which candidate() sets the pace and work_done() ends each.
 *
 *   steady     only that
 *   slow       in rounds so long that probing their calls costs next to nothing
 *   clock      prints the monotonic time of each round's end, in nanoseconds
 *   fork       also forks and reaps children without pause
 *   exec       executes itself again after every few rounds
 *   crash      ends by SIGKILL
 *   daemonize  does the rounds in an orphan, in a session of its own
 *   become     ends by executing the arguments after SECONDS
 *
 * SIGUSR1 brings a burst of library calls, after which it prints "burst". SIGUSR2 cuts SECONDS short. */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS_PER_EXEC 10
#define CALLS_PER_BURST_AND_CPU 15000 /* more than fit into the ring buffer */

static pthread_barrier_t round_end;
static uint64_t round_length = 1;
static volatile sig_atomic_t burst_wanted, end_wanted;

static void want_end(int number)
{
    end_wanted = number;
}

static void want_burst(int number)
{
    burst_wanted = number;
}

static void burst(void)
{
    pthread_barrier_t alone;
    pthread_barrier_init(&alone, NULL, 1);
    for (long call = CALLS_PER_BURST_AND_CPU * sysconf(_SC_NPROCESSORS_CONF); call > 0; call--)
        pthread_barrier_wait(&alone);
    burst_wanted = 0;
    dprintf(STDOUT_FILENO, "burst\n");
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

__attribute__((always_inline)) static inline void compute(uint64_t steps)
{
    for (uint64_t step = 0, state = 1; step < steps; step++) {
        state = state * 6364136223846793005U + step;
        __asm__ volatile("" : "+r"(state));
    }
}

__attribute__((noipa)) static void candidate(void)
{
    compute(1500000 * round_length);
}

__attribute__((noipa)) static void work_done(void)
{
    compute(1);
}

__attribute__((noipa, used)) static void never_called(void)
{
    compute(2);
}

static void *partner(void *unused)
{
    for (;;) {
        compute(700000);
        pthread_barrier_wait(&round_end);
    }
    return unused;
}

static void *forker(void *unused)
{
    for (;;) {
        if (fork() == 0)
            _exit(0);
        wait(NULL);
    }
    return unused;
}

static void execute_again(char **argv, double seconds_left)
{
    char seconds[32];
    snprintf(seconds, sizeof(seconds), "%f", seconds_left);
    execv(argv[0], (char *[]){argv[0], argv[1], seconds, NULL});
    abort();
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    const char *mode = argv[1];
    double end = now() + strtod(argv[2], NULL);
    if (strcmp(mode, "daemonize") == 0 && daemon(1, 1) < 0)
        return 1;

    if (strcmp(mode, "slow") == 0)
        round_length = 10;
    signal(SIGUSR1, want_burst);
    signal(SIGUSR2, want_end);
    pthread_t thread;
    pthread_barrier_init(&round_end, NULL, 2);
    pthread_create(&thread, NULL, partner, NULL);
    if (strcmp(mode, "fork") == 0)
        pthread_create(&thread, NULL, forker, NULL);
    for (int round = 1; !end_wanted && now() < end; round++) {
        candidate();
        pthread_barrier_wait(&round_end);
        work_done();
        if (burst_wanted)
            burst();
        if (strcmp(mode, "clock") == 0)
            dprintf(STDOUT_FILENO, "%.0f\n", now() * 1e9);
        if (strcmp(mode, "exec") == 0 && round == ROUNDS_PER_EXEC)
            execute_again(argv, end - now());
    }
    if (strcmp(mode, "crash") == 0)
        raise(SIGKILL);
    return strcmp(mode, "become") == 0 ? execvp(argv[3], argv + 3) : 0;
}
