#include "profile/recorded.h"

#include "base/json.h"
#include "base/order.h"
#include "profile/events.h"

#define MOST_TIME_NS 0x1p53 /* a double holds it exactly */
#define MOST_COST_NS 1e9
#define MOST_LOST 0.1 /* of the slices; the rest of a recording that lost more may be of other phases */

static void path_free(void *data)
{
    struct profile_path *path = data;
    g_ptr_array_unref(path->frames);
    g_ptr_array_unref(path->locations);
    g_free(path);
}

static void command_free(void *command)
{
    g_ptr_array_unref(((struct profile_command *)command)->files);
    g_free(command);
}

void recorded_free(struct profile_recording *recording)
{
    if (!recording)
        return;
    recording_free(recording->model);
    g_ptr_array_unref(recording->points);
    g_ptr_array_unref(recording->paths);
    g_ptr_array_unref(recording->thread_names);
    g_array_unref(recording->parked);
    g_ptr_array_unref(recording->commands);
    g_ptr_array_unref(recording->labels);
    g_ptr_array_unref(recording->addresses);
    g_hash_table_unref(recording->functions);
    g_free(recording->listener);
    g_free(recording);
}

static struct recorded_point point_from(const json_t *entry, const struct profile_point *point, bool *damaged)
{
    struct fields fields = {entry, false};
    struct recorded_point read = {point->latency, json_is_null(json_object_get(entry, "counter")), 0};
    if (!read.uncounted)
        read.counter =
            (uint32_t)field_number(&fields, "counter", 0, RECORDING_MAX_COUNTERS - 1 - read.latency);
    *damaged |= fields.damaged;
    return read;
}

struct profile_recording *recorded_new(struct fields *fields, GPtrArray *points)
{
    struct profile_recording *recording = g_new(struct profile_recording, 1);
    *recording =
        (struct profile_recording){.model = recording_new(),
                                   .points = g_ptr_array_ref(points),
                                   .paths = g_ptr_array_new_with_free_func(path_free),
                                   .thread_names = g_ptr_array_new(),
                                   .parked = g_array_new(false, false, sizeof(struct profile_parked)),
                                   .commands = g_ptr_array_new_with_free_func(command_free),
                                   .labels = g_ptr_array_new_with_free_func(g_free),
                                   .addresses = g_ptr_array_new(),
                                   .functions = g_hash_table_new(NULL, NULL)};
    recording->model->cpus = (unsigned)field_number(fields, "cpus", 1, RECORDING_MAX_CPUS);
    fields->damaged |= !points->len || points->len > RECORDING_MAX_COUNTERS;
    for (guint i = 0; i < points->len && !fields->damaged; i++) {
        const json_t *entry = json_array_get(json_object_get(fields->record, "points"), i);
        struct recorded_point point = point_from(entry, points->pdata[i], &fields->damaged);
        struct profile_point *named = points->pdata[i];
        named->whole_work |= point.uncounted && g_str_equal(named->name, "work");
        g_array_append_val(recording->model->points, point);
    }
    if (fields->damaged)
        g_clear_pointer(&recording, recorded_free);
    return recording;
}

void recorded_add_threads(struct profile_recording *recording, struct fields *fields)
{
    GArray *threads = recording->model->threads;
    guint before = threads->len;
    const json_t *rows = json_object_get(fields->record, "threads");
    field_number(fields, "first", before, before);
    fields->damaged |= !json_is_array(rows);
    for (size_t i = 0; i < json_array_size(rows) && !fields->damaged; i++) {
        json_int_t group, process = json_integer_value(json_array_get(json_array_get(rows, i), 3));
        int candidate;
        fields->damaged = json_unpack(json_array_get(rows, i), "[Ib]", &group, &candidate) < 0 || group < 0 ||
                          group > UINT32_MAX || process < 0 || process > threads->len;
        if (fields->damaged)
            break;
        struct recorded_thread thread = {(uint32_t)group, candidate ? THREAD_CANDIDATE : THREAD_PEER,
                                         (uint32_t)process, 0};
        g_array_append_val(threads, thread);
    }
    if (fields->damaged)
        g_array_set_size(threads, before);
}

static const char scheduler[] = "scheduler";

/* Which of its ways to sleep it takes depends on what its last task did, and on the other threads. */
static bool lacks_tasks(const GPtrArray *frames)
{
    static const char *const sleeps[] = {"runtime.mPark",
                                         "runtime.stopm",
                                         "runtime.netpoll",
                                         "runtime.findRunnable",
                                         "runtime.findrunnable",
                                         "runtime.sysmon",
                                         NULL};
    ptr_array_foreach(const struct profile_frame, frame, frames)
        if (g_strv_contains(sleeps, frame->function))
            return true;
    return false;
}

/* The innermost function of the program's own, since all threads use the same few of a library. */
static const char *function_of(const GPtrArray *frames)
{
    for (guint i = 0; i < frames->len; i++)
        if (((const struct profile_frame *)frames->pdata[i])->in_scope)
            return ((const struct profile_frame *)frames->pdata[i])->function;
    return frames->len ? ((const struct profile_frame *)frames->pdata[0])->function : NULL;
}

static bool is_spinning(const GPtrArray *frames)
{
    for (guint i = 0; i < MIN(frames->len, SPIN_MOST_FRAMES); i++) {
        const struct profile_frame *frame = frames->pdata[i];
        if (frame->spins || frame->in_scope)
            return frame->spins;
    }
    return false;
}

struct profile_path *recorded_append_path(struct profile_recording *recording, GPtrArray *frames,
                                          GPtrArray *locations)
{
    GArray *stacks = recording->model->stacks;
    void *function = (char *)(lacks_tasks(frames) ? scheduler : function_of(frames));
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(recording->functions, function));
    if (!number)
        g_hash_table_insert(recording->functions, function, GUINT_TO_POINTER(number = stacks->len));
    if (function == scheduler)
        recording->model->scheduler = number;
    struct profile_path *path = g_new(struct profile_path, 1);
    *path = (struct profile_path){
        .id = stacks->len, .frames = g_ptr_array_ref(frames), .locations = g_ptr_array_ref(locations)};
    g_ptr_array_add(recording->paths, path);
    g_array_append_val(stacks, number);
    if (is_spinning(frames))
        g_array_index(g_array_set_size(recording->model->spins, stacks->len), bool, stacks->len - 1) = true;
    return path;
}

void recorded_add_path(struct profile_recording *recording, struct fields *fields, GPtrArray *frames,
                       GPtrArray *locations)
{
    field_number(fields, "id", recording->model->stacks->len, recording->model->stacks->len);
    if (!fields->damaged)
        recorded_append_path(recording, frames, locations);
}

static bool is_known(const struct profile_recording *recording, const struct event *event)
{
    const struct recording *model = recording->model;
    if (!event->thread || event->thread >= model->threads->len)
        return false;
    if (event->type == EVENT_WAKE || event->type == EVENT_LAUNCH || event->type == EVENT_AWAIT)
        return event->object && event->object < model->threads->len;
    if (event->type == EVENT_STOP || event->type == EVENT_SAMPLE || event->type == EVENT_AWAITED ||
        event->type == EVENT_CALLER)
        return event->object < model->stacks->len;
    if (event->type == EVENT_MESSAGE)
        return event->object <= recording->labels->len;
    if (recording->lists_sockets && event_names_socket(event))
        return event->object && event->object < model->sockets->len;
    return true;
}

static struct slice slice_from(struct fields *fields, int64_t earliest_ns)
{
    static const char *const uses[] = {
        [SLICE_REPLAYED] = "replayed", [SLICE_COUNTED] = "counted", [SLICE_SAMPLED] = "sampled"};
    struct slice slice = {.probed = json_member_true(fields->record, "probed")};
    const char *use = field_text(fields, "use");
    while (slice.use < SLICE_SAMPLED && !g_str_equal(use, uses[slice.use]))
        slice.use++;
    fields->damaged |= !g_str_equal(use, uses[slice.use]);
    slice.start_ns = (int64_t)field_number(fields, "start_ns", (double)earliest_ns, MOST_TIME_NS);
    slice.end_ns = (int64_t)field_number(fields, "end_ns", (double)slice.start_ns, MOST_TIME_NS);
    slice.others_ns = field_optional_amount(fields, "others_ns");
    slice.costs.event_ns = field_number(fields, "event_ns", 0, MOST_COST_NS);
    slice.costs.sample_ns = field_number(fields, "sample_ns", 0, MOST_COST_NS);
    for (size_t i = 0; i < TRAPS; i++) {
        const json_t *cost = json_array_get(json_object_get(fields->record, "trap_ns"), i);
        slice.costs.trap_ns[i] = json_number_value(cost);
        fields->damaged |=
            !json_is_number(cost) || slice.costs.trap_ns[i] < 0 || slice.costs.trap_ns[i] > MOST_COST_NS;
    }
    return slice;
}

/* A request has at least a byte of its thread's last send or receipt, which may lie in the record before. */
static bool counts_are_possible(const struct profile_recording *recording, const GArray *events)
{
    g_autofree uint32_t *bytes = g_new0(uint32_t, recording->model->threads->len);
    array_foreach(const struct event, event, events) {
        if (event->type == EVENT_SENT || event->type == EVENT_RECEIVE)
            bytes[event->thread] = event->length;
        if (event->type == EVENT_MESSAGE && event->length > (bytes[event->thread] ?: UINT16_MAX))
            return false;
    }
    return true;
}

static bool read_events(const struct profile_recording *recording, struct fields *fields,
                        const struct slice *slice)
{
    size_t count = (size_t)field_number(fields, "count", 0, EVENTS_MOST_READ);
    const char *text = field_text(fields, "events");
    if (fields->damaged || events_decode(text, count, slice->start_ns, slice->end_ns, slice->events) < 0)
        return false;
    for (guint i = 0; i < count; i++)
        if (!is_known(recording, &g_array_index(slice->events, struct event, i)))
            return false;
    return counts_are_possible(recording, slice->events);
}

static void count_events(struct profile_recording *recording, const GArray *events)
{
    recording->records++;
    for (guint i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        if (!event->object ||
            (event->type != EVENT_SAMPLE && event->type != EVENT_STOP && event->type != EVENT_CALLER))
            continue;
        struct profile_path *path = recording->paths->pdata[event->object - 1];
        path->samples += event->type == EVENT_SAMPLE;
        path->sleeps += event->type != EVENT_SAMPLE;
        recording->samples += event->type == EVENT_SAMPLE;
    }
}

/* An arrival is written once its data is read. If its time had been written by then, it is among the first of
 * the next record, and its length says by how many microseconds it was earlier. Returns `count`, less those.
 */
static guint take_back_arrivals(const struct slice *slice, struct event *events, guint count, GArray *early)
{
    guint kept = 0;
    for (guint i = 0; i < count; i++) {
        struct event event = events[i];
        int64_t early_ns = event.type == EVENT_ARRIVAL ? event.length * NS_PER_US : 0;
        event.time_ns -= early_ns;
        event.length = early_ns ? 0 : event.length;
        if (!early_ns)
            events[kept++] = event;
        else if (slice && event.time_ns >= slice->start_ns && event.time_ns <= slice->end_ns)
            g_array_append_val(early, event);
    }
    return kept;
}

COMPARATOR(by_time, struct event, ORDER(a.time_ns, b.time_ns));

/* From the end, so that only what is later than the first of them moves. */
static void merge_arrivals(GArray *into, GArray *early)
{
    g_array_sort(early, by_time);
    guint old = into->len, left = early->len;
    struct event *events = (struct event *)(void *)g_array_set_size(into, old + left)->data;
    for (guint at = into->len; left;) {
        const struct event *arrival = &g_array_index(early, struct event, left - 1);
        bool later = old && events[old - 1].time_ns > arrival->time_ns;
        events[--at] = later ? events[--old] : *arrival;
        left -= !later;
    }
}

size_t recorded_add_slice(struct profile_recording *recording, struct fields *fields)
{
    GArray *slices = recording->model->slices;
    struct slice *last = slices->len ? &g_array_index(slices, struct slice, slices->len - 1) : NULL;
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct event));
    struct slice slice = slice_from(fields, last ? last->end_ns : 0);
    slice.events = events;
    fields->damaged = !read_events(recording, fields, &slice);
    size_t count = events->len;
    recording->damaged += fields->damaged;
    if (fields->damaged)
        return count;
    count_events(recording, events);

    bool continues = json_member_true(fields->record, "continues");
    bool adjoins = last && last->end_ns == slice.start_ns;
    recording->gaps += continues && !adjoins;
    bool extends = continues && adjoins && last->use == slice.use && last->probed == slice.probed;
    g_autoptr(GArray) early = g_array_new(false, false, sizeof(struct event));
    g_array_set_size(events, take_back_arrivals(extends ? last : NULL, (struct event *)(void *)events->data,
                                                events->len, early));
    if (extends) {
        merge_arrivals(last->events, early);
        last->others_ns += slice.others_ns;
        g_array_append_vals(last->events, events->data, events->len);
        last->end_ns = slice.end_ns;
        return count;
    }
    slice.events = g_steal_pointer(&events);
    g_array_append_val(slices, slice);
    return count;
}

void recorded_complete(struct profile_recording *recording, struct fields *fields)
{
    unsigned cpus = (unsigned)field_number(fields, "cpus", 1, RECORDING_MAX_CPUS);
    if (fields->damaged)
        return;
    recording->complete = true;
    recording->model->whole = json_member_true(fields->record, "whole");
    recording->model->cpus = cpus;
    recording->listener =
        recording->listener ?: g_strdup(json_string_value(json_object_get(fields->record, "listener")));
}

void recorded_judge(struct profile *profile, struct profile_run *run)
{
    struct profile_recording *recording = run->recording;
    if (!recording)
        return;
    size_t lost =
        MAX(recording->damaged + (recording->complete ? recording->unreadable : 0), recording->gaps);
    if (lost && (recording->model->whole || (double)lost > MOST_LOST * (double)recording->records)) {
        profile_warn(profile, "damaged-recording",
                     "The recording in %s has lost too much to give a forecast. Copy the file again, or "
                     "record again.",
                     run->source);
        g_clear_pointer(&run->recording, recorded_free);
    } else if (lost) {
        profile_warn(profile, "damaged-recording",
                     "The recording in %s has lost %zu of its %zu parts. The forecast is of the rest.",
                     run->source, lost, lost + recording->records);
    } else if (!recording->complete) {
        profile_warn(profile, "partial-recording",
                     "The recording in %s has no end. The forecast is of what ran until then, and knows "
                     "nothing of later phases.",
                     run->source);
    }
}
