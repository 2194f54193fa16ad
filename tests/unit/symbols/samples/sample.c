/* Built in many ways. The tests find lines by the words after "@", and count on ROUNDS. */
#include "sample.h"

#include <causal.h>
#include <string.h>

long table[8];
volatile unsigned rounds = ROUNDS;

static inline __attribute__((always_inline)) void inlined(unsigned round) /* @inlined */
{
    sink = sink * 31 + round; /* @inlined-body */
    sink ^= sink >> 3;
}

__attribute__((noinline)) void outer(unsigned round)
{
    inlined(round); /* @call */
    /* @comment */
    for (unsigned i = 0; i < rounds; i++)
        sink += i; /* @loop-body */
    inlined(round + 1);
}

static __attribute__((noinline)) void local(unsigned size, int value)
{
    memset(table, value, size);
    sink += table[1];
}

void never_called(void)
{
#ifndef GOLD /* which refuses any USDT note in code that it discards */
    CAUSAL_PROGRESS_NAMED(discarded);
#endif
    inlined(sink);
}

int main(void)
{
    for (unsigned round = 0; round < rounds; round++) {
        CAUSAL_BEGIN(round);
        outer(round);
        local(round, 1);
        elsewhere();
        CAUSAL_END(round);
        CAUSAL_PROGRESS;
    }
    return 0;
}
