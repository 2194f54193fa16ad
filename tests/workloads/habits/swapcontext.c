/* Two coroutines yield from inside the progress point and a probed wait, and resume in the other order. */
#include "habit.h"

#include <ucontext.h>

static ucontext_t scheduler, coroutines[2];
static char stacks[2][1 << 16];
static int current;
static long steps[2];

static void yield(int number)
{
    (void)number;
    swapcontext(&coroutines[current], &scheduler);
}

static void coroutine(void)
{
    for (int self = current;; work_done(suspend_into_handler))
        steps[self]++;
}

static void prepare(void)
{
    on_signal(SIGUSR1, yield, 0);
    for (int i = 0; i < 2; i++) {
        getcontext(&coroutines[i]);
        coroutines[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof(stacks[i])};
        makecontext(&coroutines[i], coroutine, 0);
    }
}

static void habit(void)
{
    for (current = 0; current < 2; current++)
        swapcontext(&scheduler, &coroutines[current]);
    EXPECT(steps[0] == steps[1]);
}

int main(int argc, char **argv)
{
    return repeat_habit(argv[argc > 1]);
}
