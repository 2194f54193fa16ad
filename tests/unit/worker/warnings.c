/* Each warning of an experiment is raised by its cause, and not by the nearest thing that is harmless. */
#include "causald/gpu.h"
#include "model/trials/calls.h"
#include "tests/unit/worker/fake.h"

#include <criterion/parameterized.h>
#include <signal.h>

#define FORECAST "'method': 'forecast', 'progress': ['tick']"
#define GPU_KERNEL 7

/* Whether this run should raise it. */
static bool raised;

/* Each cause sets the fake up, and returns the options or NULL for the usual. */
#define CAUSE(name, options, ...)                                                                            \
    static const char *name(void)                                                                            \
    {                                                                                                        \
        __VA_ARGS__;                                                                                         \
        return options;                                                                                      \
    }
/* The same, for what happens in each millisecond. */
#define RECURRING(name, options, ...)                                                                        \
    static void name##_ms(void)                                                                              \
    {                                                                                                        \
        __VA_ARGS__;                                                                                         \
    }                                                                                                        \
    CAUSE(name, options, fake.every_ms = name##_ms)

static bool in_one_trial(void)
{
    return fake.held_ms / 5 == 100;
}

/* The routine voids are told only when they are many. */
static bool often(void)
{
    static uint64_t last_word, trials;
    uint64_t word = fake.tracer ? fake.tracer->control->trial : 0;
    trials += word != last_word;
    last_word = word;
    return trials % (raised ? 3 : 20) == 2;
}

/* The next question is then about code that has not run before. */
static void end_the_reader(void)
{
    g_autofree char *path = g_strdup_printf("/proc/self/task/%d/children", gettid()), *text = NULL;
    cr_assert(g_file_get_contents(path, &text, NULL, NULL));
    pid_t child;
    for (char *rest = text; raised && (child = (pid_t)strtol(rest, &rest, 10));)
        if (child != fake_actor.pid)
            kill(child, SIGKILL);
    fake.hot_pct = 60;
}

static void hit_call(const char *name, uint32_t hits)
{
    for (size_t row = 0; row < call_count; row++)
        if (g_str_equal(calls[row].name, name))
            fake.call_hits_each_ms[row] = hits;
}

static void live_briefly(int64_t until_ms, bool some_make_progress)
{
    pid_t middle = fake_actor.pid;
    fake.each_ms.progress_exits = some_make_progress;
    if (fake.ms % 50 || fake.ms < 500 || fake.ms > until_ms)
        return;
    fake_kernel_event(RECORD_FORK, INT32_MAX, middle);
    fake_kernel_event(RECORD_EXIT, INT32_MAX, 0);
}

static void throttle(void)
{
    g_autofree char *stat = g_strdup_printf("nr_throttled %d\n", 1 + (raised && fake.held_ms >= 500));
    fake_file("/proc/*/cgroup", "0::/quota\n");
    fake_file("*/cpu.stat", stat);
}

static void refuse_a_child(void)
{
    fake.refused_programs = raised << PROGRAM_PROGRESS;
    fake_command(ACTOR_FORK);
}

static void change_amid_losses(void)
{
    fake.lost_types = raised ? 1U << RECORD_REMAP : 1U << RECORD_SAMPLE;
    fake_command(ACTOR_REMAP);
}

static void trace(void)
{
    fake.outages = (struct outages){raised, false, {"traced by gdb"}};
}

static void emit_gpu(enum gpu_role role, int64_t wait_ns, struct gpu_work work)
{
    struct gpu_name_record name = {{RECORD_GPU_NAME, fake_actor.pid, fake_actor.pid, 0}, GPU_KERNEL, {'k'}};
    int64_t now = fake_now_ns();
    work.first.at_ns = work.last.at_ns = now - NS_PER_MS;
    work.kernel = GPU_KERNEL;
    work.launches = 1 + work.mixed;
    struct gpu_record record = {.head = {RECORD_GPU_CALL, fake_actor.pid, fake_actor.pid, 0},
                                .role = role,
                                .site_unknown = !wait_ns,
                                .time_ns = now,
                                .entry_ns = now - wait_ns,
                                .site = raised ? 1 : fake_actor.bias + fake_actor.hot,
                                .work = work};
    if (fake.ms == 100)
        fake_emit(&name, sizeof(name));
    fake_emit(&record, sizeof(record));
}

/* A launch and its sync, every tenth of a second. With no wait, the sync's return is not probed yet. */
static void use_gpu(bool syncs, int64_t wait_ns, struct gpu_work work)
{
    if (fake.ms % 100 || !fake.ms)
        return;
    emit_gpu(GPU_LAUNCH, 1, (struct gpu_work){0});
    if (syncs)
        emit_gpu(GPU_SYNC, wait_ns, work);
}

static void flood_gpu(void)
{
    for (int i = 0; i < (raised ? 66000 : 1000); i++)
        emit_gpu(GPU_LAUNCH, 1, (struct gpu_work){0});
}

/* clang-format off */
CAUSE(outside_wait, NULL, fake.each_ms.outside_wait_ns = raised ? 120000 : 80000)
CAUSE(short_rounds, NULL, fake.each_ms.segments = raised ? 8 : 5)
CAUSE(convoys, NULL, fake.each_ms.progress_thread_ns = NS_PER_MS, fake.each_ms.convoy_ns = raised ? 30000 : 10000)
CAUSE(misplaced, NULL, fake.each_ms.misplaced_ns = raised ? 60000 : 40000)
CAUSE(hot_point, NULL, fake.probe_cost_ns = raised ? 120000 : 80000)
CAUSE(hot_hooks, NULL, fake.each_ms.hooks_ns = raised ? 60000 : 40000)
CAUSE(rare_point, "{" TRY_HOT ", 'duration_ns': 20000000000}", fake.tick_ms = raised ? 300 : 100)
CAUSE(unpaired, "{'latency_begin': ['tick'], 'latency_end': ['tock'], 'only': ['hot']}", fake.tock_ms = 2, fake.pairs = !raised)
CAUSE(refused_point, NULL, fake_at(2000, refuse_a_child))
CAUSE(refused_calls, NULL, fake.refused_programs = raised << PROGRAM_CALL)
CAUSE(hot_calls, NULL, hit_call("pthread_mutex_lock", raised ? 100 : 2))
CAUSE(hot_spin_locks, NULL, hit_call(raised ? "pthread_spin_lock" : "pthread_mutex_lock", 1000))
CAUSE(no_symbols, "{'progress': ['tick']}", fake.program = raised ? "actor-stripped" : "actor")
CAUSE(dead_reader, NULL, fake.hot_pct = 100, fake_at(2000, end_the_reader))
CAUSE(ending, NULL, fake_at(2000, raised ? fake_exit : fake_stop))
CAUSE(missed_change, NULL, fake_at(1000, change_amid_losses))
CAUSE(debugger, NULL, fake_at(1000, trace))
CAUSE(no_sockets, "{" FORECAST "}", fake.no_socket_events = raised)
CAUSE(unchecked, raised ? "{'method': 'auto', 'progress': ['tick']}" : "{" FORECAST "}", fake.brakes_refused = true)
CAUSE(long_recording, raised ? "{" FORECAST ", 'duration_ns': 601000000000}" : "{" FORECAST ", 'duration_ns': 599000000000}",
      fake.tick_ms = 200, fake.sample_cost_ns = NS_PER_MS)
CAUSE(late_code, "{'progress': ['absent']}", fake.launched = true, fake_at(raised ? 3500 : 2500, fake_stop))
CAUSE(refused_runtime, NULL, fake.refused_programs = raised << PROGRAM_GPU)
CAUSE(gpu_flood, NULL, fake_at(1000, flood_gpu))
RECURRING(idle, NULL, fake.idle = fake.ms % (raised ? 4 : 1), fake.each_ms.outside_wait_ns = 3 * NS_PER_MS)
RECURRING(new_threads, NULL, fake.each_ms.new_threads = fake.ms % (raised ? 30 : 80) == 0)
RECURRING(brief, NULL, live_briefly(raised ? 2000 : 800, true))
RECURRING(brief_helpers, NULL, live_briefly(2000, raised))
RECURRING(brief_between_slices, "{" FORECAST "}", fake.probe_cost_ns = raised ? 1000 : 120000, live_briefly(2000, true))
RECURRING(overflow, NULL, fake.lost_types = (raised && in_one_trial()) << RECORD_SAMPLE)
RECURRING(track_overflow, "{" FORECAST "}", fake.track_overflows = raised && fake.ms / 10 == 100)
RECURRING(turn, NULL, fake.turn_taken = fake.ms < (raised ? 1200 : 800))
RECURRING(late_progress, NULL, fake.idle = fake.ms < (raised ? 3300 : 2700))
RECURRING(cap, NULL, fake.each_ms.refused_cap = raised && in_one_trial())
RECURRING(outsiders, NULL, fake.each_ms.refused_outsider = raised && in_one_trial())
RECURRING(refused_brake, NULL, fake.each_ms.refused_other = raised && in_one_trial())
RECURRING(many_threads, NULL, fake.each_ms.lost_threads = raised && in_one_trial())
RECURRING(quota, NULL, throttle())
RECURRING(theft, NULL, fake.each_ms.stolen_ns = often() ? NS_PER_MS : 0)
RECURRING(pause_once, NULL, fake.idle = fake.ms >= 2000 && fake.ms < 3000, fake.frozen = raised && fake.idle)
RECURRING(streams, NULL, use_gpu(true, NS_PER_MS, (struct gpu_work){.concurrent = raised}))
RECURRING(graphs, NULL, use_gpu(true, NS_PER_MS, (struct gpu_work){.graph = raised}))
RECURRING(hidden, NULL, use_gpu(true, raised ? 1000 : NS_PER_MS, (struct gpu_work){0}))
RECURRING(shared_sync, "{'progress': ['tick']}", use_gpu(true, NS_PER_MS, (struct gpu_work){.mixed = raised}))
RECURRING(no_syncs, NULL, use_gpu(!raised, NS_PER_MS, (struct gpu_work){0}))
RECURRING(generated_sync, NULL, use_gpu(true, 0, (struct gpu_work){0}))
/* clang-format on */

static const struct {
    const char *code;
    const char *(*cause)(void);
} rows[] = {
    {"idle-target", idle},
    {"outside-bottleneck", outside_wait},
    {"short-rounds", short_rounds},
    {"held-sleepers", convoys},
    {"threads-misplaced", misplaced},
    {"threads-misplaced", new_threads},
    {"hot-progress-point", hot_point},
    {"hot-hooks", hot_hooks},
    {"few-progress-events", rare_point},
    {"latency-unpaired", unpaired},
    {"brief-processes", brief},
    {"brief-processes", brief_helpers},
    {"brief-processes", brief_between_slices},
    {"probe-refused", refused_point},
    {"calls-unprobed", refused_calls},
    {"calls-too-hot", hot_calls},
    {"spinning-unprobed", hot_spin_locks},
    {"lost-records", overflow},
    {"no-debug-info", no_symbols},
    {"symbols-failed", dead_reader},
    {"target-ended", ending},
    {"waiting-for-turn", turn},
    {"waiting-for-code", late_code},
    {"no-progress-yet", late_progress},
    {"stall-cap", cap},
    {"outsiders-waiting", outsiders},
    {"brake-refused", refused_brake},
    {"too-many-threads", many_threads},
    {"throttled", quota},
    {"cpu-stolen", theft},
    {"paused", pause_once},
    {"debugger", debugger},
    {"change-missed", missed_change},
    {"lost-events", track_overflow},
    {"no-socket-events", no_sockets},
    {"unchecked-forecast", unchecked},
    {"recording-limit", long_recording},
    {"gpu-concurrent-streams", streams},
    {"gpu-graphs", graphs},
    {"gpu-hidden", hidden},
    {"gpu-kernel-not-alone", shared_sync},
    {"gpu-no-syncs", no_syncs},
    {"gpu-sync-unprobed", generated_sync},
    {"gpu-runtime-refused", refused_runtime},
    {"gpu-events-dropped", gpu_flood},
};

ParameterizedTestParameters(warning, follows_its_cause)
{
    static int cases[2 * G_N_ELEMENTS(rows)];
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        cases[i] = (int)i;
    return cr_make_param_array(int, cases, G_N_ELEMENTS(cases));
}

ParameterizedTest(const int *each, warning, follows_its_cause)
{
    const char *code = rows[*each / 2].code;
    raised = *each % 2;
    const char *options = rows[*each / 2].cause();
    if (fake.every_ms)
        fake.every_ms();
    /* The worker takes GPU calls only from a process with a runtime. */
    if (g_str_has_prefix(code, "gpu-"))
        fake.program = "libamdhip64-actor";
    fake_run(options ?: "{" TRY_HOT "}");
    cr_expect_eq(fake_warned(code), raised, "%s: told %u times, not %d; it ended as: %s", code,
                 fake_warned(code), raised, fake_end("reason"));
    cr_expect_eq(fake.result, 0, "%s: %s", code, fake.error.text);
}

Test(kernel, is_declared_to_overlap_the_probes)
{
    fake.program = "libamdhip64-actor";
    fake.every_ms = graphs_ms;
    fake_run("{'progress': ['tick'], 'only': ['hot', 'gpu:k']}");
    auto_json locations = fake_records("location");
    cr_expect_null(json_object_get(at(locations, "0"), "overlaps_probes"));
    cr_expect(json_is_true(at(locations, "1.overlaps_probes")));
}

static void heat_calls(void)
{
    hit_call("pthread_mutex_lock", raised && fake.held_ms >= 500 ? 10000 : 1);
}

/* One such trial is too few to warn of. */
Test(warning, dropping_call_probes_voids_the_trial)
{
    raised = true;
    fake.every_ms = heat_calls;
    fake_run("{" TRY_HOT "}");
    cr_expect_eq(fake_trials("probes-changed"), 1);
}

Test(warning, keeping_call_probes_voids_none)
{
    fake.every_ms = heat_calls;
    fake_run("{" TRY_HOT "}");
    cr_expect_eq(fake_trials("probes-changed"), 0);
}
