/* Whole forecasts, from the recorder's hooks to the report's figure. */
#include "base/marks.h"
#include "daemon/worker/recorder/allowance.h"
#include "tests/unit/worker/fake.h"

#include <criterion/parameterized.h>
#include <sys/mman.h>

#define FORECAST "'method': 'forecast', 'progress': ['tick']"
#define AUTO "'method': 'auto', 'progress': ['tick'], 'speedups': [50]"
#define LONG "'duration_ns': 20000000000"

/* At a speedup of 50%. */
static void expect_gain(const char *location, double truth)
{
    auto_json report = fake_report();
    size_t i, j;
    const json_t *result, *point;
    double gain = NAN;
    json_array_foreach(at(report, "results"), i, result)
        json_array_foreach(at(result, "points"), j, point)
            if (isnan(gain) && g_str_equal(json_member_text(result, "location"), location) &&
                number_at(point, "speedup") == 50)
                gain = number_at(point, "gain");
    cr_expect_float_eq(gain, truth, 1, "%s gains %g; the run ended as: %s", location, gain,
                       fake_end("reason"));
}

/* The time of the slices with this use, as far as they lie between the two times. */
static double sliced_ms(const char *use, double from_ms, double to_ms)
{
    auto_json slices = fake_records("slice");
    double sum_ms = 0;
    size_t i;
    const json_t *slice;
    json_array_foreach(slices, i, slice)
        if (g_str_equal(json_member_text(slice, "use"), use))
            sum_ms += fmax(fmin(number_at(slice, "end_ns") / NS_PER_MS + FAKE_LOAD_MS, to_ms) -
                               fmax(number_at(slice, "start_ns") / NS_PER_MS + FAKE_LOAD_MS, from_ms),
                           0);
    return sum_ms;
}

static size_t count_of(const char *type)
{
    auto_json records = fake_records(type);
    return json_array_size(records);
}

Test(forecast, gives_each_function_its_share)
{
    fake_run("{" FORECAST "}");
    cr_expect_str_eq(fake_end("state"), "finished");
    expect_gain("hot", 30);
    expect_gain("cold", 20);
    auto_json report = fake_report();
    cr_expect_eq(json_array_size(at(report, "warnings")), 0, "%s", json_dumps(at(report, "warnings"), 0));
    cr_expect_gt(sliced_ms("replayed", 0, INFINITY), 3800, "a quiet target is recorded without a gap");
}

Test(forecast, counts_system_calls)
{
    fake_run("{'method': 'forecast', 'progress': ['syscall:write'], 'only': ['hot']}");
    expect_gain("hot", 30);
}

Test(forecast, needs_no_progress_point)
{
    fake_run("{'method': 'forecast'}");
    expect_gain("hot", 30);
}

Test(forecast, takes_no_turn_and_holds_nothing)
{
    fake_run("{" FORECAST "}");
    cr_expect_eq(fake.result, 0);
    cr_expect_eq(fake.turns_asked, 0);
    cr_expect_eq(fake.brakes_started, 0);
    cr_expect_eq(fake.hooks_used & (HOOKS_SCHEDULER | HOOKS_SAMPLER), 0);
    cr_expect_eq(fake.held_ms, 0);
}

Test(forecast, only_counts_a_hot_point_now_and_then)
{
    fake.probe_cost_ns = 200 * NS_PER_US;
    fake_run("{" FORECAST ", " LONG "}");
    cr_expect_lt(fake.probed_ms / 5, 20000 / 100, "%d", (int)fake.probed_ms);
    for (int from_ms = 0; from_ms < 20000; from_ms += 1000)
        cr_expect_gt(sliced_ms("counted", from_ms, from_ms + 1000), 0, "none from %d ms", from_ms);
    cr_expect_gt(sliced_ms("replayed", 0, INFINITY), 17000);
    expect_gain("hot", 30);
}

static void change_pace(void)
{
    fake.tick_ms = fake.ms / 2500 % 2 ? 4 : 1;
}

/* The point is hot in one phase alone, so most of the time in which it is probed lies in the other. The
 * fake's probes take no time, so the rate may be overstated by as much as they are said to cost. */
Test(forecast, a_hot_point_has_the_rate_of_all_its_phases)
{
    fake.probe_cost_ns = 60 * NS_PER_US;
    fake.every_ms = change_pace;
    fake_run("{" FORECAST ", " LONG "}");
    auto_json report = fake_report();
    cr_expect_float_eq(NS_PER_S / number_at(report, "progress.0.baseline_ns"), 625, 100, "%g",
                       NS_PER_S / number_at(report, "progress.0.baseline_ns"));
}

Test(forecast, a_hot_point_takes_a_cheaper_probe_if_the_program_cannot_copy_its_code)
{
    fake.breakpoint_cost_ns = 200 * NS_PER_US;
    fake_run("{'method': 'forecast', 'progress': ['tick']}");
    cr_expect_gt(fake.traps_placed[PROGRAM_PROGRESS], 0);
    cr_expect_lt(sliced_ms("counted", 0, INFINITY), 50);
    expect_gain("hot", 30);
}

ParameterizedTestParameters(forecast, slices_hot_hooks)
{
    static int hooks_pct[] = {3, 10, 40};
    return cr_make_param_array(int, hooks_pct, G_N_ELEMENTS(hooks_pct));
}

ParameterizedTest(const int *pct, forecast, slices_hot_hooks)
{
    fake.recorder_ns_each_ms = *pct * NS_PER_MS / 100;
    fake.removal_ms = 30;
    fake_run("{" FORECAST ", " LONG "}");
    double share = (double)fake.hooked_ms * *pct / 100 / (double)fake.ms;
    cr_expect(share > 0.7 * RECORDER_HOOK_SHARE && share < 1.2 * RECORDER_HOOK_SHARE, "%d: %g", *pct, share);
    for (int from_ms = 0; from_ms < 20000; from_ms += 2000)
        cr_expect_gt(sliced_ms("replayed", from_ms, from_ms + 2000), 0, "%d: none from %d ms", *pct, from_ms);
}

Test(forecast, slices_less_under_a_low_ceiling)
{
    fake.recorder_ns_each_ms = NS_PER_MS / 10;
    fake_run("{" FORECAST ", " LONG ", 'max_slowdown_pct': 1}");
    auto_json ends = fake_records("end");
    cr_expect_lt((double)fake.hooked_ms / 10, 0.004 * (double)fake.ms, "%d", (int)fake.hooked_ms);
    cr_expect_lt(number_at(ends, "0.slowdown_pct"), 1);
    cr_expect_gt(number_at(ends, "0.slowdown_pct"), 0.3);
}

enum loss {
    LOSS_EVENTS,
    LOSS_SAMPLES,
    LOSS_THREADS,
    LOSSES
};
static enum loss loss;

/* What is left of that second would mislead. */
static void lose_a_second(void)
{
    bool losing = fake.ms >= 1000 && fake.ms < 2000;
    fake.hot_pct = losing ? 0 : 60;
    fake.track_overflows = losing && loss == LOSS_EVENTS;
    fake.lost_types = losing && loss == LOSS_SAMPLES ? 1U << RECORD_SAMPLE : 0;
    fake.each_ms.lost_threads = losing && loss == LOSS_THREADS;
}

ParameterizedTestParameters(forecast, leaves_out_a_stretch_with_losses)
{
    static enum loss losses[] = {LOSS_EVENTS, LOSS_SAMPLES, LOSS_THREADS};
    return cr_make_param_array(enum loss, losses, LOSSES);
}

ParameterizedTest(const enum loss *each, forecast, leaves_out_a_stretch_with_losses)
{
    loss = *each;
    fake.every_ms = lose_a_second;
    fake_run("{" FORECAST "}");
    cr_expect_eq(fake_warned("lost-events"), 1);
    cr_expect_lt(sliced_ms("replayed", 1005, 1995), 1, "%d: %g", loss, sliced_ms("replayed", 1005, 1995));
    cr_expect_gt(sliced_ms("replayed", 2000, INFINITY), 1500);
    if (loss == LOSS_SAMPLES)
        expect_gain("hot", 30);
}

Test(forecast, gives_no_figure_if_every_stretch_has_losses)
{
    fake.track_overflows = true;
    fake_run("{" FORECAST "}");
    cr_expect_str_eq(fake_end("state"), "failed");
    expect_reason("faster than they could be read");
    auto_json report = fake_report();
    cr_expect_eq(json_array_size(at(report, "results")), 0);
}

static enum actor_command command;

static void change(void)
{
    fake_command(command);
}

static void change_unseen(void)
{
    fake.lost_types = ~0U;
    change();
    fake.lost_types = 0;
}

ParameterizedTestParameters(forecast, recovers_from_a_lost_change)
{
    static enum actor_command commands[] = {ACTOR_EXEC, ACTOR_REMAP, ACTOR_FORK, ACTOR_DAEMONIZE};
    return cr_make_param_array(enum actor_command, commands, G_N_ELEMENTS(commands));
}

ParameterizedTest(const enum actor_command *each, forecast, recovers_from_a_lost_change)
{
    command = *each;
    fake_at(1200, change_unseen);
    fake_run("{" FORECAST "}");
    cr_expect_eq(fake_warned("lost-events"), 1);
    expect_gain("hot", 30);
}

Test(forecast, ends_at_an_exec_that_takes_the_point_away)
{
    command = ACTOR_EXEC_POINTLESS;
    fake_at(2000, change);
    fake_run("{" FORECAST "}");
    expect_reason("lacks the progress point");
    cr_expect_lt(fake.ms, 2500);
    expect_gain("hot", 30);
}

static void expect_one_recording_of(const char *point)
{
    auto_json points = fake_records("point");
    cr_expect_eq(json_array_size(points), 1);
    expect_text(points, "0.name", point);
    cr_expect_eq(count_of("recording"), 1);
    expect_gain("hot", 30);
}

static void load_marks(void)
{
    fake_command(ACTOR_EXEC_POINTLESS);
    fake.hot_pct = 60;
}

/* In a slice, and between two. */
ParameterizedTestParameters(forecast, starts_anew_when_marks_load)
{
    static int hooks_pct[] = {0, 3};
    return cr_make_param_array(int, hooks_pct, G_N_ELEMENTS(hooks_pct));
}

ParameterizedTest(const int *pct, forecast, starts_anew_when_marks_load)
{
    fake.launched = true;
    fake.next_program = "actor-marked";
    fake.hot_pct = 0;
    fake.recorder_ns_each_ms = *pct * NS_PER_MS / 100;
    fake_at(1300, load_marks);
    fake_run("{'method': 'forecast', 'duration_ns': 8000000000}");
    cr_expect_eq(sliced_ms("replayed", 0, 1300), 0);
    expect_one_recording_of("progress");
}

static struct marks *marks;

static void pass_a_late_mark(void)
{
    marks->mark[0].type = fake.ms > 1000 ? MARK_THROUGHPUT : MARK_UNUSED;
    marks->mark[0].count += fake.ms > 1000;
}

Test(forecast, starts_anew_at_the_first_mark_of_coz)
{
    fake.launched = true;
    fake.job.marks_fd = memfd_create("marks", MFD_CLOEXEC);
    cr_assert_eq(ftruncate(fake.job.marks_fd, sizeof(*marks)), 0);
    marks = mmap(NULL, sizeof(*marks), PROT_WRITE, MAP_SHARED, fake.job.marks_fd, 0);
    g_strlcpy(marks->mark[0].name, "order", sizeof(marks->mark[0].name));
    fake.every_ms = pass_a_late_mark;
    fake_run("{'method': 'forecast'}");
    expect_one_recording_of("order");
}

Test(forecast, keeps_the_whole_life_of_a_command_without_marks)
{
    fake.launched = true;
    fake_at(2000, fake_exit);
    fake_run("{'method': 'auto'}");
    expect_one_recording_of("work");
    auto_json ends = fake_records("recorded");
    cr_expect(json_is_true(at(ends, "0.whole")));
    cr_expect_eq(fake.turns_asked, 0);
}

/* This process is the peer. */
static void wake_a_peer(void)
{
    uint32_t peer = getpid();
    int64_t at_ns = fake_now_ns() - 500 * NS_PER_US;
    if (fake.ms % 10 || !fake.tracer)
        return;
    fake_note((struct event){at_ns, fake_actor.pid, peer, 1, EVENT_WAKE, .detail = 0});
    fake_note((struct event){at_ns + 1000, peer, 0, 0, EVENT_RUN, .detail = true});
    fake_note((struct event){at_ns + 2000, peer, 0, 0, EVENT_SAMPLE, .detail = 0});
    fake_note((struct event){at_ns + 3000, peer, 0, 3, EVENT_STOP, .detail = STOP_ASLEEP});
}

Test(forecast, names_the_program_of_the_users_own_peer)
{
    fake.every_ms = wake_a_peer;
    fake_run("{" FORECAST "}");
    auto_json threads = fake_records("threads");
    expect_text(threads, "0.threads.1.2", "unit-worker");
    cr_expect(json_is_false(at(threads, "0.threads.1.1")));
}

Test(forecast, gives_another_users_peer_no_name_and_no_stack)
{
    fake.foreign_pid = getpid();
    fake.every_ms = wake_a_peer;
    fake_run("{" FORECAST "}");
    auto_json threads = fake_records("threads");
    expect_text(threads, "0.threads.0.2", "actor");
    cr_expect(json_is_false(at(threads, "0.threads.1.1")) && json_is_null(at(threads, "0.threads.1.2")));
    g_autofree char *text = json_dumps(fake.profile, 0);
    cr_expect(!strstr(text, "unit-worker"));
    cr_expect_eq(count_of("path"), 2);
    expect_gain("hot", 30);
}

static void turn_cold(void)
{
    fake.hot_pct = fake.brakes ? 60 : 100;
}

Test(auto, tries_only_what_the_forecast_is_sure_of)
{
    fake.every_ms = turn_cold;
    fake.removal_ms = 50;
    fake_run("{" AUTO ", " LONG "}");
    cr_expect_eq(fake_warned("unchecked-forecast"), 0);
    cr_expect_float_eq(fake_gain("hot", 0), 30, 0.1);
    cr_expect(isnan(fake_gain("cold", 0)));
}

Test(auto, tries_all_that_the_user_named)
{
    fake.every_ms = turn_cold;
    fake_run("{" AUTO ", " LONG ", 'only': ['hot', 'cold']}");
    cr_expect_float_eq(fake_gain("cold", 0), 20, 0.1);
}

Test(auto, keeps_the_forecast_if_brakes_are_refused)
{
    fake.brakes_refused = true;
    fake_run("{" AUTO "}");
    cr_expect_str_eq(fake_end("state"), "finished");
    cr_expect_eq(fake_warned("unchecked-forecast"), 1);
    expect_gain("hot", 30);
}

Test(auto, says_so_if_its_turn_never_comes)
{
    fake.turn_taken = true;
    fake_run("{" AUTO "}");
    cr_expect_eq(fake_warned("waiting-for-turn"), 1);
    cr_expect_lt(fake.hooked_ms, 2800, "it leaves the target alone meanwhile");
    expect_gain("hot", 30);
}

/* While attaching, unwinding, in a slice, between two, waiting for the turn, and in trials. */
static const int moments_ms[] = {10, 25, 45, 100, 1100, 1400, 3000, 3700};
enum mishap {
    MISHAP_STOP,
    MISHAP_EXIT,
    MISHAP_EXEC,
    MISHAPS
};

ParameterizedTestParameters(auto, survives_a_mishap_at_any_time)
{
    static int cases[G_N_ELEMENTS(moments_ms) * MISHAPS];
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        cases[i] = (int)i;
    return cr_make_param_array(int, cases, G_N_ELEMENTS(cases));
}

ParameterizedTest(const int *each, auto, survives_a_mishap_at_any_time)
{
    static void (*const actions[])(void) = {fake_stop, fake_exit, change};
    static const char *const reasons[] = {"it was stopped", "ended", "its time was up"};
    int ms = moments_ms[*each / MISHAPS];
    enum mishap mishap = *each % MISHAPS;
    command = ACTOR_EXEC;
    fake.recorder_ns_each_ms = 15 * NS_PER_US;
    fake.removal_ms = 30;
    fake.job.not_before_ns = fake_now_ns() + 3200 * NS_PER_MS;
    fake_at(ms, actions[mishap]);
    fake_run("{" AUTO "}");
    expect_reason(mishap == MISHAP_EXIT && ms < 20 ? "no running process" : reasons[mishap]);
    if (mishap != MISHAP_EXEC)
        cr_expect_leq(fake.ms, MAX(ms, 20), "case %d took %d ms", *each, (int)fake.ms);
    cr_expect_eq(count_of("recording"), count_of("recorded"));
    if (ms > 1000 || mishap == MISHAP_EXEC)
        expect_gain("hot", 30);
}
