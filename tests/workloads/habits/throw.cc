/* Throws through the progress point, and through a probed wait. */
#include "habit.h"

static void prepare()
{
    on_signal(
        SIGUSR1, [](int number) { throw number; }, 0);
}

static void habit()
{
    int caught = 0;
    try {
        work_done(suspend_into_handler);
    } catch (int number) {
        caught = number;
    }
    EXPECT(caught == SIGUSR1);
}

int main(int argc, char **argv)
{
    return repeat_habit(argv[argc > 1]);
}
