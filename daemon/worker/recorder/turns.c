#include "daemon/worker/recorder/turns.h"

/* A holder that takes longer to give way lets the waiter sleep again, and then really wakes it. */
#define GIVING_WAY_NS 1000000
#define GIVING_WAY_EVENTS 512

void turns_init(struct turns *turns)
{
    *turns = (struct turns){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
                            g_hash_table_new(NULL, NULL)};
}

void turns_clear(struct turns *turns)
{
    g_hash_table_unref(turns->keys);
    g_hash_table_unref(turns->processes);
    g_hash_table_unref(turns->waiting);
}

void turns_note(struct turns *turns, const struct sample_record *record)
{
    g_hash_table_add(turns->keys, GUINT_TO_POINTER(record->place));
    g_hash_table_insert(turns->processes, GUINT_TO_POINTER(record->head.tid),
                        GUINT_TO_POINTER(record->head.pid));
}

static bool stops_at_lock(const struct turns *turns, const struct event *event)
{
    return event->type == EVENT_STOP && g_hash_table_contains(turns->keys, GUINT_TO_POINTER(event->object));
}

/* Whether the thread of the last event had its CPU at the first already. */
static bool ran_since(const struct event *first, const struct event *last)
{
    for (; first < last; first++)
        if (first->type == EVENT_RUN && first->thread == last->thread)
            return false;
    return true;
}

static const struct event *find_giving_way(const struct turns *turns, const struct event *alarm, size_t count)
{
    const void *process = g_hash_table_lookup(turns->processes, GUINT_TO_POINTER(alarm->thread));
    for (const struct event *event = alarm + 1; process && event < alarm + MIN(count, GIVING_WAY_EVENTS) &&
                                                event->time_ns - alarm->time_ns < GIVING_WAY_NS;
         event++)
        if (stops_at_lock(turns, event) && event->thread != alarm->thread &&
            g_hash_table_lookup(turns->processes, GUINT_TO_POINTER(event->thread)) == process &&
            ran_since(alarm, event))
            return event;
    return NULL;
}

void turns_read(struct turns *turns, struct event *events, size_t count)
{
    if (!g_hash_table_size(turns->keys))
        return;
    void *thread = GUINT_TO_POINTER(events->thread);
    if (stops_at_lock(turns, events))
        g_hash_table_add(turns->waiting, thread);
    else if (events->type == EVENT_RUN)
        g_hash_table_remove(turns->waiting, thread);
    if (events->type != EVENT_ALARM || events->detail != ALARM_TIMER ||
        !g_hash_table_contains(turns->waiting, thread))
        return;
    const struct event *stop = find_giving_way(turns, events, count);
    if (stop)
        *events = (struct event){events->time_ns, stop->thread, events->thread,
                                 stop->place,     EVENT_WAKE,   .detail = 0};
}
