#include "daemon/worker/recorder/tape.h"

#include "profile/events.h"

/* With a process's id, it stands for that process's GPU. No thread has this bit. */
#define GPU_THREAD (1U << 31)

void tape_init(struct tape *tape, struct locations *locations, bool hold)
{
    *tape = (struct tape){.session = locations->session,
                          .writer = locations->writer,
                          .events = g_array_new(false, false, sizeof(struct event)),
                          .places = g_hash_table_new(NULL, NULL),
                          .keys = g_hash_table_new(NULL, NULL),
                          .sleeps = g_hash_table_new(NULL, NULL),
                          .written_ns = now_ns(),
                          .held = hold ? json_array() : NULL};
    roster_init(&tape->roster, &locations->session->targets);
    sockets_init(&tape->sockets);
    messages_init(&tape->messages, !locations->session->job->options.plain_endpoints);
    demand_init(&tape->demand);
    paths_init(&tape->paths, locations);
    looks_init(&tape->looks, &tape->paths);
    commands_init(&tape->commands, tape->session);
    quota_take(&tape->quota, &locations->session->targets);
}

void tape_clear(struct tape *tape)
{
    roster_clear(&tape->roster);
    paths_clear(&tape->paths);
    messages_clear(&tape->messages);
    demand_clear(&tape->demand);
    tape->session->tracer->recorder->commands = false;
    looks_clear(&tape->looks);
    commands_clear(&tape->commands);
    quota_clear(&tape->quota);
    g_array_unref(tape->events);
    g_hash_table_unref(tape->places);
    sockets_clear(&tape->sockets);
    g_hash_table_unref(tape->keys);
    g_hash_table_unref(tape->sleeps);
    json_decref(tape->held);
}

void tape_record(struct tape *tape, json_t *record)
{
    if (tape->held)
        json_array_append_new(tape->held, record);
    else
        writer_add(tape->writer, record);
}

void tape_release(struct tape *tape)
{
    for (size_t i = 0; i < json_array_size(tape->held); i++)
        writer_add(tape->writer, json_incref(json_array_get(tape->held, i)));
    json_decref(g_steal_pointer(&tape->held));
}

bool tape_collect(struct tape *tape)
{
    return tracks_read(tape->session->tracer, tape->events, tape->messages.bytes);
}

/* `kept` is NULL between slices. */
static void execute(struct tape *tape, struct event command, GArray *kept)
{
    int64_t time_ns = MAX(command.time_ns, tape->written_ns);
    uint32_t former = roster_id(&tape->roster, command.thread);
    uint32_t id =
        roster_exec(&tape->roster, command.thread, commands_program(&tape->commands, command.object));
    commands_start(&tape->commands, command.object, id);
    struct event events[] = {{time_ns, former, id, .type = EVENT_WAKE, .detail = true},
                             {time_ns, former, .type = EVENT_STOP, .detail = STOP_DEAD},
                             {time_ns, id, .type = EVENT_RUN}};
    if (kept)
        g_array_append_vals(kept, events, G_N_ELEMENTS(events));
}

void tape_discard(struct tape *tape)
{
    array_foreach(const struct event, event, tape->events)
        if (event->type == TRACK_COMMAND)
            execute(tape, *event, NULL);
    messages_keep(&tape->messages, g_array_set_size(tape->events, 0));
}

void tape_add_stack(struct tape *tape, const struct sample_record *record)
{
    uint32_t path = paths_add(&tape->paths, record);
    if (path)
        roster_note(&tape->roster, record);
    looks_note_sample(&tape->looks, record);
    tape->samples += path && !record->place;
    /* The stack of a sleep or a call comes just before it. */
    struct event event = {record->time_ns - (record->place != 0),     record->head.tid, path, record->place,
                          record->place ? TRACK_STACK : EVENT_SAMPLE, .detail = 0};
    g_array_append_val(tape->events, event);
}

void tape_add_command(struct tape *tape, const struct command_record *record)
{
    struct event event = {record->time_ns, record->head.tid, commands_add(&tape->commands, record),
                          .type = TRACK_COMMAND};
    g_array_append_val(tape->events, event);
}

void tape_write_commands(struct tape *tape, bool last)
{
    for (json_t *record; (record = commands_record(&tape->commands, last));)
        tape_record(tape, record);
}

static size_t run_end(const struct event *events, size_t at, size_t count)
{
    for (at += at < count; at < count && events[at - 1].time_ns <= events[at].time_ns;)
        at++;
    return at;
}

/* Merges the runs that are in order already. A general sort would take several times as long, on CPUs that
 * the target may need. */
static void sort_by_time(GArray **array)
{
    size_t count = (*array)->len;
    g_autoptr(GArray) spare = g_array_set_size(g_array_new(false, false, sizeof(struct event)), count);
    while (run_end((struct event *)(void *)(*array)->data, 0, count) < count) {
        const struct event *from = (struct event *)(void *)(*array)->data;
        struct event *to = (struct event *)(void *)spare->data;
        for (size_t left = 0; left < count;) {
            size_t middle = run_end(from, left, count), right = middle, end = run_end(from, middle, count);
            while (left < middle || right < end)
                *to++ = right == end || (left < middle && from[left].time_ns <= from[right].time_ns)
                            ? from[left++]
                            : from[right++];
            left = end;
        }
        GArray *sorted = spare;
        spare = *array;
        *array = sorted;
    }
}

static uint32_t id_in(GHashTable *ids, uint32_t number)
{
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(ids, GUINT_TO_POINTER(number)));
    if (!id)
        g_hash_table_insert(ids, GUINT_TO_POINTER(number), GUINT_TO_POINTER(id = g_hash_table_size(ids) + 1));
    return id;
}

static void renumber(struct tape *tape, struct event *event)
{
    event->thread = roster_id(&tape->roster, event->thread);
    if (event->type == EVENT_WAKE)
        event->object = event->detail
                            ? roster_birth(&tape->roster, event->object, event->offset, event->thread)
                            : roster_id(&tape->roster, event->object);
    else if (event_names_socket(event))
        event->object = sockets_id(&tape->sockets, event->object);
    else if (event->type == EVENT_PROGRESS && event_key(event))
        event->object = event_counter(event) + RECORDING_MAX_COUNTERS * id_in(tape->keys, event_key(event));
    else if (event->type == EVENT_LAUNCH || event->type == EVENT_AWAIT)
        event->object = roster_id(&tape->roster, event->object | GPU_THREAD);
    else if (event->type == EVENT_AWAITED)
        event->object = paths_add_kernel(&tape->paths, event->object);
    else if (event->type == EVENT_STOP || event->type == EVENT_CALLER)
        event->object = GPOINTER_TO_UINT(g_hash_table_lookup(tape->sleeps, GUINT_TO_POINTER(event->object)));
    event->place = event->place ? id_in(tape->places, event->place) : 0;
}

static json_t *slice_record(const struct tape *tape, struct cut cut, int64_t start_ns,
                            const struct event *events, size_t count)
{
    static const char *const uses[] = {
        [SLICE_REPLAYED] = "replayed", [SLICE_COUNTED] = "counted", [SLICE_SAMPLED] = "sampled"};
    const struct tracer *tracer = tape->session->tracer;
    const struct control *control = tracer->control;
    int64_t origin_ns = tape->session->start_ns;
    g_autofree char *text = events_encode(events, count, start_ns);
    return json_pack("{ss ss sb sb sI sI si sI s[iIII] si ss}", "type", "slice", "use", uses[cut.use],
                     "probed", cut.probed, "continues", cut.continues, "start_ns",
                     (json_int_t)(start_ns - origin_ns), "end_ns", (json_int_t)(cut.end_ns - origin_ns),
                     "event_ns", tracer->recorder->event_ns, "sample_ns",
                     (json_int_t)tracer_sample_ns(tracer), "trap_ns", 0,
                     (json_int_t)control->emulated_probe_cost_ns, (json_int_t)control->probe_cost_ns,
                     (json_int_t)control->breakpoint_cost_ns, "count", (int)count, "events", text);
}

/* Another thread's event may lie between the two. */
static const struct event *bytes_of(const struct event *events, size_t at)
{
    for (size_t i = at; i-- > 0 && events[i].time_ns == events[at].time_ns;)
        if (events[i].thread == events[at].thread)
            return events[i].type == TRACK_BYTES ? &events[i] : NULL;
    return NULL;
}

static void note_transfer(struct tape *tape, const struct event *event, guint index,
                          const struct event *bytes)
{
    if (roster_is_member(&tape->roster, event->thread))
        messages_add(&tape->messages, event, index, sockets_kind(&tape->sockets, event->object), bytes);
}

static void note_requests(struct tape *tape, const struct event *events, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct event *event = &events[i];
        if (!event_names_socket(event) ||
            ~sockets_kind(&tape->sockets, event->object) & (SOCKET_IS_STREAM | SOCKET_IS_ACCEPTED))
            continue;
        bool member = roster_is_member(&tape->roster, event->thread), delivers = event->type == EVENT_DELIVER;
        if (member || delivers)
            demand_note(&tape->demand, event,
                        i + 1 < count && event[1].type == EVENT_MESSAGE ? event[1].object : 0,
                        member && delivers);
    }
}

/* Takes the events before the cut's end off the tape, and returns those for the profile, with its numbers. */
static GArray *take_events(struct tape *tape, struct cut cut)
{
    sort_by_time(&tape->events);
    struct event *events = (struct event *)(void *)tape->events->data;
    GArray *kept = g_array_sized_new(false, false, sizeof(struct event), tape->events->len);
    size_t taken = 0;
    for (; taken < tape->events->len && events[taken].time_ns < cut.end_ns; taken++) {
        turns_read(&tape->paths.turns, events + taken, tape->events->len - taken);
        struct event event = events[taken];
        if (event.type == TRACK_STACK)
            g_hash_table_insert(tape->sleeps, GUINT_TO_POINTER(event.place), GUINT_TO_POINTER(event.object));
        if (event.type == TRACK_COMMAND)
            execute(tape, event, cut.use == SLICE_SAMPLED ? NULL : kept);
        if (event.type >= EVENT_TYPES ||
            (cut.use == SLICE_SAMPLED && (event.type != EVENT_SAMPLE || !event.object)))
            continue;
        renumber(tape, &event);
        if (event.type == EVENT_SENT || event.type == EVENT_RECEIVE)
            note_transfer(tape, &event, kept->len, bytes_of(events, taken));
        if (event.type == EVENT_ARRIVAL && event.time_ns < tape->written_ns)
            event.length = (uint32_t)((tape->written_ns - event.time_ns) / NS_PER_US);
        event.time_ns = MAX(event.time_ns, tape->written_ns);
        if (event.type != EVENT_CALLER || event.object)
            g_array_append_val(kept, event);
    }
    messages_keep(&tape->messages, g_array_remove_range(tape->events, 0, taken));
    return kept;
}

static json_t *next_table(struct tape *tape)
{
    return roster_record(&tape->roster) ?: sockets_record(&tape->sockets) ?: messages_record(&tape->messages) ?: paths_record(&tape->paths) ?: looks_record(&tape->looks);
}

void tape_write(struct tape *tape, struct cut cut)
{
    locations_digest(tape->paths.locations);
    if (!cut.continues && tape->messages.labeller)
        labeller_gap(tape->messages.labeller);
    g_autoptr(GArray) kept = take_events(tape, cut);
    struct error error;
    messages_note_programs(&tape->messages, &tape->session->targets);
    if (messages_label(&tape->messages, kept, &error) < 0)
        writer_warn(tape->writer, "unnamed-requests",
                    "some requests have no name, and go by their handler: %s", error.text);
    for (json_t *record; (record = next_table(tape));)
        tape_record(tape, record);

    const struct event *events = (struct event *)(void *)kept->data;
    note_requests(tape, events, kept->len);
    struct throttling throttling = quota_take(&tape->quota, &tape->session->targets);
    size_t first = 0;
    do {
        struct cut part = cut;
        size_t count = MIN(kept->len - first, EVENTS_PER_RECORD);
        part.continues |= first > 0;
        part.end_ns = first + count < kept->len ? events[first + count].time_ns : cut.end_ns;
        json_t *record = slice_record(tape, part, tape->written_ns, count ? events + first : NULL, count);
        if (!first && cut.others_ns)
            json_object_set_new(record, "others_ns", json_integer(cut.others_ns));
        if (!first && tape->quota.cpus)
            json_object_set_new(record, "quota_cpus", json_real(tape->quota.cpus));
        if (!first && throttling.ns)
            json_object_update_new(record, json_pack("{sI so sf}", "throttled_ns", (json_int_t)throttling.ns,
                                                     "cgroup", json_text(throttling.cgroup), "quota_cpus",
                                                     throttling.cpus));
        tape_record(tape, record);
        tape->written_ns = part.end_ns;
        first += count;
    } while (first < kept->len);
    tape_write_commands(tape, false);
}
