/* Work for the test programs: a count of dependent multiplications, since a loop that watched the clock
 * would swallow the profiler's pauses. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#define KEEP __attribute__((noipa, noinline))

/* A macro, so that its time belongs to the line that uses it. */
#define SPIN_US(us)                                                                                          \
    for (uint64_t x = 1, n = (us)*900L; n; n--, x = x * 6364136223846793005u + 1)                            \
    __asm__ volatile("" : "+r"(x))

static inline double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#define FOR_SECONDS(text) for (double end = seconds_now() + atof(text); seconds_now() < end;)
