/* An excerpt in the Trace Event Format. One process holds the limiting path, and another what the threads
 * did. */
#include "analysis/excerpt.h"
#include "render/render.h"
#include "render/why.h"

#include <math.h>

struct tracer {
    const struct limiting *limiting;
    const struct presence *presence;
    struct excerpt excerpt;
    json_t *events;
    int hops;
};

static uint32_t thread_of(const struct tracer *tracer, uint32_t lane)
{
    return tracer->excerpt.timeline->slice->lanes.rows[lane].thread;
}

static json_t *add_event(struct tracer *tracer, const char *phase, const char *name, int pid, uint32_t thread)
{
    json_t *event =
        json_pack("{ss ss si sI}", "ph", phase, "name", name, "pid", pid, "tid", (json_int_t)thread);
    json_array_append_new(tracer->events, event);
    return event;
}

static json_t *microseconds(int64_t ns)
{
    return json_real((double)ns / NS_PER_US);
}

/* NULL if nothing of it is in the excerpt. */
static json_t *add_slice(struct tracer *tracer, const char *name, const char *category, int pid,
                         uint32_t thread, int64_t start_ns, int64_t end_ns)
{
    start_ns = MAX(start_ns, tracer->excerpt.start_ns);
    end_ns = MIN(end_ns, tracer->excerpt.end_ns);
    if (end_ns <= start_ns)
        return NULL;
    json_t *event = add_event(tracer, "X", name, pid, thread);
    json_object_update_new(event, json_pack("{ss so so}", "cat", category, "ts",
                                            microseconds(start_ns - tracer->excerpt.start_ns), "dur",
                                            microseconds(end_ns - start_ns)));
    return event;
}

static void add_name(struct tracer *tracer, const char *of, int pid, uint32_t thread, const char *name)
{
    json_object_set_new(add_event(tracer, "M", of, pid, thread), "args", json_pack("{ss}", "name", name));
}

static bool is_kernel(const struct tracer *tracer, const struct span *span)
{
    return span->state == SPAN_ASLEEP &&
           wait_call_at(tracer->limiting->graph->recording, span->what) == WAIT_KERNEL;
}

static const char *span_name(const struct tracer *tracer, const struct span *span)
{
    if (span->state == SPAN_READY)
        return "waits for a CPU";
    if (span->state == SPAN_RUNS) {
        const struct subject *owner = tracer->limiting->owners[span->what];
        return owner ? owner->location->label : "runs";
    }
    const GPtrArray *paths = tracer->limiting->run->run->recording->paths;
    const struct profile_path *path = span->what ? paths->pdata[span->what - 1] : NULL;
    if (is_kernel(tracer, span))
        return path && path->locations->len
                   ? ((const struct profile_location *)path->locations->pdata[0])->label
                   : "runs";
    return path && path->sleep.location ? path->sleep.location->label : "sleeps";
}

static bool is_shown(const struct excerpt *excerpt, uint32_t lane)
{
    for (uint32_t i = 0; i < excerpt->lane_count; i++)
        if (excerpt->lanes[i] == lane)
            return true;
    return false;
}

/* An arrow must start and end within a slice. */
static void add_hop(struct tracer *tracer, uint32_t lane, const struct span *span)
{
    int64_t at_ns = span[1].start_ns - tracer->excerpt.start_ns;
    if (at_ns <= 0 || span[1].start_ns >= tracer->excerpt.end_ns || !is_shown(&tracer->excerpt, span->cause))
        return;
    const char *name = span->state == SPAN_READY ? "leaves a CPU to" : "wakes";
    tracer->hops++;
    json_object_update_new(
        add_event(tracer, "s", name, WHY_PID_PATH, thread_of(tracer, span->cause)),
        json_pack("{ss si so}", "cat", "hop", "id", tracer->hops, "ts", microseconds(at_ns - 1)));
    json_object_update_new(add_event(tracer, "f", name, WHY_PID_PATH, thread_of(tracer, lane)),
                           json_pack("{ss si so ss s{ss sf sb}}", "cat", "hop", "id", tracer->hops, "ts",
                                     microseconds(at_ns), "bp", "e", "args", "ends", span_name(tracer, span),
                                     "waited_ns", span_length_ns(span), "of_location",
                                     presence_in(tracer->presence, span) > 0));
}

/* A float is too coarse to tell the end of a long span. */
static int64_t limiting_end_ns(const struct span *span)
{
    return span->limiting_ns >= (float)span_length_ns(span) ? span[1].start_ns
                                                            : span->start_ns + (int64_t)span->limiting_ns;
}

static void add_lane(struct tracer *tracer, uint32_t lane)
{
    static const char *const categories[] = {
        [SPAN_RUNS] = "runs", [SPAN_READY] = "ready", [SPAN_ASLEEP] = "asleep"};
    const struct excerpt *excerpt = &tracer->excerpt;
    uint32_t thread = thread_of(tracer, lane);
    const struct lane_facts *facts = &excerpt->timeline->slice->lanes.rows[lane];
    g_autofree char *own_name = why_thread_name(tracer->limiting, thread);
    g_autofree char *name =
        g_strconcat(own_name, !facts->candidate && facts->cpu_ns > 0 ? " (peer)" : "", NULL);
    add_name(tracer, "thread_name", WHY_PID_PATH, thread, name);
    add_name(tracer, "thread_name", WHY_PID_THREADS, thread, name);

    const struct span *span = timeline_before(excerpt->timeline, lane, excerpt->start_ns + 1);
    int64_t from_ns = 0, until_ns = 0; /* the stretch of the path that is open */
    for (; span->start_ns < excerpt->end_ns; span++) {
        json_t *slice = span->state == SPAN_ABSENT
                            ? NULL
                            : add_slice(tracer, span_name(tracer, span),
                                        categories[is_kernel(tracer, span) ? SPAN_RUNS : span->state],
                                        WHY_PID_THREADS, thread, span->start_ns, span[1].start_ns);
        if (slice && presence_in(tracer->presence, span) > 0)
            json_object_set_new(
                slice, "args",
                json_pack("{so}", "location_pct", render_number(100 * presence_in(tracer->presence, span))));
        if (span->followed)
            add_hop(tracer, lane, span);
        if (span->limiting_ns <= 0)
            continue;
        if (span->start_ns > until_ns) {
            add_slice(tracer, "limiting path", "path", WHY_PID_PATH, thread, from_ns, until_ns);
            from_ns = span->start_ns;
        }
        until_ns = limiting_end_ns(span);
    }
    add_slice(tracer, "limiting path", "path", WHY_PID_PATH, thread, from_ns, until_ns);
}

json_t *why_trace(const struct limiting *limiting, const struct why *why)
{
    auto_presence presence = limiting_presence(limiting, why->subject);
    struct tracer tracer = {limiting, &presence, excerpt_choose(limiting, &presence), json_array(), 0};
    const struct excerpt *excerpt = &tracer.excerpt;
    g_autofree char *sentence = why_sentence(limiting, why);
    add_name(&tracer, "process_name", WHY_PID_PATH, 0, "The path that limits progress");
    add_name(&tracer, "process_name", WHY_PID_THREADS, 0, "What the threads did");
    add_name(&tracer, "thread_name", WHY_PID_PATH, 0, "Why");
    add_slice(&tracer, sentence, "why", WHY_PID_PATH, 0, excerpt->start_ns, excerpt->end_ns);
    for (uint32_t i = 0; i < excerpt->lane_count; i++)
        add_lane(&tracer, excerpt->lanes[i]);
    json_t *about = json_pack("{si ss ss ss sf so si}", "version", REPORT_VERSION, "location",
                              why->subject->location->label, "progress", why->point->name, "sentence",
                              sentence, "length_ns", (double)(excerpt->end_ns - excerpt->start_ns),
                              "path_share", render_number(100 * presence.usage.path_share),
                              "threads_left_out", (int)excerpt->lanes_left_out);
    return json_pack("{so ss so}", "traceEvents", tracer.events, "displayTimeUnit", "ns", "otherData", about);
}
