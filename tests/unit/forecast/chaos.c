#include "tests/unit/forecast/chaos.h"

#include "model/replay/answering.h"
#include "model/replay/replay.h"
#include "model/service/traffic.h"

#include <math.h>

enum {
    HEAD_BYTES = 8,
    EVENT_BYTES = 4,
    THREADS = 8,
    STACKS = 4,
    SOCKETS = 4,
    LABELS = 3,
    COUNTERS = 3
};

static struct event event_from(const uint8_t *bytes, unsigned threads, int64_t after_ns)
{
    static const uint8_t details[EVENT_TYPES] = {2,
                                                 STOP_FROZEN + 1,
                                                 2,
                                                 ALARM_MESSAGE + 1,
                                                 1,
                                                 1,
                                                 RECEIPT_END + 1,
                                                 TRAPS,
                                                 1,
                                                 TRAPS,
                                                 1,
                                                 1,
                                                 AWAITED_ROOM + 1,
                                                 1,
                                                 1,
                                                 MESSAGE_CONTROL + 1,
                                                 1};
    const unsigned objects[EVENT_TYPES] = {1,          STACKS + 1, threads,    SOCKETS, SOCKETS,   SOCKETS,
                                           SOCKETS,    COUNTERS,   STACKS + 1, 1,       threads,   threads,
                                           STACKS + 1, 1,          SOCKETS,    LABELS,  STACKS + 1};
    uint8_t type = bytes[0] % EVENT_TYPES;
    bool has_bytes = type == EVENT_SENT || type == EVENT_RECEIVE || type == EVENT_MESSAGE;
    return (struct event){.time_ns = after_ns + (bytes[1] < 254 ? bytes[1] % 32 * (1L << bytes[1] / 32 * 2)
                                                                : 1L << (bytes[1] % 2 ? 40 : 28)),
                          .thread = 1 + bytes[2] % threads,
                          .object = bytes[3] % objects[type] +
                                    (type == EVENT_WAKE || type == EVENT_LAUNCH || type == EVENT_AWAIT) +
                                    (type == EVENT_PROGRESS) * RECORDING_MAX_COUNTERS * (bytes[3] / 64),
                          .place = bytes[2] / 64,
                          .type = type,
                          .detail = bytes[0] / EVENT_TYPES % details[type],
                          .offset = has_bytes * (bytes[3] / 64),
                          .length = has_bytes * (bytes[3] / 16 % 4)};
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
        g_array_append_val(recording->threads, ((struct recorded_thread){i % 2, head[2] >> i & 1,
                                                                         head[0] / THREADS >> i & 1, 0}));
    for (uint32_t i = 1; i <= STACKS; i++) {
        g_array_append_val(recording->stacks, i);
        g_array_append_val(recording->calls, (uint8_t){(head[3] + i) % WAIT_CALLS});
    }
    for (uint32_t i = 1; head[1] & 8 && i < SOCKETS; i++)
        g_array_append_val(recording->sockets, ((struct recorded_socket){true, head[1] & 16, i != 2, i}));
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

/* Gives every step a cell of its own, and sees whether a replay writes to each. Steps that all take a
 * while tell a cell that was written from one that was not. */
static bool plays_every_step(const struct script *script, struct script_slice slice,
                             const struct change *change)
{
    g_autofree struct step *steps = slice.steps.rows =
        g_memdup2(slice.steps.rows, slice.steps.count * sizeof(*steps));
    slice.cell_count = slice.steps.count;
    for (uint32_t i = 0; i < slice.steps.count; i++) {
        steps[i].cell = i;
        steps[i].recorder_ns += 1e12F;
    }
    auto_free double *cells = replay(script, &slice, change);
    for (uint32_t i = 0; i < slice.steps.count; i++)
        if (!isfinite(cells[i]) || cells[i] <= 0)
            return false;
    return true;
}

static bool plays_every_slice(const struct script *script)
{
    auto_free float *saved = zeroed(float, script->sorts.count);
    for (unsigned round = 0; round < 3; round++) {
        for (guint i = 0; i < script->sorts.count; i++)
            saved[i] = (float)(i * round % 3) / 2;
        const float waits[STACKS + 1] = {0, (float)round / 2, 0, (float)round / 4};
        struct change change = {
            .code = saved, .waits = waits, .as_recorded = true, .reading = round % READINGS};
        table_foreach(slice, &script->slices)
            if (!plays_every_step(script, *slice, &change))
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
    const struct script_facts *facts = &forecast_script(forecast)->facts;
    if (isinf(forecast_facts(forecast)->fidelity) ||
        !isfinite(facts->misplaced + facts->busy_cpus + facts->throttled))
        return "a fact is no number";
    if (!plays_every_slice(forecast_script(forecast)))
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

static const char *fault_in_answers(const struct traffic *traffic)
{
    struct answering *answering = answering_new(traffic);
    const float none[2 * STACKS] = {0}, some[2 * STACKS] = {1, 0.5F, 0.1F};
    struct answer answers[LABELS];
    struct traffic_answer answer =
        answering_ask(answering, &(struct traffic_question){.running = none, .waiting = none}, answers);
    const char *fault =
        answer.capacity.gain != 0 || fabs(answers[0].gain.gain) > 0 ? "0% changed a service" : NULL;
    for (int load = 0; load < 3; load++) {
        answer =
            answering_ask(answering, &(struct traffic_question){some, some, .load = load * 0.75}, answers);
        if (!is_sound(answer.capacity) || !is_sound(answers[0].gain) || !is_sound(answers[0].p99) ||
            !(answer.headroom.low <= answer.headroom.load && answer.headroom.load <= answer.headroom.high))
            fault = "an estimate of a service is unsound";
    }
    answering_free(answering);
    return fault;
}

/* Twice the same site, so that calls find visits in both. */
static const char *fault_in_service(const struct graph *graph)
{
    const uint32_t labels[LABELS] = {0, 1, 2};
    struct site sites[] = {{graph, labels, 0, .quota = INFINITY}, {graph, labels, STACKS, .quota = 1}};
    auto_free uint32_t *endpoints = zeroed(uint32_t, graph->visits.asks.count);
    for (uint32_t i = 0; i < graph->visits.asks.count; i++)
        endpoints[i] = graph->visits.asks.rows[i].label;
    sites_join(sites, 2);
    struct written_traffic written;
    traffic_write(sites, 2, 0, (uint32_t *[]){endpoints, endpoints}, LABELS, graph->recording->whole,
                  &written);
    const char *fault = written.traffic.arrivals.count ? fault_in_answers(&written.traffic) : NULL;
    written_traffic_clear(&written);
    site_clear(&sites[0]);
    site_clear(&sites[1]);
    return fault;
}

const char *chaos_fault(const struct recording *recording)
{
    struct graph *graph = graph_new(recording);
    struct forecast *forecast = forecast_new(&graph->script);
    const char *fault = fault_in(forecast, recording) ?: fault_in_service(graph);
    forecast_free(forecast);
    graph_free(graph);
    return fault;
}
