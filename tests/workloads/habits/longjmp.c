/* Jumps out of the progress point and out of a probed wait. */
#include "habit.h"

#include <setjmp.h>

static sigjmp_buf landing;

static void jump(int number)
{
    siglongjmp(landing, number);
}

static void prepare(void)
{
    on_signal(SIGUSR1, jump, 0);
}

static void habit(void)
{
    if (sigsetjmp(landing, 1) == 0) {
        work_done(suspend_into_handler);
        EXPECT(!"returned");
    }
}

int main(int argc, char **argv)
{
    return repeat_habit(argv[argc > 1]);
}
