/* Closes the gaps in which everything stood still, as when a virtual machine is moved or the target is
 * stopped. Such a gap would count as work that no change can shorten. */
#include "model/graph/scene.h"
#include "model/replay/tunables.h"

static int64_t gap_before(const struct slice *slice, guint index)
{
    const struct event *events = (const struct event *)(void *)slice->events->data;
    return (index < slice->events->len ? events[index].time_ns : slice->end_ns) -
           (index ? events[index - 1].time_ns : slice->start_ns);
}

/* Its thread held a CPU all through the gap, where it would have been sampled. */
static bool ran_before(const struct slice *slice, guint index)
{
    uint8_t type =
        index < slice->events->len ? g_array_index(slice->events, struct event, index).type : EVENT_RUN;
    return type == EVENT_SAMPLE || type == EVENT_STOP;
}

struct slice gaps_close(const struct slice *slice, bool whole)
{
    guint count = slice->events->len, gaps = 0, stops = 0;
    for (guint i = 0; i <= count; i++) {
        gaps += gap_before(slice, i) >= GAP_MIN_NS;
        stops += i < count && g_array_index(slice->events, struct event, i).type == EVENT_STOP;
    }
    struct slice closed = *slice;
    closed.events = gaps ? g_array_copy(slice->events) : g_array_ref(slice->events);
    bool out_of_character = !whole && gaps <= GAPS_MOST && stops >= GAP_MIN_STOPS;
    int64_t paused_ns = 0;
    for (guint i = 0; gaps && i <= count; i++) {
        if (gap_before(slice, i) >= GAP_MIN_NS && (out_of_character || ran_before(slice, i)))
            paused_ns += gap_before(slice, i);
        if (i < count)
            g_array_index(closed.events, struct event, i).time_ns -= paused_ns;
    }
    closed.end_ns -= paused_ns;
    return closed;
}
