#include "tests/unit/forecast/chaos.h"

#include "model/graph/waits.h"
#include "model/replay/outcome.h"

#include <math.h>

enum {
    HEAD_BYTES = 8,
    EVENT_BYTES = 4,
    THREADS = 8,
    STACKS = 4,
    SOCKETS = 4,
    COUNTERS = 3
};

static struct event event_from(const uint8_t *bytes, unsigned threads, int64_t after_ns)
{
    static const uint8_t details[EVENT_TYPES] = {
        2, STOP_DEAD + 1, 2, ALARM_OUTSIDER + 1, 1, 1, 1, TRAPS, 1, TRAPS, 1, 1, AWAITED_ROOM + 1, 1};
    const unsigned objects[EVENT_TYPES] = {1,       STACKS + 1, threads,    1,          SOCKETS,
                                           SOCKETS, SOCKETS,    COUNTERS,   STACKS + 1, 1,
                                           threads, threads,    STACKS + 1, 1};
    uint8_t type = bytes[0] % EVENT_TYPES;
    return (struct event){.time_ns = after_ns + (bytes[1] < 254 ? bytes[1] % 32 * (1L << bytes[1] / 32 * 2)
                                                                : 1L << (bytes[1] % 2 ? 40 : 28)),
                          .thread = 1 + bytes[2] % threads,
                          .object = bytes[3] % objects[type] +
                                    (type == EVENT_WAKE || type == EVENT_LAUNCH || type == EVENT_AWAIT),
                          .place = bytes[2] / 64,
                          .type = type,
                          .detail = bytes[0] / EVENT_TYPES % details[type]};
}

struct recording *chaos_recording(const uint8_t *bytes, size_t size)
{
    struct recording *recording = recording_new();
    if (size < HEAD_BYTES)
        return recording;
    const uint8_t *head = bytes, *end = bytes + size;
    unsigned threads = 1 + head[0] % THREADS;
    recording->cpus = head[1] % 4;
    recording->whole = head[1] & 4;
    for (unsigned i = 0; i < threads; i++)
        g_array_append_val(recording->threads, ((struct recorded_thread){i % 2, head[2] >> i & 1}));
    for (uint32_t i = 1; i <= STACKS; i++) {
        g_array_append_val(recording->stacks, i);
        g_array_append_val(recording->calls, (uint8_t){(head[3] + i) % WAIT_CALLS});
    }
    const struct recorded_point points[] = {
        {.uncounted = head[4] & 4}, {.latency = true, .counter = 1}, {.counter = 2}};
    g_array_append_vals(recording->points, points, head[4] % 4);
    int64_t now_ns = 0;
    for (bytes += HEAD_BYTES; end - bytes >= EVENT_BYTES; bytes += EVENT_BYTES) {
        struct slice slice = {.use = bytes[0] % 8 < 3 ? bytes[0] % 8 : SLICE_REPLAYED,
                              .probed = bytes[1] % 4,
                              .start_ns = now_ns,
                              .costs = {head[5], head[6] * 100.0, {0, head[7], head[7] * 50.0}},
                              .throttled_ns = bytes[2] % 2 ? ldexp(1, bytes[2] / 5) : 0,
                              .events = g_array_new(false, false, sizeof(struct event))};
        for (unsigned left = bytes[3] * bytes[3] / 32; left && end - bytes >= 2L * EVENT_BYTES; left--) {
            struct event event = event_from(bytes += EVENT_BYTES, threads, now_ns);
            now_ns = event.time_ns;
            g_array_append_val(slice.events, event);
        }
        slice.end_ns = now_ns;
        g_array_append_val(recording->slices, slice);
    }
    return recording;
}

/* Gives every step a cell of its own, and sees whether a replay writes to each. */
static bool plays_every_step(const struct scene *scene, const float *saved, const float *waits)
{
    struct script script = scene->script;
    g_autofree struct step *steps = script.steps =
        g_memdup2(script.steps, script.step_count * sizeof(*steps));
    g_autofree double *cells = g_new(double, script.step_count);
    for (uint32_t i = 0; i < script.step_count; i++) {
        steps[i].cell = i;
        cells[i] = NAN;
    }
    g_autofree struct replay_entry *entries =
        g_new(struct replay_entry, 2 * (size_t)script.strand_count + script.task_count + 1);
    g_autofree struct replay_strand *strands = g_new(struct replay_strand, script.strand_count);
    g_autofree uint32_t *numbers =
        g_new(uint32_t, (size_t)script.team_count + script.task_count + script.step_count + 1);
    g_autofree struct step_change *changes = waits_shorten(scene, waits);
    replay(&script, &(struct replay_changes){saved, changes, &scene->capacity, false},
           &(struct replay_room){entries, strands, numbers, cells});
    for (uint32_t i = 0; i < script.step_count; i++)
        if (!isfinite(cells[i]) || cells[i] < 0)
            return false;
    return true;
}

static bool plays_every_scene(const struct forecast *forecast)
{
    const struct stage *stage = forecast_stage(forecast);
    g_autoptr(GArray) array = g_array_new(false, false, sizeof(float));
    float *saved = (float *)(void *)g_array_set_size(array, stage->cast.shares.sorts->len)->data;
    for (unsigned round = 0; round < 3; round++) {
        for (guint i = 0; i < stage->cast.shares.sorts->len; i++)
            saved[i] = (float)(i * round % 3) / 2;
        const float waits[STACKS + 1] = {0, (float)round / 2, 0, (float)round / 4};
        for (guint i = 0; i < stage->scenes->len; i++)
            if (!plays_every_step(&g_array_index(stage->scenes, struct scene, i), saved, waits))
                return false;
    }
    return true;
}

/* NAN stands for unknown, so it must come alone or in the whole interval. */
static bool is_sound(struct estimate estimate)
{
    if (isnan(estimate.gain) || isnan(estimate.low) || isnan(estimate.high))
        return isnan(estimate.low) && isnan(estimate.high) && !isinf(estimate.gain);
    return isfinite(estimate.low) && estimate.low <= estimate.gain && estimate.gain <= estimate.high &&
           estimate.high <= 100;
}

static const char *fault_in(const struct forecast *forecast, const struct recording *recording)
{
    const struct forecast_facts *facts = forecast_facts(forecast);
    if (isinf(facts->fidelity) || !isfinite(facts->misplaced + facts->busy_cpus + facts->throttled))
        return "a fact is no number";
    if (!plays_every_scene(forecast))
        return "a step was not played";
    size_t count = recording->stacks->len > 2 ? 2 : 0;
    const struct faster_stack same[] = {{1, 0}, {2, 0}}, faster[] = {{1, 1}, {2, 0.5F}};
    const struct question questions[] = {{same, count, same, count, recording->cpus, false},
                                         {faster, count, NULL, 0, 0, false},
                                         {faster, count, faster, count, 1, true},
                                         {NULL, 0, NULL, 0, 64, false}};
    struct answer unchanged[RECORDING_MAX_COUNTERS], answers[RECORDING_MAX_COUNTERS];
    if (forecast_ask(forecast, questions, unchanged).gain != 0)
        return "0% saved CPU time";
    for (size_t i = 0; i < G_N_ELEMENTS(questions); i++) {
        if (!is_sound(forecast_ask(forecast, &questions[i], answers)))
            return "the CPU time saved is unsound";
        for (guint j = 0; j < recording->points->len; j++) {
            if (fabs(unchanged[j].gain.gain) > 0 || fabs(unchanged[j].p99.gain) > 0)
                return "0% changed something";
            if (!is_sound(answers[j].gain) || !is_sound(answers[j].p99))
                return "an estimate is unsound";
            if (isnan(answers[j].gain.gain) != isnan(unchanged[j].gain.gain))
                return "a change made a gain unknown";
        }
    }
    return NULL;
}

const char *chaos_fault(const struct recording *recording)
{
    struct forecast *forecast = forecast_new(recording);
    const char *fault = fault_in(forecast, recording);
    forecast_free(forecast);
    return fault;
}
