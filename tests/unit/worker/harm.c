/* What an experiment with default options may do to a target that was running already. */
#include "daemon/worker/kernel/host.h"
#include "tests/unit/worker/fake.h"

#include <criterion/parameterized.h>

#define AUTO "'method': 'auto', 'progress': ['tick'], 'speedups': [50]"
#define FORECAST "'method': 'forecast', 'progress': ['tick']"
#define MINUTE "'duration_ns': 60000000000" /* as when none is given */
#define MOST_MS 60100

static enum actor_command command;

static void set_up(void)
{
    fake_command(command);
}

static void expect_spared(const char *why)
{
    cr_expect_str_eq(fake_end("state"), "finished");
    auto_json report = fake_report();
    cr_expect_eq(fake_warned("not-held"), 1);
    expect_reason(why);
    cr_expect_gt(json_array_size(at(report, "results")), 0);
}

static double end_number(const char *key)
{
    auto_json ends = fake_records("end");
    return number_at(json_array_get(ends, 0), key);
}

/* A socket that is there from the start, and one that comes during the recording. */
ParameterizedTestParameters(holding, spares_a_server)
{
    static int cases[] = {0, 1, 2, 3};
    return cr_make_param_array(int, cases, G_N_ELEMENTS(cases));
}

ParameterizedTest(const int *each, holding, spares_a_server)
{
    command = *each % 2 ? ACTOR_LISTEN : ACTOR_DATAGRAM;
    fake_at(*each / 2 ? 1500 : 1, set_up);
    fake_run("{" AUTO "}");
    expect_spared("no trials ran, since the target has network connections");
    cr_expect_eq(fake.brakes_started + fake.turns_asked, 0);
    cr_expect_eq(fake.hooks_loaded & (HOOKS_OF_TRIALS | HOOKS_GPU), 0);
    cr_expect_gt(fake.hooked_ms, 3800, "the recording gets all the time that was given");
}

Test(holding, ends_after_the_usual_recording_of_a_server)
{
    command = ACTOR_LISTEN;
    fake_at(1, set_up);
    fake_run("{" AUTO ", " MINUTE "}");
    expect_spared("no trials ran");
    cr_expect(fake.ms >= 10000 && fake.ms < 10500, "%d", (int)fake.ms);
}

Test(holding, lets_go_of_a_target_that_begins_to_listen)
{
    command = ACTOR_LISTEN;
    fake_at(15000, set_up);
    fake_run("{" AUTO ", " MINUTE "}");
    expect_spared("trials ended early");
    cr_expect_lt(fake.ms, 15000 + 2500);
}

static void meet_a_peer(void)
{
    tracer_write(fake.tracer, MAP_PEERS, &(uint32_t){7}, &(uint32_t){7}, MAP_SET);
}

Test(holding, spares_a_target_with_a_peer)
{
    fake_at(1000, meet_a_peer);
    fake_run("{" AUTO "}");
    expect_spared("a process outside it");
    cr_expect_eq(fake.brakes_started, 0);
}

Test(holding, spares_a_target_whose_probes_would_cost_too_much)
{
    fake.probe_cost_ns = 200 * NS_PER_US;
    fake_run("{" AUTO ", " MINUTE "}");
    expect_spared("would slow the target too much");
    cr_expect_lt(fake.ms, 11000);
}

ParameterizedTestParameters(holding, holds_a_server_when_asked_to)
{
    static bool launched[] = {false, true};
    return cr_make_param_array(bool, launched, G_N_ELEMENTS(launched));
}

ParameterizedTest(const bool *launched, holding, holds_a_server_when_asked_to)
{
    fake.launched = *launched;
    command = ACTOR_LISTEN;
    fake_at(1, set_up);
    fake_run(*launched ? "{" AUTO "}" : "{" TRY_HOT "}");
    cr_expect_eq(fake_warned("not-held"), 0);
    cr_expect_gt(end_number("held_ns"), 0.05 * end_number("elapsed_ns"));
}

static int64_t lost_by_ns[MOST_MS];

static void note_loss(void)
{
    if (fake.tracer && fake.ms < MOST_MS) {
        int64_t samples = (int64_t)fake.tracer->cpus[0].counts.samples;
        cpu_set_t cpus = host_own_cpus();
        lost_by_ns[fake.ms] =
            fake.tracer->global->paid + samples * fake.sample_cost_ns + fake.own_ns / CPU_COUNT(&cpus);
    }
}

static double worst_two_seconds_pct(void)
{
    int64_t most_ns = 0;
    for (int ms = 2000; ms < MOST_MS; ms++)
        most_ns = MAX(most_ns, lost_by_ns[ms] - lost_by_ns[ms - 2000]);
    return 100 * (double)most_ns / (2 * NS_PER_S);
}

/* A share of all CPUs. */
static void work_at_pct(int64_t pct)
{
    cpu_set_t cpus = host_own_cpus();
    fake.own_ns_each_ms = pct * CPU_COUNT(&cpus) * NS_PER_MS / 100;
}

Test(holding, takes_a_twentieth_of_any_two_seconds_at_most)
{
    command = ACTOR_PAIR;
    fake_at(1, set_up);
    fake.hot_pct = 100;
    work_at_pct(1);
    fake.every_ms = note_loss;
    fake_run("{" AUTO ", 'duration_ns': 30000000000}");
    cr_expect_eq(fake_warned("not-held"), 0);
    cr_expect_float_eq(fake_gain("hot", 0), 50, 0.5);
    cr_expect_leq(worst_two_seconds_pct(), 5);
}

ParameterizedTestParameters(effort, is_held_to_the_bound_and_stated)
{
    static int bounds_pct[] = {3, 100};
    return cr_make_param_array(int, bounds_pct, G_N_ELEMENTS(bounds_pct));
}

ParameterizedTest(const int *bound_pct, effort, is_held_to_the_bound_and_stated)
{
    work_at_pct(12);
    fake.every_ms = note_loss;
    g_autofree char *options =
        g_strdup_printf("{" FORECAST ", 'duration_ns': 10000000000, 'max_slowdown_pct': %d}", *bound_pct);
    fake_run(options);
    cr_expect_str_eq(fake_end("state"), "finished");
    cr_expect_leq(worst_two_seconds_pct(), MIN(*bound_pct, 5));
    cr_expect_float_eq(end_number("own_pct"), 12.0 * (double)fake.hooked_ms / (double)fake.ms, 0.05);
    cr_expect_gt(end_number("slowdown_pct"), end_number("own_pct"));
    cr_expect_gt(fake.hooked_ms, 500);
}

Test(effort, ends_trials_that_it_leaves_no_room_for)
{
    work_at_pct(12);
    fake_run("{" AUTO ", " MINUTE "}");
    expect_spared("would slow the target too much");
    cr_expect_lt(fake.ms, 12000);
}

static bool yielded;

static void note_yield(void)
{
    yielded |= fake.yields;
}

Test(effort, yields_while_a_forecast_attaches)
{
    fake.every_ms = note_yield;
    fake_run("{" FORECAST "}");
    cr_expect(yielded && !fake.yields);
    cr_expect_eq(fake.hooks_loaded & (HOOKS_OF_TRIALS | HOOKS_GPU), 0);
}

Test(effort, does_not_yield_for_trials_without_a_bound)
{
    fake.every_ms = note_yield;
    fake_run("{" TRY_HOT "}");
    cr_expect_not(yielded);
}

static void sleep_in_hot(void)
{
    if (!fake.tracer || fake.ms % 200)
        return;
    struct sample_record record = {.head = {RECORD_SAMPLE, fake_actor.pid, fake_actor.pid, 0},
                                   .time_ns = fake_now_ns(),
                                   .place = 3,
                                   .depth = 1,
                                   .frames = {fake_actor.bias + fake_actor.hot}};
    fake_emit(&record, sizeof(record));
}

Test(waiting, without_any_sample_is_no_failure)
{
    fake.idle = true;
    fake.every_ms = sleep_in_hot;
    fake_run("{'method': 'forecast'}");
    cr_expect_str_eq(fake_end("state"), "finished");
}

Test(waiting, for_nothing_is_idle)
{
    fake.idle = true;
    fake_run("{'method': 'forecast'}");
    expect_reason("the target is idle");
}

Test(cpus, are_those_of_all_threads)
{
    cpu_set_t own;
    sched_getaffinity(0, sizeof(own), &own);
    if (CPU_COUNT(&own) < 2)
        cr_skip_test("it needs two CPUs");
    command = ACTOR_PIN;
    fake_at(1, set_up);
    fake_run("{" FORECAST "}");
    auto_json recordings = fake_records("recording");
    cr_expect_eq(number_at(recordings, "0.cpus"), CPU_COUNT(&own));
}

Test(cpus, that_are_isolated_are_told_by_a_forecast)
{
    g_autofree char *cpu = g_strdup_printf("%d\n", sched_getcpu());
    fake_file("*/cpu/isolated", cpu);
    fake_run("{" FORECAST "}");
    cr_expect_str_eq(fake_end("state"), "finished");
    cr_expect_eq(fake_warned("isolated-cpus"), 1);
}
