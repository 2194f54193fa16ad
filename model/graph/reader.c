/* Reads a slice's events in order, and cuts each thread's time into steps. Events may be missing, so anything
 * that a thread does shows that it runs. */
#include "model/graph/reader.h"

#define PROMPT_NS                                                                                            \
    50000 /* a woken thread that takes another's CPU within this is not shown waiting for it                 \
           */

/* A wait that times out and starts again would have ended as soon as the work came. Where a thread slept
 * before the slice began is not known. */
static void forget_timeouts(struct reader *reader, struct cursor *cursor)
{
    const struct graph_slice *slice = reader->slice;
    bool same_wait = cursor->timeout_place == cursor->woken_place || !cursor->timeout_place;
    for (uint32_t i = cursor->timeouts; i != NO_STEP && same_wait; i = step_at(slice, i)->next)
        if (step_at(slice, i)->action == STEP_NAP && facts_at(slice, i)->end == ENDED_BY_TIMER)
            step_at(slice, i)->action = STEP_PLAIN;
    cursor->timeouts = NO_STEP;
}

static void nap_ends(struct reader *reader, struct cursor *cursor, enum alarm alarm)
{
    static const uint8_t ends[] = {[ALARM_TIMER] = ENDED_BY_TIMER,
                                   [ALARM_DEVICE] = ENDED_BY_DEVICE,
                                   [ALARM_OUTSIDER] = ENDED_BY_OUTSIDER};
    uint32_t index = cursor_cut(reader, cursor, cursor->stop.place, STEP_NAP);
    facts_at(reader->slice, index)->end = ends[alarm];
    if (alarm != ALARM_TIMER)
        cursor->timeouts = NO_STEP;
    else if (cursor->timeouts == NO_STEP ||
             (cursor->timeout_place && cursor->timeout_place != cursor->stop.place))
        cursor->timeouts = index;
    cursor->timeout_place = cursor->stop.place;
}

static void wait_ends(struct reader *reader, struct cursor *cursor, const struct event *wake,
                      int64_t latency_ns)
{
    const struct graph_slice *slice = reader->slice;
    uint32_t waker = cursor->wake_step;
    uint32_t index = cursor_cut(reader, cursor, cursor->stop.place, STEP_WAIT);
    struct step *step = step_at(slice, index);
    struct step_facts *facts = facts_at(slice, index);
    step->link = facts->waker = waker;
    step->delay_ns = (float)latency_ns;
    step->message = step_at(slice, waker)->message;
    if (cursor->met_by)
        step_at(slice, cursor->met_by)->delay_ns = step->delay_ns;
    cursor->met_by = 0;
    facts->birth = wake->type == EVENT_WAKE && wake->detail;
    facts->end = wake->type == EVENT_ALARM          ? ENDED_BY_MESSAGE
                 : lane_of(slice, waker)->candidate ? ENDED_BY_THREAD
                                                    : ENDED_BY_PEER;
    cursor->woken_place = cursor->stop.place;
    forget_timeouts(reader, cursor);
}

/* On an idle CPU, the time from the wake-up is what waking takes. On a busy one, the thread queued. Returns
 * since when it was ready. */
static int64_t sleep_ends(struct reader *reader, struct cursor *cursor, bool from_idle)
{
    const struct event *wake = cursor->wake_event == NO_EVENT ? NULL : &reader->events[cursor->wake_event];
    int64_t woken_ns =
        wake ? MAX(wake->time_ns - reader->recorded->start_ns, cursor->since_ns) : reader->now_ns;
    int64_t ready_ns = from_idle ? reader->now_ns : woken_ns;
    reader->queued[wake && !from_idle ? MAX(cursor->wake_event, cursor->since_event) : reader->at]++;

    if (wake && wake->type == EVENT_WAKE &&
        sleep_is(reader->graph->recording, cursor->stop.object, SLEEP_RELAYED)) {
        nap_ends(reader, cursor, ALARM_TIMER);
        wake = NULL;
    } else if (wake && (wake->type != EVENT_ALARM || wake->detail == ALARM_MESSAGE)) {
        wait_ends(reader, cursor, wake, ready_ns - woken_ns);
    } else {
        nap_ends(reader, cursor, wake ? wake->detail : ALARM_DEVICE);
    }
    uint32_t index = cursor_last_step(reader, cursor);
    struct step_facts *facts = facts_at(reader->slice, index);
    step_at(reader->slice, index)->slept_ns = (float)(ready_ns - cursor->since_ns);
    facts->at_ns = ready_ns;
    facts->woken_ns = (float)(woken_ns - cursor->since_ns);
    facts->late_ns = wake && facts->end == ENDED_BY_TIMER ? fminf((float)wake->object, facts->woken_ns) : 0;
    facts->slept = cursor->gap_slept = true;
    facts->blocked = cursor->stop.detail == STOP_BLOCKED;
    facts->stack = cursor->stop.object;
    if (wake)
        table_add(&reader->wakes, index, cursor->wake_event);
    return ready_ns;
}

/* A switch is recorded as a stop and a run at the same time. NULL if no recorded thread had the CPU. */
static const struct event *stop_for(const struct reader *reader)
{
    const struct event *run = &reader->events[reader->at];
    for (const struct event *event = run; run->type == EVENT_RUN && !run->detail &&
                                          event-- > reader->events && event->time_ns == run->time_ns;)
        if (event->type == EVENT_STOP && event->thread != run->thread)
            return event;
    return NULL;
}

static void cursor_arrives(struct reader *reader, struct cursor *cursor, bool from_idle)
{
    bool woken = cursor->life == LIFE_ASLEEP || cursor->life == LIFE_OVER ||
                 (cursor->life == LIFE_UNSEEN && (from_idle || cursor->wake_event != NO_EVENT));
    int64_t ready_ns = woken ? sleep_ends(reader, cursor, from_idle) : cursor->since_ns;
    reader->queued[0] += !woken && cursor->life == LIFE_UNSEEN;
    const struct event *stop = stop_for(reader);
    bool prompt = woken && stop && stop->detail == STOP_PREEMPTED && reader->now_ns - ready_ns < PROMPT_NS;
    uint32_t giver = stop && !prompt ? cursor_of(reader, stop->thread)->lane : NO_LANE;
    if (ready_ns < reader->now_ns)
        table_add(&reader->slice->queueings, ready_ns, reader->now_ns, cursor->lane, giver);
    reader->running[reader->at]++;
    reader->slice->lanes.rows[cursor->lane].alive = true;
    cursor->life = LIFE_RUNNING;
    cursor->since_ns = reader->now_ns;
    cursor->wake_event = NO_EVENT;
}

static void cursor_acts(struct reader *reader, struct cursor *cursor)
{
    if (cursor->life == LIFE_UNSEEN) {
        reader->queued[0]++;
        reader->running[0]++;
        cursor->life = LIFE_RUNNING;
    } else if (cursor->life != LIFE_RUNNING) {
        cursor_arrives(reader, cursor, true);
    }
    cursor->cpu_ns += (double)(reader->now_ns - cursor->since_ns);
    cursor->since_ns = reader->now_ns;
}

static void on_stop(struct reader *reader, struct cursor *cursor, const struct event *event)
{
    reader->running[reader->at]--;
    reader->queued[reader->at] -= event->detail != STOP_PREEMPTED;
    cursor->since_event = reader->at;
    cursor->life = event->detail == STOP_PREEMPTED ? LIFE_PREEMPTED : LIFE_ASLEEP;
    cursor->stop = *event;
    if (event->detail == STOP_DEAD) {
        cursor_cut(reader, cursor, 0, STEP_PLAIN);
        cursor->life = LIFE_OVER;
        reader->slice->lanes.rows[cursor->lane].alive = false;
    }
}

/* The last to reach a barrier wakes the others. Were it faster, it would have to wait for them instead. */
static void meet(struct reader *reader, struct cursor *last, struct cursor *sleeper, uint32_t place)
{
    uint32_t arrival = cursor_cut(reader, sleeper, sleeper->stop.place, STEP_PLAIN);
    facts_at(reader->slice, arrival)->at_ns = sleeper->since_ns;
    sleeper->met_by = cursor_cut(reader, last, place, STEP_WAIT);
    step_at(reader->slice, sleeper->met_by)->link = arrival;
}

static void on_wake(struct reader *reader, struct cursor *cursor, const struct event *event)
{
    bool by_message = cursor->delivery != NO_STEP && cursor->delivery == cursor_last_step(reader, cursor) &&
                      cursor->from == event->place;
    uint32_t emit = by_message ? cursor->delivery : cursor_cut(reader, cursor, event->place, STEP_EMIT);
    struct cursor *woken = cursor_of(reader, event->object);
    woken->wake_event = reader->at;
    woken->wake_step = emit;
    if (woken->life == LIFE_ASLEEP &&
        wait_call_at(reader->graph->recording, woken->stop.object) == WAIT_BARRIER)
        meet(reader, cursor, woken, event->place);
    if (event->detail && woken->life == LIFE_UNSEEN) {
        woken->since_ns = reader->now_ns;
        woken->stop.place = ~event->place;
    }
}

static uint32_t unread_at(const struct reader *reader, uint32_t socket)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(reader->unread, GUINT_TO_POINTER(socket))) - 1;
}

static void note_unread(struct reader *reader, uint32_t socket, uint32_t emit)
{
    if (unread_at(reader, socket) == NO_STEP)
        g_hash_table_insert(reader->unread, GUINT_TO_POINTER(socket), GUINT_TO_POINTER(emit + 1));
}

/* Returns the emit of the first message that is unread there. */
static uint32_t arrives(struct reader *reader, uint32_t socket)
{
    if (unread_at(reader, socket) == NO_STEP)
        note_unread(reader, socket, slice_add_arrival(reader->slice, socket, reader->now_ns));
    return unread_at(reader, socket);
}

static void on_deliver(struct reader *reader, struct cursor *cursor, const struct event *event)
{
    cursor->delivery = cursor_cut(reader, cursor, event->place, STEP_EMIT);
    step_at(reader->slice, cursor->delivery)->message = true;
    note_unread(reader, event->object, cursor->delivery);
}

static void gap_begins(struct cursor *cursor, uint32_t place)
{
    cursor->gap_ns = -cursor_cpu_ns(cursor);
    cursor->gap_place = place;
    cursor->gap_slept = false;
}

static void add_transfer(struct reader *reader, struct cursor *cursor, const struct event *event,
                         uint32_t came)
{
    struct graph_slice *slice = reader->slice;
    uint32_t step = cursor_last_step(reader, cursor);
    cursor->transfer = event->type == EVENT_RECEIVE && event->detail == RECEIPT_END
                           ? NONE
                           : table_add(&slice->transfers, facts_at(slice, step)->at_ns,
                                       came == NO_STEP ? -1 : facts_at(slice, came)->at_ns, step,
                                       event->object, event->offset, 0, NONE, event->type == EVENT_SENT);
}

static void describe_transfer(struct reader *reader, struct cursor *cursor, const struct event *event)
{
    struct graph_slice *slice = reader->slice;
    struct transfer *transfer = &slice->transfers.rows[cursor->transfer];
    if (event->type == EVENT_CALLER) {
        transfer->caller = event->object;
        return;
    }
    uint32_t part =
        table_add(&slice->parts, event->object, event->offset, event->length, NONE, event->detail);
    *(transfer->first_part == NONE ? &transfer->first_part : &slice->parts.rows[cursor->part].next) = part;
    cursor->part = part;
}

/* What is left of the send after the delivery is mostly the wake-up, if there was one. A send to another host
 * has no delivery. */
static void on_sent(struct reader *reader, struct cursor *cursor, const struct event *event)
{
    if (cursor->delivery == NO_STEP || facts_at(reader->slice, cursor->delivery)->to != event->place)
        cursor->delivery = cursor_cut(reader, cursor, event->place, STEP_EMIT);
    if (cursor->delivery == cursor_last_step(reader, cursor)) {
        facts_at(reader->slice, cursor->delivery)->socket = event->object;
        step_at(reader->slice, cursor->delivery)->waker_ns = (float)cursor_cpu_ns(cursor);
    } else {
        cursor_cut(reader, cursor, event->place, STEP_PLAIN);
    }
    add_transfer(reader, cursor, event, NO_STEP);
    cursor->delivery = NO_STEP;
    gap_begins(cursor, event->place);
}

static void on_receive(struct reader *reader, struct cursor *cursor, const struct event *event)
{
    uint32_t index = cursor_cut(reader, cursor, event->place, STEP_PLAIN),
             delivery = unread_at(reader, event->object);
    facts_at(reader->slice, index)->socket = event->object;
    facts_at(reader->slice, index)->receipt = event->detail;
    g_hash_table_remove(reader->unread, GUINT_TO_POINTER(event->object));
    if (delivery != NO_STEP && step_at(reader->slice, delivery)->lane != cursor->lane) {
        struct step *step = step_at(reader->slice, index);
        step->action = STEP_WAIT;
        step->link = delivery;
        step->message = true;
    }
    add_transfer(reader, cursor, event, delivery);
    struct gap *gap = pair_row(&reader->gaps, reader->gap_numbers, cursor->gap_place, event->place);
    struct sum *sum = cursor->gap_slept ? &gap->slept : &gap->awake;
    *sum = (struct sum){sum->total + cursor->gap_ns, sum->count + 1};
    cursor->timeouts = cursor->delivery = NO_STEP;
    gap_begins(cursor, event->place);
}

/* A request's end is followed by an empty step, in which the thread can wait for the next request. */
static void on_progress(struct reader *reader, struct cursor *cursor, const struct event *event)
{
    uint32_t counter = event_counter(event), step = NO_STEP;
    cursor->recorder_ns += reader->recorded->costs.trap_ns[event->detail];
    cursor->timeouts = NO_STEP;
    reader->slice->lanes.rows[cursor->lane].progress[counter]++;
    const GArray *points = reader->graph->recording->points;
    for (guint i = 0; i < points->len && step == NO_STEP; i++) {
        const struct recorded_point *point = &g_array_index(points, struct recorded_point, i);
        if (!point->latency || point->uncounted || counter - point->counter > 1)
            continue;
        step = cursor_cut(reader, cursor, event->place, STEP_PLAIN);
        if (counter != point->counter)
            cursor_cut(reader, cursor, event->place, STEP_PLAIN);
    }
    table_add(&reader->slice->passes, reader->now_ns, counter, event_key(event), step);
}

static uint32_t add_sample(struct graph *graph, const struct event *event, uint32_t before)
{
    return table_add(&graph->samples, event->time_ns, event->thread, event->object, before, NO_SORT);
}

static void on_sample(struct reader *reader, struct cursor *cursor, const struct event *event)
{
    if (piece_at(reader->slice, reader->now_ns) != cursor->piece && cursor->sample_count >= SORT_OWN_SAMPLES)
        cursor_cut(reader, cursor, cursor->from, STEP_PLAIN);
    cursor->recorder_ns += reader->recorded->costs.sample_ns;
    if (!event->object)
        return;
    cursor->last_sample = add_sample(reader->graph, event, cursor->last_sample);
    cursor->sample_count++;
}

static void on_probe(struct reader *reader, struct cursor *cursor, const struct event *event)
{
    cursor->recorder_ns += reader->recorded->costs.trap_ns[event->detail];
}

static void read_event(struct reader *reader, const struct event *event)
{
    static void (*const acts[EVENT_TYPES])(struct reader *, struct cursor *, const struct event *) = {
        [EVENT_STOP] = on_stop,     [EVENT_WAKE] = on_wake,       [EVENT_DELIVER] = on_deliver,
        [EVENT_SENT] = on_sent,     [EVENT_RECEIVE] = on_receive, [EVENT_PROGRESS] = on_progress,
        [EVENT_SAMPLE] = on_sample, [EVENT_PROBE] = on_probe,     [EVENT_LAUNCH] = device_gets_work,
    };
    struct cursor *cursor = cursor_of(reader, event->thread);
    if (event->type == EVENT_ARRIVAL) {
        arrives(reader, event->object);
    } else if (event->type == EVENT_MESSAGE || event->type == EVENT_CALLER) {
        if (cursor->transfer != NONE)
            describe_transfer(reader, cursor, event);
    } else if (event->type == EVENT_AWAITED && event->detail == AWAITED_NOTHING) {
        device_was_idle(reader, event);
    } else if (event->type == EVENT_AWAITED) {
        cursor->wake_event = reader->at;
        cursor->wake_step = device_finishes(reader, cursor, event);
    } else if (event->type == EVENT_ALARM) {
        cursor->wake_event = reader->at;
        cursor->wake_step = event->detail == ALARM_MESSAGE ? arrives(reader, event->object) : NO_STEP;
    } else {
        if (event->type == EVENT_RUN && cursor->life != LIFE_RUNNING)
            cursor_arrives(reader, cursor, event->detail);
        cursor_acts(reader, cursor);
        cursor->recorder_ns += reader->recorded->costs.event_ns;
        if (acts[event->type])
            acts[event->type](reader, cursor, event);
    }
}

static void cursor_ends(struct reader *reader, struct cursor *cursor)
{
    reader->now_ns = cursor->life == LIFE_RUNNING ? reader->slice->length_ns : cursor->since_ns;
    if (cursor->life == LIFE_RUNNING)
        cursor_acts(reader, cursor);
    if (cursor->life != LIFE_UNSEEN && cursor->life != LIFE_OVER)
        cursor_cut(reader, cursor, cursor->life == LIFE_ASLEEP ? cursor->stop.place : 0, STEP_PLAIN);
    if (cursor->life == LIFE_PREEMPTED)
        table_add(&reader->slice->queueings, cursor->since_ns, reader->slice->length_ns, cursor->lane,
                  NO_LANE);
    if (cursor->woken_place)
        forget_timeouts(reader, cursor);
    g_queue_clear(&cursor->launches);
    g_free(cursor);
}

/* Between the same two places, the difference that a sleep makes. */
static float sleep_cost_ns(const struct reader *reader)
{
    struct sum cost = {0};
    table_foreach(gap, &reader->gaps) {
        double cases = fmin(gap->awake.count, gap->slept.count);
        if (cases < MIN_CASES)
            continue;
        cost.total += cases * (gap->slept.total / gap->slept.count - gap->awake.total / gap->awake.count);
        cost.count += cases;
    }
    return (float)fmax(cost.total / fmax(cost.count, 1), 0);
}

static void read_slice(struct reader reader)
{
    guint count = reader.recorded->events->len;
    reader.unread = g_hash_table_new(NULL, NULL);
    reader.gap_numbers = g_hash_table_new(NULL, NULL);
    auto_free int32_t *changes = reader.queued = zeroed(int32_t, 2 * (size_t)count + 1);
    reader.running = changes + count + 1;
    reader.events = (const struct event *)(void *)reader.recorded->events->data;
    for (; reader.at < count; reader.at++) {
        reader.now_ns = reader.events[reader.at].time_ns - reader.recorded->start_ns;
        read_event(&reader, &reader.events[reader.at]);
    }
    table_foreach(lane, &reader.slice->lanes)
        if (lane->thread)
            cursor_ends(&reader, g_steal_pointer(&reader.cursors[lane->thread]));
    reader.slice->script.sleep_ns = sleep_cost_ns(&reader);
    capacity_measure(&reader);
    g_hash_table_unref(reader.unread);
    g_hash_table_unref(reader.gap_numbers);
    free(reader.gaps.rows);
    free(reader.wakes.rows);
}

static void read_samples(struct graph *graph, const GArray *events)
{
    for (guint i = 0; i < events->len; i++)
        if (g_array_index(events, struct event, i).type == EVENT_SAMPLE &&
            g_array_index(events, struct event, i).object)
            add_sample(graph, &g_array_index(events, struct event, i), NO_SAMPLE);
}

void reader_read(struct graph *graph)
{
    const GArray *slices = graph->recording->slices;
    double replayed_ns = 1;
    for (guint i = 0; i < slices->len; i++) {
        const struct slice *slice = &g_array_index(slices, struct slice, i);
        replayed_ns += slice->use == SLICE_REPLAYED ? (double)(slice->end_ns - slice->start_ns) : 0;
    }
    auto_free struct cursor **cursors = zeroed(struct cursor *, graph->recording->threads->len);
    g_autofree bool *servants = syncs_find_servants(graph->recording);
    for (guint i = 0; i < slices->len; i++) {
        const struct slice *slice = &g_array_index(slices, struct slice, i);
        /* Between slices, nothing tells the samples that fall in a wait for a GPU. */
        if (slice->use == SLICE_SAMPLED) {
            if (!servants)
                read_samples(graph, slice->events);
            continue;
        }
        struct slice closed = pauses_close(slice);
        if (servants)
            syncs_simplify(&closed, servants);
        graph_slices *list = slice->use == SLICE_REPLAYED ? &graph->slices : &graph->counted;
        double length_ns = (double)(slice->end_ns - slice->start_ns);
        uint32_t index =
            table_add(list, .senders = g_hash_table_new(NULL, NULL), .probed = slice->probed,
                      .start_ns = slice->start_ns, .length_ns = closed.end_ns - closed.start_ns,
                      .others_ns = slice->others_ns, .first_piece = graph->script.piece_count,
                      .piece_count = (uint32_t)CLAMP(round(PIECES * length_ns / replayed_ns), 1, PIECES));
        read_slice((struct reader){
            .graph = graph, .slice = &list->rows[index], .recorded = &closed, .cursors = cursors});
        g_array_unref(closed.events);
        if (slice->use != SLICE_REPLAYED)
            continue;
        graph->script.piece_count += list->rows[index].piece_count;
        graph->script.facts.paused_ns += (double)(slice->end_ns - closed.end_ns);
        graph->sample_cost_ns = slice->costs.sample_ns;
    }
}
