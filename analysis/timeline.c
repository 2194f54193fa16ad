/* The events give the spans, and the replay's steps then tell what ran in them. */
#include "analysis/timeline.h"

#define PROMPT_NS 50000 /* a woken thread that takes another's CPU within this has not waited for it */

/* One thread, as far as it has been read. */
struct reader {
    GArray *spans;
    int64_t woken_ns; /* the last since it last got a CPU, or -1 */
    uint32_t waker;
    bool born; /* by that wake-up */
};

static struct span *last_of(const struct reader *reader)
{
    return &g_array_index(reader->spans, struct span, reader->spans->len - 1);
}

static void enter(struct reader *reader, enum span_state state, int64_t at_ns)
{
    g_array_append_val(reader->spans, ((struct span){.start_ns = at_ns, .cause = NO_LANE, .state = state}));
}

/* `giver` left it the CPU. */
static void arrive(struct reader *reader, int64_t at_ns, uint32_t giver, bool giver_preempted)
{
    bool woken = reader->woken_ns >= 0;
    if (!reader->spans->len)
        enter(reader, reader->born ? SPAN_ABSENT : woken || giver == NO_LANE ? SPAN_ASLEEP : SPAN_READY, 0);
    struct span *last = last_of(reader);
    woken &= last->state != SPAN_READY;
    if (woken) {
        last->cause = reader->waker;
        enter(reader, SPAN_READY, MAX(reader->woken_ns, last->start_ns));
        last = last_of(reader);
    }
    if (last->state == SPAN_READY && !(woken && giver_preempted && at_ns - last->start_ns < PROMPT_NS))
        last->cause = giver;
    enter(reader, SPAN_RUNS, at_ns);
    reader->woken_ns = -1;
}

/* A switch is recorded as a stop and a run at the same time. NULL if no recorded thread had the CPU. */
static const struct event *stop_for(const struct event *run, const struct event *first)
{
    for (const struct event *event = run; !run->detail && event-- > first && event->time_ns == run->time_ns;)
        if (event->type == EVENT_STOP && event->thread != run->thread)
            return event;
    return NULL;
}

static void read_events(const struct scene *scene, const uint32_t *lane_of, struct reader *readers)
{
    static const uint8_t states[] = {[STOP_PREEMPTED] = SPAN_READY,
                                     [STOP_ASLEEP] = SPAN_ASLEEP,
                                     [STOP_BLOCKED] = SPAN_ASLEEP,
                                     [STOP_DEAD] = SPAN_ABSENT};
    const struct event *events = (const void *)scene->slice.events->data;
    for (guint i = 0; i < scene->slice.events->len; i++) {
        const struct event *event = &events[i];
        uint32_t lane = lane_of[event->thread];
        struct reader *reader = &readers[lane];
        int64_t at_ns = event->time_ns - scene->slice.start_ns;
        if (event->type == EVENT_AWAITED && event->detail == AWAITED_NOTHING)
            continue;
        if (event->type == EVENT_ALARM || event->type == EVENT_AWAITED) {
            *reader = (struct reader){reader->spans, at_ns,
                                      event->type == EVENT_ALARM ? NO_LANE : lane_of[event->place], false};
            continue;
        }
        /* Events may be missing, so anything that a thread does shows that it runs. */
        if (!reader->spans->len && event->type != EVENT_RUN && !reader->born) {
            enter(reader, SPAN_RUNS, 0);
        } else if (!reader->spans->len || last_of(reader)->state != SPAN_RUNS) {
            const struct event *stop = event->type == EVENT_RUN ? stop_for(event, events) : NULL;
            arrive(reader, at_ns, stop ? lane_of[stop->thread] : NO_LANE,
                   stop && stop->detail == STOP_PREEMPTED);
        }
        if (event->type == EVENT_STOP) {
            enter(reader, states[event->detail], at_ns);
        } else if (event->type == EVENT_WAKE) {
            /* As in a replay, a wait for housekeeping is like one for a timer. */
            bool counts = event->detail || !scene->strands[lane].background;
            struct reader *woken = &readers[lane_of[event->object]];
            *woken = (struct reader){woken->spans, at_ns, counts ? lane : NO_LANE, event->detail};
        }
    }
}

/* A GPU has no events. It sleeps until a launch, and then through the kernel. */
static void read_device(const struct scene *scene, struct reader *reader, uint32_t step, const uint32_t *next)
{
    enter(reader, SPAN_ASLEEP, 0);
    for (; step != NO_STEP; step = next[step]) {
        if (scene->facts[step].at_ns <= last_of(reader)->start_ns)
            continue;
        if (scene->script.steps[step].action == STEP_WAIT)
            last_of(reader)->cause = scene->facts[scene->script.steps[step].link].strand;
        enter(reader, SPAN_ASLEEP, scene->facts[step].at_ns);
    }
    if (reader->spans->len > 1) /* nothing is known of it after the last wait for it */
        last_of(reader)->state = SPAN_ABSENT;
}

/* Cuts its running where steps end. `next` is by step, within the strand. */
static GArray *fill_in(const struct scene *scene, const GArray *plain, uint32_t step, const uint32_t *next)
{
    GArray *spans = g_array_new(false, false, sizeof(struct span));
    for (guint i = 0; i + 1 < plain->len; i++) {
        struct span span = g_array_index(plain, struct span, i);
        int64_t end_ns = g_array_index(plain, struct span, i + 1).start_ns;
        do {
            while (step != NO_STEP && next[step] != NO_STEP && scene->facts[step].at_ns <= span.start_ns)
                step = next[step];
            if (step != NO_STEP)
                span.what =
                    span.state == SPAN_RUNS ? scene->script.steps[step].sort : scene->facts[step].stack;
            g_array_append_val(spans, span);
            span.start_ns = span.state == SPAN_RUNS && step != NO_STEP && next[step] != NO_STEP
                                ? scene->facts[step].at_ns
                                : end_ns;
        } while (span.start_ns < end_ns);
    }
    return g_array_append_val(spans, g_array_index(plain, struct span, plain->len - 1));
}

struct timeline timeline_new(const struct scene *scene, guint threads)
{
    uint32_t count = scene->script.strand_count;
    struct timeline timeline = {scene, g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                                scene->slice.end_ns - scene->slice.start_ns};
    g_autofree uint32_t *lane_of = g_new0(uint32_t, threads);
    g_autofree struct reader *readers = g_new(struct reader, count);
    g_autofree uint32_t *first = g_new(uint32_t, count);
    g_autofree uint32_t *next = g_new(uint32_t, scene->script.step_count);
    for (uint32_t i = 0; i < count; i++) {
        lane_of[scene->strands[i].thread] = i;
        readers[i] = (struct reader){g_array_new(false, false, sizeof(struct span)), -1, NO_LANE, false};
        first[i] = NO_STEP;
    }
    for (uint32_t i = scene->script.step_count; i-- > 0;) {
        next[i] = first[scene->facts[i].strand];
        first[scene->facts[i].strand] = i;
    }
    read_events(scene, lane_of, readers);
    for (uint32_t i = 0; i < count; i++) {
        if (!readers[i].spans->len)
            read_device(scene, &readers[i], first[i], next);
        enter(&readers[i], SPAN_ABSENT, timeline.length_ns);
        g_ptr_array_add(timeline.lanes, fill_in(scene, readers[i].spans, first[i], next));
        g_array_unref(readers[i].spans);
    }
    return timeline;
}

void timeline_clear(void *timeline)
{
    g_ptr_array_unref(((struct timeline *)timeline)->lanes);
}

struct span *timeline_before(const struct timeline *timeline, uint32_t lane, int64_t at_ns)
{
    struct span *low = timeline_first(timeline, lane), *high = timeline_end(timeline, lane);
    while (low + 1 < high) {
        struct span *middle = low + (high - low) / 2;
        *(middle->start_ns < at_ns ? &low : &high) = middle;
    }
    return low;
}
