#include "daemon/worker/recorder/turns.h"

#include <criterion/criterion.h>

enum {
    WAITER = 10,
    HOLDER,
    STRANGER = 20,
    AT_LOCK = 7,
    ELSEWHERE = 9
};

#define STOP(us, thread, key)                                                                                \
    {                                                                                                        \
        (us) * 1000L, thread, key, key, EVENT_STOP, .detail = STOP_ASLEEP                                    \
    }
#define RUN(us, thread)                                                                                      \
    {                                                                                                        \
        (us) * 1000L, thread, 0, 0, EVENT_RUN, .detail = 0                                                   \
    }
#define TIMEOUT                                                                                              \
    {                                                                                                        \
        5000000, WAITER, 0, 0, EVENT_ALARM, .detail = ALARM_TIMER                                            \
    }

/* The second of four events is the timeout. Returns who has woken the waiter, or 0 if it is still its timer.
 */
static unsigned waker(struct event *events)
{
    struct turns turns;
    turns_init(&turns);
    static const unsigned threads[] = {WAITER, HOLDER, STRANGER};
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        turns_note(&turns, &(struct sample_record){.head = {.pid = threads[i] / 10, .tid = threads[i]},
                                                   .place = AT_LOCK});
    for (size_t i = 0; i < 4; i++)
        turns_read(&turns, events + i, 4 - i);
    turns_clear(&turns);
    return events[1].type == EVENT_WAKE && events[1].object == WAITER ? events[1].thread : 0;
}

#define WAKER(...) waker((struct event[]){__VA_ARGS__})

Test(turns, a_timeout_at_the_lock_is_a_wake_by_the_thread_that_then_gives_way)
{
    cr_expect_eq(WAKER(STOP(0, WAITER, AT_LOCK), TIMEOUT, RUN(5020, WAITER), STOP(5040, HOLDER, AT_LOCK)),
                 HOLDER);
    cr_expect_eq(WAKER(STOP(0, WAITER, ELSEWHERE), TIMEOUT, RUN(5020, WAITER), STOP(5040, HOLDER, AT_LOCK)),
                 0);
    cr_expect_eq(WAKER(STOP(0, WAITER, AT_LOCK), TIMEOUT, RUN(5020, WAITER), STOP(5040, HOLDER, ELSEWHERE)),
                 0);
    cr_expect_eq(WAKER(STOP(0, WAITER, AT_LOCK), TIMEOUT, RUN(5020, WAITER), STOP(5040, STRANGER, AT_LOCK)),
                 0);
    cr_expect_eq(WAKER(STOP(0, WAITER, AT_LOCK), TIMEOUT, RUN(5020, HOLDER), STOP(5040, HOLDER, AT_LOCK)), 0);
    cr_expect_eq(WAKER(STOP(0, WAITER, AT_LOCK), TIMEOUT, RUN(5020, WAITER), STOP(9000, HOLDER, AT_LOCK)), 0);
}
