/* A runtime waits for its GPU by sleeping, spinning or both, and has threads of its own that pass the news on
 * or even run the kernels. None of that would take as long with a faster kernel. So each such wait becomes
 * one sleep, which EVENT_AWAITED ends, and those threads are left out. In that event, `place` becomes the
 * GPU. */
#include "model/graph/reader.h"

/* A thread's call that may wait, as indexes of events. */
struct sync {
    guint begin, woken, done, end; /* `woken` is its latest wake-up, and `done` where the work ended */
};

bool *syncs_find_servants(const struct recording *recording)
{
    bool *servants = g_new0(bool, recording->threads->len), any = false;
    for (guint i = 0; i < recording->slices->len; i++) {
        const GArray *events = g_array_index(recording->slices, struct slice, i).events;
        for (guint j = 0; j < events->len; j++) {
            const struct event *event = &g_array_index(events, struct event, j);
            any |= event->type >= EVENT_LAUNCH && event->type <= EVENT_SERVES;
            if (event->type == EVENT_SERVES || event->type == EVENT_LAUNCH)
                servants[event->thread] = event->type == EVENT_SERVES;
        }
    }
    if (!any)
        g_clear_pointer(&servants, g_free);
    return servants;
}

static uint32_t subject_of(const struct event *event)
{
    return event->type == EVENT_WAKE ? event->object : event->thread;
}

/* A wake-up shortly before the return was the end of the work. After an earlier one, the thread spun. */
static guint work_ends(const struct event *events, const struct sync *sync)
{
    int64_t end_ns = events[sync->end].time_ns;
    bool woken_for_it =
        sync->woken > sync->begin && (double)(end_ns - events[sync->woken].time_ns) <
                                         SYNC_WAKING_SHARE * (double)(end_ns - events[sync->begin].time_ns);
    return woken_for_it ? sync->woken : sync->end;
}

/* By the index of its first event, each call that both begins and ends in the slice. */
static GHashTable *find_syncs(const struct event *events, guint count)
{
    GHashTable *syncs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) open = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < count; i++) {
        void *thread = GUINT_TO_POINTER(subject_of(&events[i]));
        struct sync *sync = g_hash_table_lookup(open, thread);
        if (events[i].type == EVENT_AWAIT) {
            g_hash_table_insert(open, thread, g_memdup2(&(struct sync){.begin = i}, sizeof(*sync)));
        } else if (sync && (events[i].type == EVENT_WAKE || events[i].type == EVENT_ALARM)) {
            sync->woken = i;
        } else if (sync && events[i].type == EVENT_AWAITED) {
            sync->end = i;
            sync->done = events[i].detail == AWAITED_NOTHING ? sync->begin : work_ends(events, sync);
            g_hash_table_steal(open, thread);
            g_hash_table_insert(syncs, GUINT_TO_POINTER(sync->begin), sync);
        }
    }
    return syncs;
}

static struct event ending(const struct event *events, const struct sync *sync)
{
    struct event event = events[sync->end];
    event.time_ns = events[sync->done].time_ns;
    event.place = events[sync->begin].object;
    return event;
}

void syncs_simplify(struct slice *slice, const bool *servants)
{
    g_autoptr(GArray) before = slice->events;
    const struct event *events = (const struct event *)(void *)before->data;
    g_autoptr(GHashTable) syncs = find_syncs(events, before->len);
    g_autoptr(GHashTable) waiting = g_hash_table_new(NULL, NULL); /* struct sync by thread */
    slice->events = g_array_new(false, false, sizeof(struct event));
    for (guint i = 0; i < before->len; i++) {
        struct event event = events[i];
        void *subject = GUINT_TO_POINTER(subject_of(&event));
        const struct sync *begun = g_hash_table_lookup(syncs, GUINT_TO_POINTER(i));
        const struct sync *sync = begun ?: g_hash_table_lookup(waiting, subject);
        if (servants[subject_of(&event)])
            continue;
        if (sync && sync->done == i) {
            event = ending(events, sync);
            g_hash_table_remove(waiting, subject);
        } else if (begun) {
            event = (struct event){event.time_ns, event.thread, 0,
                                   event.place,   EVENT_STOP,   .detail = STOP_ASLEEP};
            g_hash_table_insert(waiting, subject, (void *)begun);
        } else if (sync || (event.type >= EVENT_AWAIT && event.type <= EVENT_SERVES)) {
            continue;
        } else if (event.type == EVENT_WAKE &&
                   (servants[event.thread] ||
                    g_hash_table_contains(waiting, GUINT_TO_POINTER(event.thread)))) {
            event = (struct event){event.time_ns, event.object, 0, 0, EVENT_ALARM, .detail = ALARM_DEVICE};
        }
        g_array_append_val(slice->events, event);
    }
}
