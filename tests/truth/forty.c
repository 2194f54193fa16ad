/* Forty busy functions on two threads that meet at a barrier. The six hottest are on the thread that
 * waits, so the one to optimise is the seventh, candidate(). harness.h says how to run it. */
#include "harness.h"

/* Each on a line of its own, for line mode. */
// clang-format off
#define BUSY(name, units) KEEP static void name(void) { BURN((units) * STEPS_PER_UNIT) }
BUSY(hot_0, 270)
BUSY(hot_1, 274)
BUSY(hot_2, 278)
BUSY(hot_3, 282)
BUSY(hot_4, 286)
BUSY(hot_5, 290)
BUSY(step_0, 37)
BUSY(step_1, 38)
BUSY(step_2, 39)
BUSY(step_3, 40)
BUSY(step_4, 41)
BUSY(step_5, 42)
BUSY(step_6, 43)
BUSY(step_7, 44)
BUSY(step_8, 45)
BUSY(step_9, 46)
BUSY(step_10, 47)
BUSY(step_11, 48)
BUSY(step_12, 49)
BUSY(step_13, 50)
BUSY(step_14, 51)
BUSY(step_15, 52)
BUSY(step_16, 53)
BUSY(step_17, 54)
BUSY(step_18, 55)
BUSY(step_19, 56)
BUSY(step_20, 57)
BUSY(step_21, 58)
BUSY(step_22, 59)
BUSY(step_23, 60)
BUSY(step_24, 61)
BUSY(step_25, 62)
BUSY(step_26, 63)
BUSY(step_27, 64)
BUSY(step_28, 65)
BUSY(step_29, 66)
BUSY(step_30, 67)
BUSY(step_31, 68)
BUSY(step_32, 69)
// clang-format on

static void (*const hot[])(void) = {hot_0, hot_1, hot_2, hot_3, hot_4, hot_5};
static void (*const steps[])(void) = {step_0, step_1, step_2, step_3, step_4, step_5, step_6, step_7, step_8, step_9, step_10, step_11, step_12, step_13, step_14, step_15, step_16, step_17, step_18, step_19, step_20, step_21, step_22, step_23, step_24, step_25, step_26, step_27, step_28, step_29, step_30, step_31, step_32};
static pthread_barrier_t barrier;

static void *critical_side(void *unused)
{
    for (;;) {
        for (size_t i = 0; i < COUNT(steps); i++) {
            steps[i]();
            if (i == COUNT(steps) / 2)
                candidate(240);
        }
        pthread_barrier_wait(&barrier);
        work_done();
    }
    return unused;
}

static void *waiting_side(void *unused)
{
    for (;;) {
        for (size_t i = 0; i < COUNT(hot); i++)
            hot[i]();
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

static void start(void)
{
    pthread_barrier_init(&barrier, NULL, 2);
    spawn(critical_side, 0);
    spawn(waiting_side, 0);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"forty", start}};
    return harness_main(argc, argv, scenarios, COUNT(scenarios));
}
