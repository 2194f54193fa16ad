#include "base/base.h"

#include <causal.h>
#include <criterion/criterion.h>
#include <sys/prctl.h>

static void *slack_at_birth(void *unused)
{
    (void)unused;
    prctl(PR_SET_TIMERSLACK, 0);
    return GINT_TO_POINTER(prctl(PR_GET_TIMERSLACK));
}

static int mark_of_a_new_thread(void)
{
    return GPOINTER_TO_INT(g_thread_join(g_thread_new("child", slack_at_birth, NULL))) % CAUSAL_SLACK_MODULUS;
}

Test(threads, pushes_nest_and_reach_new_threads)
{
    prctl(PR_SET_TIMERSLACK, 12345);
    cr_expect_eq(causal_pop_sample_children(), 1);
    cr_expect_eq(causal_push_sample_children(0), 1);
    cr_expect_eq(mark_of_a_new_thread(), CAUSAL_SLACK_OFF);
    cr_expect_eq(causal_push_sample_children(1), 0);
    cr_expect_eq(mark_of_a_new_thread(), CAUSAL_SLACK_ON);
    cr_expect_eq(causal_pop_sample_children(), 0);
    cr_expect_eq(causal_pop_sample_children(), 1);
    cr_expect_eq(prctl(PR_GET_TIMERSLACK), 12345);
}

Test(threads, pushes_beyond_the_limit_still_pair_with_pops)
{
    for (int i = 0; i < 2 * CAUSAL_STACK_DEPTH; i++)
        causal_push_sample_children(0);
    for (int i = 1; i < 2 * CAUSAL_STACK_DEPTH; i++)
        cr_assert_eq(causal_pop_sample_children(), 0);
    cr_expect_eq(causal_pop_sample_children(), 1);
}

Test(threads, future_threads_are_a_span_of_time_that_a_push_overrides)
{
    uint64_t before_ns = now_ns();
    cr_expect_eq(causal_sample_future_threads(0), 1);
    uint64_t during_ns = now_ns();
    cr_expect_eq(causal_sample_future_threads(0), 0);
    cr_expect_eq(causal_future_v1.off_until_ns, UINT64_MAX);
    cr_expect_eq(causal_push_sample_children(1), 0);
    cr_expect_eq(causal_sample_children(), 1);
    cr_expect_eq(causal_pop_sample_children(), 0);
    cr_expect_eq(causal_sample_future_threads(1), 0);
    cr_expect(before_ns <= causal_future_v1.off_from_ns && causal_future_v1.off_from_ns <= during_ns);
    cr_expect(during_ns <= causal_future_v1.off_until_ns &&
              causal_future_v1.off_until_ns <= (uint64_t)now_ns());
}
