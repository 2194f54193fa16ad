/* Forecasts of programs that wait by spinning, against the gains of the changed programs. */
#include "model/replay/spins.h"
#include "model/spin.h"
#include "tests/unit/spinning/spinner.h"

#include <criterion/criterion.h>
#include <math.h>

struct verdict {
    struct estimate forecast;
    double real, doubt;
};

static struct verdict judge(const struct spin_program *program, enum path path, float saved)
{
    struct recording *recording = spinner_record(program);
    struct graph *graph = graph_new(recording);
    struct forecast *forecast = forecast_new(&graph->script);
    struct faster_stack faster = {path, saved};
    struct answer answer;
    spins_ask(forecast, &(struct question){.code = &faster, .code_count = 1}, &answer);
    struct verdict verdict = {answer.gain, spinner_gain(program, faster), graph->script.spinning.doubt};
    forecast_free(forecast);
    graph_free(graph);
    recording_free(recording);
    /* The real gain is a count of rounds, and has its own error. */
    cr_expect(verdict.forecast.low - 1 <= verdict.real && verdict.real <= verdict.forecast.high + 1,
              "path %d: %.1f is not within %.1f to %.1f", path, verdict.real, answer.gain.low,
              answer.gain.high);
    return verdict;
}

static void expect_resolved(const struct spin_program *program)
{
    for (int i = 0; i < 4; i++) {
        struct verdict verdict = judge(program, i / 2 ? OTHER : CANDIDATE, i % 2 ? 0.5F : 0.2F);
        cr_expect_leq(fabs(verdict.forecast.gain - verdict.real), 3, "case %d: %.1f for a real %.1f", i,
                      verdict.forecast.gain, verdict.real);
        cr_expect_lt(verdict.forecast.high - verdict.forecast.low, 25, "case %d: %.1f to %.1f", i,
                     verdict.forecast.low, verdict.forecast.high);
        cr_expect_lt(verdict.doubt, SPIN_DOUBT_WARNED, "doubt %.2f", verdict.doubt);
    }
}

static void expect_warned(const struct spin_program *program)
{
    cr_expect_gt(judge(program, CANDIDATE, 0.5F).doubt, SPIN_DOUBT_WARNED);
    judge(program, OTHER, 0.5F);
}

#define PROGRAM(...) (&(struct spin_program){__VA_ARGS__})
#define LOCKER(threads, outside_us, inside_us)                                                               \
    .roles = {{threads, {WORK(OTHER, outside_us), TAKE(0), WORK(CANDIDATE, inside_us), GIVE(0), DONE}}},     \
    .tokens = {1}
#define PRODUCER(path, us)                                                                                   \
    {                                                                                                        \
        1,                                                                                                   \
        {                                                                                                    \
            WORK(path, us), TAKE(1), GIVE(0)                                                                 \
        }                                                                                                    \
    }
#define CONSUMER(path, us)                                                                                   \
    {                                                                                                        \
        1,                                                                                                   \
        {                                                                                                    \
            TAKE(0), GIVE(1), WORK(path, us), DONE                                                           \
        }                                                                                                    \
    }

Test(spinning, a_barrier_gains_until_the_next_thread_is_the_last)
{
    expect_resolved(PROGRAM(.roles = {{1, {WORK(OTHER, 700), BARRIER(SPIN), DONE}},
                                      {1, {WORK(CANDIDATE, 1000), BARRIER(SPIN)}},
                                      {4, {WORK(THIRD, 300), BARRIER(SPIN)}}}));
}

Test(spinning, serial_code_gains_all_of_its_time)
{
    expect_resolved(PROGRAM(.roles = {{1,
                                       {WORK(CANDIDATE, 300), BARRIER(SPIN), WORK(OTHER, 500),
                                        BARRIER(SPIN_ELSEWHERE), DONE}},
                                      {5, {BARRIER(SPIN), WORK(OTHER, 500), BARRIER(SPIN_ELSEWHERE)}}}));
}

Test(spinning, slack_at_one_barrier_is_of_no_use_at_another)
{
    expect_resolved(PROGRAM(.roles = {{1,
                                       {WORK(THIRD, 500), BARRIER(SPIN), WORK(CANDIDATE, 1000),
                                        BARRIER(SPIN_ELSEWHERE), DONE}},
                                      {1, {BARRIER(SPIN), WORK(OTHER, 800), BARRIER(SPIN_ELSEWHERE)}}}));
}

Test(spinning, only_the_code_under_a_full_lock_counts)
{
    expect_resolved(PROGRAM(LOCKER(2, 150, 400)));
    expect_resolved(PROGRAM(LOCKER(8, 800, 300)));
}

Test(spinning, a_ring_goes_at_the_pace_of_its_slower_end)
{
    expect_resolved(PROGRAM(.roles = {PRODUCER(CANDIDATE, 500), CONSUMER(OTHER, 300)}, .tokens = {0, 4}));
    expect_resolved(PROGRAM(.roles = {PRODUCER(OTHER, 300), CONSUMER(CANDIDATE, 500)}, .tokens = {0, 4}));
}

Test(spinning, an_idle_poller_changes_nothing)
{
    const struct spin_program *program =
        PROGRAM(.roles = {{1, {WORK(CANDIDATE, 300), WORK(OTHER, 700), DONE}}, {1, {TAKE(0)}}});
    expect_resolved(program);
}

Test(spinning, a_spin_loop_gains_nothing)
{
    cr_expect_float_eq(judge(PROGRAM(LOCKER(2, 150, 400)), SPIN, 1).forecast.gain, 0, 0.01);
}

Test(spinning, either_of_two_busy_threads_may_be_the_awaited_one)
{
    expect_warned(PROGRAM(.roles = {PRODUCER(CANDIDATE, 500), CONSUMER(THIRD, 200), {1, {WORK(OTHER, 100)}}},
                          .tokens = {0, 4}));
}

Test(spinning, hand_overs_between_two_cpus_samples_are_not_seen)
{
    expect_warned(PROGRAM(LOCKER(2, 10, 30), .skew_us = 300));
    expect_warned(PROGRAM(LOCKER(6, 40, 15), .skew_us = 300));
}

Test(spinning, polling_for_arrivals_may_take_up_all_that_is_saved)
{
    expect_warned(PROGRAM(.roles = {{1, {POLL(1000), WORK(CANDIDATE, 400), WORK(OTHER, 200), DONE}}}));
}

Test(spinning, threads_that_seldom_meet_may_be_independent)
{
    const struct spin_program *program =
        PROGRAM(.roles = {{1, {WORK(CANDIDATE, 400), TAKE(0), WORK(THIRD, 150), GIVE(0), DONE}},
                          {1, {WORK(OTHER, 730), TAKE(0), WORK(THIRD, 150), GIVE(0)}}},
                .tokens = {1});
    judge(program, CANDIDATE, 0.5F);
    judge(program, OTHER, 0.5F);
}
