/* Reads a slice's events in order, and cuts each thread's time into steps. Events may be missing, so anything
 * that a thread does shows that it runs. */
#include "model/graph/devices.h"
#include "model/graph/waits.h"
#include "model/replay/forecast.h"
#include "model/replay/tunables.h"

#include <math.h>

/* A wait that times out and starts again would have ended as soon as the work came. */
static void forget_timeouts(struct builder *builder, struct actor *actor)
{
    for (uint32_t i = actor->timeouts; i != NO_STEP && actor->timeout_place == actor->woken_place;
         i = step_at(builder, i)->next)
        if (step_at(builder, i)->action == STEP_NAP && facts_at(builder, i)->end == ENDED_BY_TIMER)
            step_at(builder, i)->action = STEP_PLAIN;
    actor->timeouts = NO_STEP;
}

static void nap_ends(struct builder *builder, struct actor *actor, const struct event *alarm,
                     int64_t ready_ns)
{
    uint32_t index = actor_cut(builder, actor, actor->sleep_place, STEP_NAP);
    step_at(builder, index)->delay_ns = (float)(ready_ns - actor->since_ns);
    static const uint8_t ends[] = {[ALARM_TIMER] = ENDED_BY_TIMER,
                                   [ALARM_DEVICE] = ENDED_BY_DEVICE,
                                   [ALARM_OUTSIDER] = ENDED_BY_OUTSIDER};
    facts_at(builder, index)->end = ends[alarm ? alarm->detail : ALARM_DEVICE];
    if (facts_at(builder, index)->end != ENDED_BY_TIMER)
        actor->timeouts = NO_STEP;
    else if (actor->timeouts == NO_STEP || actor->timeout_place != actor->sleep_place)
        actor->timeouts = index;
    actor->timeout_place = actor->sleep_place;
}

static void wait_ends(struct builder *builder, struct actor *actor, const struct event *wake,
                      int64_t latency_ns)
{
    uint32_t index = actor_cut(builder, actor, actor->sleep_place, STEP_WAIT);
    struct step *step = step_at(builder, index);
    step->link = actor->wake_step;
    step->delay_ns = (float)latency_ns;
    step->message = step_at(builder, step->link)->message;
    step_at(builder, step->link)->delay_ns = step->delay_ns;
    facts_at(builder, step->link)->ended_ns = (float)(facts_at(builder, step->link)->at_ns - actor->since_ns);
    if (actor->met_by)
        step_at(builder, actor->met_by)->delay_ns = step->delay_ns;
    actor->met_by = 0;
    facts_at(builder, index)->birth = wake->type == EVENT_WAKE && wake->detail;
    bool own = strand_of(builder, actor_of(builder, wake->thread))->candidate;
    facts_at(builder, index)->end = own ? ENDED_BY_THREAD : ENDED_BY_PEER;
    actor->woken_place = actor->sleep_place;
    forget_timeouts(builder, actor);
}

/* On an idle CPU, the time from the wake-up is what waking takes. On a busy one, the thread queued. */
static void sleep_ends(struct builder *builder, struct actor *actor, bool from_idle)
{
    const struct event *wake = actor->wake_event == NO_EVENT ? NULL : &builder->events[actor->wake_event];
    int64_t woken_ns =
        wake ? MAX(wake->time_ns - builder->scene->slice.start_ns, actor->since_ns) : builder->now_ns;
    int64_t ready_ns = from_idle ? builder->now_ns : woken_ns;
    builder->scene->queued[wake && !from_idle ? MAX(actor->wake_event, actor->since_event) : builder->at]++;
    if (wake && actor->wake_step != NO_STEP)
        wait_ends(builder, actor, wake, ready_ns - woken_ns);
    else
        nap_ends(builder, actor, wake, ready_ns);
    struct step_facts *facts = facts_at(builder, actor->last_step);
    facts->at_ns = ready_ns;
    facts->slept_ns = (float)(ready_ns - actor->since_ns);
    facts->ended_ns = (float)(woken_ns - actor->since_ns);
    facts->slept = true;
    facts->stack = actor->sleep_stack;
    actor->gap_slept = true;
}

static void actor_arrives(struct builder *builder, struct actor *actor, bool from_idle)
{
    if (actor->life == LIFE_ASLEEP || actor->life == LIFE_OVER ||
        (actor->life == LIFE_UNSEEN && (from_idle || actor->wake_event != NO_EVENT)))
        sleep_ends(builder, actor, from_idle);
    else if (actor->life == LIFE_UNSEEN)
        builder->scene->queued[0]++;
    builder->scene->running[builder->at]++;
    strand_of(builder, actor)->alive = true;
    actor->life = LIFE_RUNNING;
    actor->since_ns = builder->now_ns;
    actor->wake_event = NO_EVENT;
}

static void actor_acts(struct builder *builder, struct actor *actor)
{
    if (actor->life == LIFE_UNSEEN) {
        builder->scene->queued[0]++;
        builder->scene->running[0]++;
        actor->life = LIFE_RUNNING;
    } else if (actor->life != LIFE_RUNNING) {
        actor_arrives(builder, actor, true);
    }
    actor->cpu_ns += (double)(builder->now_ns - actor->since_ns);
    actor->since_ns = builder->now_ns;
}

static void on_stop(struct builder *builder, struct actor *actor, const struct event *event)
{
    builder->scene->running[builder->at]--;
    builder->scene->queued[builder->at] -= event->detail != STOP_PREEMPTED;
    actor->since_event = builder->at;
    actor->life = event->detail == STOP_PREEMPTED ? LIFE_PREEMPTED : LIFE_ASLEEP;
    actor->sleep_place = event->place;
    actor->sleep_stack = event->object;
    if (event->detail == STOP_DEAD) {
        actor_cut(builder, actor, 0, STEP_PLAIN);
        actor->life = LIFE_OVER;
        strand_of(builder, actor)->alive = false;
    }
}

/* The last to reach a barrier wakes the others. Were it faster, it would have to wait for them instead. */
static void meet(struct builder *builder, struct actor *last, struct actor *sleeper, uint32_t place)
{
    uint32_t arrival = actor_cut(builder, sleeper, sleeper->sleep_place, STEP_PLAIN);
    facts_at(builder, arrival)->at_ns = sleeper->since_ns;
    sleeper->met_by = actor_cut(builder, last, place, STEP_WAIT);
    step_at(builder, sleeper->met_by)->link = arrival;
}

static void on_wake(struct builder *builder, struct actor *actor, const struct event *event)
{
    bool by_message =
        actor->delivery != NO_STEP && actor->delivery == actor->last_step && actor->from == event->place;
    uint32_t emit = by_message ? actor->delivery : actor_cut(builder, actor, event->place, STEP_EMIT);
    facts_at(builder, emit)->event = builder->at;
    struct actor *woken = actor_of(builder, event->object);
    woken->wake_event = builder->at;
    woken->wake_step = emit;
    if (woken->life == LIFE_ASLEEP &&
        wait_call_at(builder->cast->recording, woken->sleep_stack) == WAIT_BARRIER)
        meet(builder, actor, woken, event->place);
    if (event->detail && woken->life == LIFE_UNSEEN) {
        woken->since_ns = builder->now_ns;
        woken->sleep_place = ~event->place;
    }
}

static void on_deliver(struct builder *builder, struct actor *actor, const struct event *event)
{
    actor->delivery = actor_cut(builder, actor, event->place, STEP_EMIT);
    step_at(builder, actor->delivery)->message = true;
    if (!g_hash_table_contains(builder->unread, GUINT_TO_POINTER(event->object)))
        g_hash_table_insert(builder->unread, GUINT_TO_POINTER(event->object),
                            GUINT_TO_POINTER(actor->delivery));
}

static void gap_begins(struct actor *actor, uint32_t place)
{
    actor->gap_ns = -clean_cpu_ns(actor);
    actor->gap_place = place;
    actor->gap_slept = false;
}

/* What is left of the send after the delivery is mostly the wake-up, if there was one. */
static void on_sent(struct builder *builder, struct actor *actor, const struct event *event)
{
    if (actor->delivery != NO_STEP && actor->delivery == actor->last_step) {
        facts_at(builder, actor->delivery)->socket = event->object;
        step_at(builder, actor->delivery)->waker_ns = (float)clean_cpu_ns(actor);
    }
    actor->delivery = NO_STEP;
    gap_begins(actor, event->place);
}

static void on_receive(struct builder *builder, struct actor *actor, const struct event *event)
{
    uint32_t index = actor_cut(builder, actor, event->place, STEP_PLAIN);
    facts_at(builder, index)->socket = event->object;
    void *delivery;
    if (g_hash_table_steal_extended(builder->unread, GUINT_TO_POINTER(event->object), NULL, &delivery) &&
        facts_at(builder, GPOINTER_TO_UINT(delivery))->strand != actor->strand) {
        struct step *step = step_at(builder, index);
        step->action = STEP_WAIT;
        step->link = GPOINTER_TO_UINT(delivery);
        step->message = true;
    }
    void *key = pair_key(actor->gap_place, event->place);
    struct sum *gaps = g_hash_table_lookup(builder->gaps, key);
    if (!gaps)
        g_hash_table_insert(builder->gaps, key, gaps = g_new0(struct sum, 2));
    gaps[actor->gap_slept].total += actor->gap_ns;
    gaps[actor->gap_slept].count++;
    actor->timeouts = NO_STEP;
    gap_begins(actor, event->place);
}

static uint32_t cell_for(struct builder *builder, uint32_t step)
{
    return step_at(builder, step)->cell = builder->scene->script.cell_count++;
}

/* The thread's own open request if it has one, else the oldest. One that is paired has a cell. */
static uint32_t take_request(struct builder *builder, struct actor *actor, uint32_t counter)
{
    GQueue *open = &builder->open[counter];
    while (open->length && step_at(builder, GPOINTER_TO_UINT(g_queue_peek_head(open)))->cell != NO_CELL)
        g_queue_pop_head(open);
    uint32_t begin = actor->begun[counter];
    actor->begun[counter] = NO_STEP;
    if (begin != NO_STEP && step_at(builder, begin)->cell == NO_CELL)
        return begin;
    return open->length ? GPOINTER_TO_UINT(g_queue_pop_head(open)) : NO_STEP;
}

static void request_ends(struct builder *builder, struct actor *actor, const struct event *event)
{
    uint32_t counter = event->object - 1, begin = take_request(builder, actor, counter);
    uint32_t end = actor_cut(builder, actor, event->place, STEP_PLAIN), before = actor->after_end[counter];
    actor->after_end[counter] = actor_cut(builder, actor, event->place, STEP_PLAIN);
    if (begin == NO_STEP)
        return;
    struct request request = {event->object, cell_for(builder, begin), cell_for(builder, end),
                              scene_piece(builder->scene, builder->now_ns)};
    g_array_append_val(builder->scene->requests, request);
    /* It was queued while the last one was served. A faster server must still wait for it to arrive. */
    if (before != NO_STEP && begin < before && facts_at(builder, begin)->strand != actor->strand) {
        step_at(builder, before)->action = STEP_WAIT;
        step_at(builder, before)->link = begin;
    }
}

static void on_progress(struct builder *builder, struct actor *actor, const struct event *event)
{
    actor->recorder_ns += builder->scene->slice.costs.trap_ns[event->detail];
    actor->timeouts = NO_STEP;
    strand_of(builder, actor)->progress[event->object]++;
    const GArray *points = builder->cast->recording->points;
    for (guint i = 0; i < points->len; i++) {
        const struct recorded_point *point = &g_array_index(points, struct recorded_point, i);
        if (!point->latency || point->uncounted)
            continue;
        if (point->counter == event->object) {
            actor->begun[event->object] = actor_cut(builder, actor, event->place, STEP_PLAIN);
            g_queue_push_tail(&builder->open[event->object], GUINT_TO_POINTER(actor->last_step));
        } else if (point->counter + 1 == event->object) {
            request_ends(builder, actor, event);
        }
    }
}

static void on_sample(struct builder *builder, struct actor *actor, const struct event *event)
{
    if (scene_piece(builder->scene, builder->now_ns) != actor->piece &&
        actor->stacks->len >= SORT_OWN_SAMPLES)
        actor_cut(builder, actor, actor->from, STEP_PLAIN);
    actor->recorder_ns += builder->scene->slice.costs.sample_ns;
    if (event->object)
        g_array_append_val(actor->stacks, event->object);
}

static void on_probe(struct builder *builder, struct actor *actor, const struct event *event)
{
    actor->recorder_ns += builder->scene->slice.costs.trap_ns[event->detail];
}

static void read_event(struct builder *builder, const struct event *event)
{
    static void (*const acts[EVENT_TYPES])(struct builder *, struct actor *, const struct event *) = {
        [EVENT_STOP] = on_stop,     [EVENT_WAKE] = on_wake,       [EVENT_DELIVER] = on_deliver,
        [EVENT_SENT] = on_sent,     [EVENT_RECEIVE] = on_receive, [EVENT_PROGRESS] = on_progress,
        [EVENT_SAMPLE] = on_sample, [EVENT_PROBE] = on_probe,     [EVENT_LAUNCH] = device_gets_work,
    };
    struct actor *actor = actor_of(builder, event->thread);
    if (event->type == EVENT_AWAITED && event->detail == AWAITED_NOTHING) {
        device_was_idle(builder, event);
        return;
    }
    if (event->type == EVENT_ALARM || event->type == EVENT_AWAITED) {
        actor->wake_event = builder->at;
        actor->wake_step = event->type == EVENT_ALARM ? NO_STEP : device_finishes(builder, actor, event);
        return;
    }
    if (event->type == EVENT_RUN && actor->life != LIFE_RUNNING)
        actor_arrives(builder, actor, event->detail);
    actor_acts(builder, actor);
    actor->recorder_ns += builder->scene->slice.costs.event_ns;
    if (acts[event->type])
        acts[event->type](builder, actor, event);
}

static void close_actor(struct builder *builder, struct actor *actor)
{
    int64_t end_ns = builder->now_ns;
    if (actor->life == LIFE_RUNNING)
        actor_acts(builder, actor);
    else
        builder->now_ns = actor->since_ns;
    if (actor->life != LIFE_UNSEEN && actor->life != LIFE_OVER)
        actor_cut(builder, actor, actor->life == LIFE_ASLEEP ? actor->sleep_place : 0, STEP_PLAIN);
    if (actor->woken_place)
        forget_timeouts(builder, actor);
    builder->now_ns = end_ns;
}

/* Between the same two places, the difference that a sleep makes. */
static float sleep_cost_ns(GHashTable *gaps)
{
    struct sum cost = {0};
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, gaps);
    for (gpointer value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const struct sum *awake = value, *slept = awake + 1;
        double cases = fmin(awake->count, slept->count);
        if (cases < COST_MIN_CASES)
            continue;
        cost.total += cases * (slept->total / slept->count - awake->total / awake->count);
        cost.count += cases;
    }
    return (float)fmax(cost.total / fmax(cost.count, 1), 0);
}

void steps_build(struct scene *scene, struct cast *cast)
{
    const struct slice *slice = &scene->slice;
    g_autoptr(GPtrArray) actors = g_ptr_array_new_with_free_func(actor_free);
    g_autoptr(GHashTable) unread = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) gaps = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct builder builder = {.scene = scene,
                              .cast = cast,
                              .events = (const struct event *)(void *)slice->events->data,
                              .steps = g_array_new(false, false, sizeof(struct step)),
                              .facts = g_array_new(false, false, sizeof(struct step_facts)),
                              .strands = g_array_new(false, false, sizeof(struct strand)),
                              .strand_facts = g_array_new(false, false, sizeof(struct strand_facts)),
                              .actors = actors,
                              .unread = unread,
                              .gaps = gaps};
    scene->queued = g_new0(int32_t, slice->events->len + 1);
    scene->running = g_new0(int32_t, slice->events->len + 1);
    scene->requests = g_array_new(false, false, sizeof(struct request));
    for (; builder.at < slice->events->len; builder.at++) {
        builder.now_ns = builder.events[builder.at].time_ns - slice->start_ns;
        read_event(&builder, &builder.events[builder.at]);
    }
    builder.now_ns = slice->end_ns - slice->start_ns;
    for (guint i = 0; i < builder.strands->len; i++) {
        close_actor(&builder, actors->pdata[i]);
        cast->strand_of[strand_of(&builder, actors->pdata[i])->thread] = 0;
    }
    for (size_t i = 0; i < RECORDING_MAX_COUNTERS; i++)
        g_queue_clear(&builder.open[i]);

    scene->script.sleep_ns = sleep_cost_ns(gaps);
    scene->script.step_count = builder.steps->len;
    scene->script.strand_count = builder.strands->len;
    scene->script.steps = array_trimmed(builder.steps);
    scene->script.strands = array_trimmed(builder.strands);
    scene->facts = array_trimmed(builder.facts);
    scene->strands = array_trimmed(builder.strand_facts);
}
