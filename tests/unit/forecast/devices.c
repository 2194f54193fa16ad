/* Recordings of a host thread and a GPU, whose gains follow from their times. */
#include "model/graph/graph.h"
#include "model/replay/forecast.h"

#include <criterion/criterion.h>

#define MS 1000000L
#define ROUNDS 100

enum {
    HOST = 1,
    GPU,
    WORKER
};
enum {
    HOST_CODE = 1,
    KERNEL,
    OTHER_KERNEL,
    RUNTIME_CODE
};
enum waiting {
    SLEEPS,
    SPINS,
    WOKEN_BY_WORKER
};

struct take {
    GArray *events;
    int64_t now_ns;
    enum waiting waiting;
};

static void note(struct take *take, uint32_t thread, enum event_type type, uint32_t object, uint8_t detail)
{
    g_array_append_val(take->events,
                       ((struct event){take->now_ns, thread, object, type + 1, type, .detail = detail}));
}

static void runs(struct take *take, uint32_t thread, uint32_t stack, int ms)
{
    for (int i = 0; i < 2 * ms; i++) {
        take->now_ns += MS / 2;
        note(take, thread, EVENT_SAMPLE, stack, 0);
    }
}

static void launch(struct take *take)
{
    note(take, HOST, EVENT_LAUNCH, GPU, 0);
}

static void await(struct take *take, int ms, uint32_t kernel, enum sync_end awaited)
{
    note(take, HOST, EVENT_AWAIT, GPU, 0);
    if (take->waiting == SPINS || !ms) {
        runs(take, HOST, RUNTIME_CODE, ms);
    } else if (take->waiting == SLEEPS) {
        note(take, HOST, EVENT_STOP, 0, STOP_ASLEEP);
        take->now_ns += ms * MS;
        note(take, HOST, EVENT_ALARM, 0, ALARM_DEVICE);
        note(take, HOST, EVENT_RUN, 0, 1);
    } else {
        note(take, HOST, EVENT_WAKE, WORKER, 0);
        note(take, HOST, EVENT_STOP, 0, STOP_ASLEEP);
        note(take, WORKER, EVENT_RUN, 0, 1);
        runs(take, WORKER, RUNTIME_CODE, ms);
        note(take, WORKER, EVENT_SERVES, 0, 0);
        note(take, WORKER, EVENT_WAKE, HOST, 0);
        note(take, WORKER, EVENT_STOP, 0, STOP_ASLEEP);
        note(take, HOST, EVENT_RUN, 0, 1);
    }
    note(take, HOST, EVENT_AWAITED, kernel, awaited);
}

static double gain_of(void (*round)(struct take *), enum waiting waiting, uint32_t stack, float saved)
{
    struct recording *recording = recording_new();
    recording->cpus = 2;
    for (uint32_t i = HOST; i <= WORKER; i++)
        g_array_append_val(recording->threads,
                           ((struct recorded_thread){i, .role = i == GPU ? THREAD_PEER : THREAD_CANDIDATE}));
    g_array_set_size(recording->calls, RUNTIME_CODE + 1);
    for (uint32_t i = HOST_CODE; i <= RUNTIME_CODE; i++) {
        g_array_append_val(recording->stacks, i);
        g_array_index(recording->calls, uint8_t, i) = i == KERNEL || i == OTHER_KERNEL ? WAIT_KERNEL : 0;
    }
    g_array_append_val(recording->points, ((struct recorded_point){0}));
    struct take take = {g_array_new(false, false, sizeof(struct event)), 0, waiting};
    for (int i = 0; i < ROUNDS; i++) {
        round(&take);
        note(&take, HOST, EVENT_PROGRESS, 0, TRAP_NONE);
    }
    g_array_append_val(recording->slices,
                       ((struct slice){.probed = true, .end_ns = take.now_ns, .events = take.events}));
    struct graph *graph = graph_new(recording);
    struct forecast *forecast = forecast_new(&graph->script);
    struct answer answer;
    forecast_ask(forecast, &(struct question){.code = &(struct faster_stack){stack, saved}, .code_count = 1},
                 &answer);
    cr_expect_float_eq(forecast_facts(forecast)->fidelity, 1, 0.001);
    forecast_free(forecast);
    graph_free(graph);
    recording_free(recording);
    return answer.gain.gain;
}

#define EXPECT_GAIN(round, stack, saved, gain)                                                               \
    for (enum waiting waiting = SLEEPS; waiting <= WOKEN_BY_WORKER; waiting++) {                             \
        double found = gain_of(round, waiting, stack, saved);                                                \
        cr_expect_float_eq(found, gain, 0.5, "%s, waiting in way %d: %.1f", #round, waiting, found);         \
    }

static void in_turn(struct take *take)
{
    runs(take, HOST, HOST_CODE, 2);
    launch(take);
    await(take, 5, KERNEL, AWAITED_WORK);
    launch(take);
    await(take, 3, OTHER_KERNEL, AWAITED_WORK);
}

Test(devices, each_kernel_gets_its_gain_however_the_host_waits)
{
    EXPECT_GAIN(in_turn, KERNEL, 0.5F, 25)
    EXPECT_GAIN(in_turn, OTHER_KERNEL, 0.5F, 15)
    EXPECT_GAIN(in_turn, HOST_CODE, 0.5F, 10)
    EXPECT_GAIN(in_turn, RUNTIME_CODE, 0.5F, 0)
}

static void side_by_side(struct take *take)
{
    launch(take);
    runs(take, HOST, HOST_CODE, 7);
    await(take, 3, KERNEL, AWAITED_WORK);
}

Test(devices, a_kernel_gains_until_the_host_takes_over)
{
    EXPECT_GAIN(side_by_side, KERNEL, 0.2F, 20)
    EXPECT_GAIN(side_by_side, KERNEL, 0.5F, 30)
    EXPECT_GAIN(side_by_side, HOST_CODE, 0.5F, 0)
}

static void hidden(struct take *take)
{
    launch(take);
    runs(take, HOST, HOST_CODE, 4);
    await(take, 0, KERNEL, AWAITED_NOTHING);
}

Test(devices, a_hidden_kernel_gains_nothing)
{
    EXPECT_GAIN(hidden, KERNEL, 0.5F, 0)
}

/* Four kernels of 2 ms, launched 1 ms apart. */
static void batch(struct take *take)
{
    for (int i = 0; i < 4; i++) {
        runs(take, HOST, HOST_CODE, 1);
        launch(take);
    }
    await(take, 5, KERNEL, AWAITED_WORK);
}

Test(devices, no_kernel_starts_before_its_launch)
{
    EXPECT_GAIN(batch, KERNEL, 0.5F, 100 * 4.0 / 9)
    EXPECT_GAIN(batch, KERNEL, 0.9F, 100 * 4.8 / 9)
}

static void full_queue(struct take *take)
{
    runs(take, HOST, HOST_CODE, 3);
    launch(take);
    await(take, 1, KERNEL, AWAITED_ROOM);
}

Test(devices, a_full_queue_keeps_the_gpu_busy)
{
    EXPECT_GAIN(full_queue, KERNEL, 0.2F, 20)
    EXPECT_GAIN(full_queue, KERNEL, 0.5F, 25)
    EXPECT_GAIN(full_queue, HOST_CODE, 0.5F, 0)
}

/* The host sleeps in its call, and runs on in the runtime before the call returns. */
static void sleeps_then_runs(struct take *take, int asleep_ms, int running_ms)
{
    runs(take, HOST, HOST_CODE, 2);
    launch(take);
    note(take, HOST, EVENT_AWAIT, GPU, 0);
    note(take, HOST, EVENT_STOP, 0, STOP_ASLEEP);
    take->now_ns += asleep_ms * MS;
    note(take, HOST, EVENT_ALARM, 0, ALARM_DEVICE);
    note(take, HOST, EVENT_RUN, 0, 1);
    runs(take, HOST, RUNTIME_CODE, running_ms);
    note(take, HOST, EVENT_AWAITED, KERNEL, AWAITED_WORK);
}

static void woken_late(struct take *take)
{
    sleeps_then_runs(take, 7, 1);
}

static void woken_early(struct take *take)
{
    sleeps_then_runs(take, 1, 7);
}

Test(devices, a_kernel_ends_at_a_late_wake_up_and_outlasts_an_early_one)
{
    cr_expect_float_eq(gain_of(woken_late, SLEEPS, KERNEL, 0.5F), 35, 0.5);
    cr_expect_float_eq(gain_of(woken_early, SLEEPS, KERNEL, 0.5F), 40, 0.5);
}
