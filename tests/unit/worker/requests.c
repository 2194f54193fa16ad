/* What a service's recording holds, from the tracks to the profile's reader. */
#include "daemon/worker/recorder/allowance.h"
#include "profile/profile.h"
#include "tests/unit/worker/fake.h"

#include <signal.h>
#include <sys/socket.h>

#define REQUEST "GET /items/48151623?key=hunter2 HTTP/1.1\r\nHost: shop\r\n\r\n"
#define REPLY_BYTES 40

/* Each request has a connection of its own. */
static struct {
    int every_ms, queued_ms, served_ms;
} load = {2, 1, 1};

static void note(enum event_type type, int64_t request_ms, int ago_ms, uint32_t length)
{
    if (request_ms < 0 || request_ms % load.every_ms || !fake.tracer || !fake.tracer->recorder->recording)
        return;
    struct event event = {fake_now_ns() - ago_ms * NS_PER_MS,
                          fake_actor.pid,
                          request_ms + 1,
                          0,
                          type,
                          type == EVENT_RECEIVE ? RECEIPT_ACCEPTED : 0,
                          .offset = UINT32_MAX - 9 * request_ms,
                          .length = length};
    if (event.time_ns < fake.tracer->recorder->opened_ns)
        return;
    struct socket_record socket = {.head = {RECORD_SOCKET, .other = event.object},
                                   .stream = true,
                                   .tcp = true,
                                   .ends = {.accepted = true, .family = AF_INET, .own_port = 80}};
    fake_emit(&socket, sizeof(socket));
    if (type == EVENT_RECEIVE)
        fake_note_bytes(event, REQUEST);
    fake_note(event);
}

static void serve(void)
{
    note(EVENT_ARRIVAL, fake.ms - load.queued_ms, load.queued_ms, 0);
    note(EVENT_RECEIVE, fake.ms - load.queued_ms, 0, strlen(REQUEST));
    note(EVENT_SENT, fake.ms - load.queued_ms - load.served_ms, 0, REPLY_BYTES);
}

static struct profile *profile;

static const struct profile_recording *record(const char *options)
{
    fake.every_ms = fake.every_ms ?: serve;
    fake_run(options);
    g_autoptr(GString) text = g_string_new(NULL);
    json_foreach(line, fake.profile) {
        g_autofree char *dumped = json_dumps(line, JSON_COMPACT);
        g_string_append_printf(text, "%s\n", dumped);
    }
    cr_expect(!strstr(text->str, "hunter2") && !strstr(text->str, "48151623"));
    profile = profile_new();
    cr_assert_eq(read_bytes(profile, text->str, text->len, &(struct error){0}), 0);
    cr_assert(!profile_has_warning(profile, "damaged-lines"));
    return ((struct profile_run *)profile->runs->pdata[0])->recording;
}

static const struct slice *slice_at(const struct profile_recording *recording, guint index)
{
    for (guint i = 0; i < recording->model->slices->len; i++) {
        const struct slice *slice = &g_array_index(recording->model->slices, struct slice, i);
        if (slice->use == SLICE_REPLAYED && !index--)
            return slice;
    }
    return NULL;
}

static double length_ms(const struct slice *slice)
{
    return (double)(slice->end_ns - slice->start_ns) / NS_PER_MS;
}

Test(requests, get_their_socket_and_their_label)
{
    const struct profile_recording *recording = record("{'method': 'forecast'}");
    const GArray *events = slice_at(recording, 0)->events;
    unsigned receipts = 0;
    for (guint i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        if (event->type != EVENT_RECEIVE)
            continue;
        receipts++;
        const struct recorded_socket *socket =
            &g_array_index(recording->model->sockets, struct recorded_socket, event->object);
        cr_assert(socket->stream && socket->tcp && socket->accepted && event->length == strlen(REQUEST));
        cr_assert_str_eq(recording->addresses->pdata[socket->address - 1], "port 80");
        cr_assert(event[1].type == EVENT_MESSAGE && event[1].detail == MESSAGE_REQUEST &&
                  event[1].length == 1);
        cr_assert_str_eq(((struct profile_label *)recording->labels->pdata[event[1].object - 1])->name,
                         "GET /items/*");
    }
    cr_expect_gt(receipts, 1900);
    cr_expect_eq(g_array_index(recording->model->threads, struct recorded_thread, 1).process, 1);
}

Test(requests, have_no_label_if_endpoints_are_plain)
{
    const struct profile_recording *recording = record("{'method': 'forecast', 'endpoints': 'plain'}");
    cr_expect_eq(recording->labels->len, 0);
    cr_expect_gt(recording->model->sockets->len, 1900);
}

static void end_the_reader_of_protocols(void)
{
    serve();
    g_autofree char *children = NULL;
    if (fake.ms != 2000 || !g_file_get_contents("/proc/thread-self/children", &children, NULL, NULL))
        return;
    for (char *at = children; *at; at++) {
        pid_t child = (pid_t)strtol(at, &at, 10);
        g_autofree char *path = g_strdup_printf("/proc/%d/comm", child), *name = NULL;
        if (g_file_get_contents(path, &name, NULL, NULL) && g_str_has_prefix(name, "causald-proto"))
            kill(child, SIGKILL);
    }
}

Test(requests, are_still_recorded_once_their_protocol_cannot_be_read)
{
    fake.every_ms = end_the_reader_of_protocols;
    cr_expect_gt(record("{'method': 'forecast'}")->model->sockets->len, 1900);
    cr_expect(profile_has_warning(profile, "unnamed-requests"));
}

Test(requests, keep_an_arrival_from_before_the_last_write)
{
    load.queued_ms = 70;
    const GArray *events = slice_at(record("{'method': 'forecast'}"), 0)->events;
    int64_t arrived_ns[4096] = {0};
    unsigned waits = 0;
    for (guint i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        cr_assert(!i || event[-1].time_ns <= event->time_ns);
        if (event->type == EVENT_ARRIVAL)
            arrived_ns[event->object] = event->time_ns;
        if (event->type != EVENT_RECEIVE || !arrived_ns[event->object])
            continue;
        cr_assert_float_eq((double)(event->time_ns - arrived_ns[event->object]), 70e6, 2000);
        waits++;
    }
    cr_expect_gt(waits, 1900);
}

#define USUAL "{'method': 'auto', 'duration_ns': 60000000000}"

Test(requests, are_recorded_for_ten_seconds_if_they_are_many)
{
    const struct slice *slice = slice_at(record(USUAL), 0);
    cr_expect_float_eq(length_ms(slice), 10000, 100);
    cr_expect_eq(fake.brakes_started, 0);
}

static void serve_a_tier(void)
{
    note(EVENT_DELIVER, fake.ms - load.queued_ms, 0, 0);
    serve();
}

Test(requests, are_not_what_the_target_asks_of_itself)
{
    load.every_ms = 5;
    fake.every_ms = serve_a_tier;
    const struct slice *slice = slice_at(record(USUAL), 0);
    cr_expect_float_eq(length_ms(slice), 10000, 100);
}

Test(requests, are_recorded_for_longer_if_they_are_few)
{
    load.every_ms = 5;
    const struct slice *slice = slice_at(record(USUAL), 0);
    cr_expect_float_eq(length_ms(slice), 16000, 1000);
}

static double longest_slice_ms(void)
{
    fake.recorder_ns_each_ms = 50 * NS_PER_US;
    const struct profile_recording *recording = record("{'method': 'forecast', 'duration_ns': 60000000000}");
    cr_expect_lt((double)fake.hooked_ms * 0.05, 61000 * RECORDER_HOOK_SHARE);
    double longest_ms = 0;
    for (guint i = 0; slice_at(recording, i); i++)
        longest_ms = fmax(longest_ms, length_ms(slice_at(recording, i)));
    return longest_ms;
}

Test(requests, get_short_slices_if_they_are_short)
{
    load.queued_ms = 0;
    cr_expect_lt(longest_slice_ms(), 400);
}

Test(requests, get_long_slices_at_the_same_cost_if_they_are_long)
{
    load.served_ms = 150;
    cr_expect_gt(longest_slice_ms(), 1200);
}

Test(slices, of_two_hosts_open_together_also_where_one_has_fewer)
{
    struct allowance fine, coarse;
    allowance_init(&fine, 0.01, 0);
    allowance_init(&coarse, 0.002, 0);
    allowance_stretch(&fine, 1, INT64_MAX);
    allowance_stretch(&coarse, 4, INT64_MAX);
    fine.cost_ns = coarse.cost_ns = 0;
    int64_t fine_ns = 1700000000 * NS_PER_S, coarse_ns = fine_ns + 123456789, least_ns = INT64_MAX,
            most_ns = 0;
    for (int i = 0; i < 50; i++) {
        int64_t last_ns = coarse_ns;
        coarse_ns += 100 * NS_PER_MS + allowance_rest_ns(&coarse, coarse_ns + 100 * NS_PER_MS, 0);
        while (fine_ns < coarse_ns)
            fine_ns += 20 * NS_PER_MS + allowance_rest_ns(&fine, fine_ns + 20 * NS_PER_MS, 1);
        cr_assert_eq(fine_ns, coarse_ns);
        least_ns = i ? MIN(least_ns, coarse_ns - last_ns) : least_ns;
        most_ns = i ? MAX(most_ns, coarse_ns - last_ns) : most_ns;
    }
    cr_expect_gt(most_ns - least_ns, 200 * NS_PER_MS, "they must not keep step with a load");
}

static void share_the_cpu(void)
{
    serve();
    if (fake.tracer && fake.tracer->recorder->recording)
        ((struct track_head *)fake.tracer->tracks)->others_ns += 300 * NS_PER_US;
}

Test(slices, tell_what_others_took_of_the_cpus)
{
    fake.every_ms = share_the_cpu;
    fake.recorder_ns_each_ms = 100 * NS_PER_US;
    const struct profile_recording *recording = record("{'method': 'forecast'}");
    cr_assert(slice_at(recording, 2));
    for (guint i = 0; slice_at(recording, i); i++)
        cr_expect_float_eq(slice_at(recording, i)->others_ns / NS_PER_MS,
                           0.3 * length_ms(slice_at(recording, i)), 0.4);
}

static int64_t followed_ms;

/* The first slice leaves a request unanswered for so long. */
static int64_t late_ms;

static void answer_late(void)
{
    static int64_t asked_ms, asked_ns;
    serve();
    if (!fake.tracer)
        return;
    struct track_head *track = (struct track_head *)fake.tracer->tracks;
    bool hooked = fake.tracer->hooks & HOOKS_TRANSFERS;
    followed_ms += hooked && !(fake.tracer->hooks & HOOKS_RECORDER);
    if (!asked_ms && fake.tracer->recorder->recording) {
        asked_ms = fake.ms;
        asked_ns = fake_now_ns();
        track->unanswered++;
    } else if (asked_ms && fake.ms == asked_ms + late_ms && hooked) {
        track->unanswered--;
        fake_emit(&(struct reply_record){{RECORD_REPLY, .other = 1}, asked_ns, fake_now_ns()},
                  sizeof(struct reply_record));
    }
}

static const GArray *late_replies(int64_t after_ms)
{
    late_ms = after_ms;
    fake.every_ms = answer_late;
    fake.recorder_ns_each_ms = 200 * NS_PER_US;
    return record("{'method': 'forecast', 'duration_ns': 10000000000}")->model->replies;
}

Test(requests, are_followed_beyond_their_slice_until_their_reply)
{
    const GArray *replies = late_replies(2500);
    cr_assert_eq(replies->len, 1);
    const struct late_reply *reply = (const void *)replies->data;
    cr_expect_float_eq((double)(reply->replied_ns - reply->asked_ns), 2.5e9, 2e6);
    cr_expect_lt(followed_ms, 3100);
}

Test(requests, are_not_followed_beyond_the_allowance)
{
    fake.following_ns_each_ms = 20 * NS_PER_US;
    cr_expect_eq(late_replies(9000)->len, 0);
    cr_expect_lt((double)followed_ms * 0.02, 10000 * RECORDER_HOOK_SHARE / 2);
}
