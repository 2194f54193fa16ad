/* Closes the gaps in which everything stood still, as when a virtual machine is moved or the target is
 * stopped. Such a gap would count as work that no change can shorten. A sleep in a call is no pause, however
 * long and rare it is. */
#include "model/graph/reader.h"
#include "model/pause.h"

struct slice pauses_close(const struct slice *slice)
{
    const struct event *events = (const struct event *)(void *)slice->events->data;
    guint count = slice->events->len;
    struct slice closed = *slice;
    closed.events = NULL;
    g_autoptr(GHashTable) frozen = g_hash_table_new(NULL, NULL);
    int64_t paused_ns = 0;
    for (guint i = 0; i <= count; i++) {
        int64_t gap_ns =
            (i < count ? events[i].time_ns : slice->end_ns) - (i ? events[i - 1].time_ns : slice->start_ns);
        /* Such an event's thread held a CPU all through the gap, where it would have been sampled. */
        bool ran = i < count && (events[i].type == EVENT_SAMPLE || events[i].type == EVENT_STOP);
        if (gap_ns >= PAUSE_MIN_NS && (ran || g_hash_table_size(frozen))) {
            closed.events = closed.events ?: g_array_copy(slice->events);
            paused_ns += gap_ns;
        }
        if (i == count)
            break;
        if (paused_ns)
            g_array_index(closed.events, struct event, i).time_ns -= paused_ns;
        if (events[i].type == EVENT_STOP && events[i].detail == STOP_FROZEN)
            g_hash_table_add(frozen, GUINT_TO_POINTER(events[i].thread));
        else if (events[i].type == EVENT_RUN && g_hash_table_size(frozen))
            g_hash_table_remove(frozen, GUINT_TO_POINTER(events[i].thread));
    }
    closed.events = closed.events ?: g_array_ref(slice->events);
    closed.end_ns -= paused_ns;
    return closed;
}
