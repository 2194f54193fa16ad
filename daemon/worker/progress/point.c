#include "daemon/worker/progress/point.h"

#include "model/keys.h"

#define PAIRED_SHARE 0.9

static struct point_reading read_throughput(const struct point *point, const struct triggers *triggers,
                                            int64_t since_ns)
{
    struct counter counter = triggers_read(triggers, point->counter);
    return (struct point_reading){.count = counter.count,
                                  .at_event = counter.last_ns >= since_ns,
                                  .virtual_ns = counter.last_virtual_ns};
}

/* By Little's law, the latencies add up to the time integral of the number in flight. */
static struct point_reading read_latency(const struct point *point, const struct triggers *triggers,
                                         int64_t since_ns G_GNUC_UNUSED)
{
    struct counter begin = triggers_read(triggers, point->counter), end;
    for (int tries = 0; tries < 8; tries++) {
        end = triggers_read(triggers, point->counter + 1);
        struct counter again = triggers_read(triggers, point->counter);
        bool settled = again.queued == begin.queued;
        begin = again;
        if (settled)
            break;
    }
    uint64_t open_ns = (begin.queued - end.queued) * (uint64_t)tracer_virtual_ns(triggers->session->tracer);
    return (struct point_reading){.count = end.count,
                                  .virtual_ns =
                                      (int64_t)(end.virtual_sum_ns - begin.virtual_sum_ns + open_ns),
                                  .end = end,
                                  .keys_shared = begin.misfits};
}

static struct point_reading read_mark(const struct point *point,
                                      const struct triggers *triggers G_GNUC_UNUSED,
                                      int64_t since_ns G_GNUC_UNUSED)
{
    return (struct point_reading){.count = point->mark->count, .virtual_ns = (int64_t)point->in_flight_ns};
}

static void poll_marks(struct point *point, int64_t virtual_ns)
{
    uint64_t ended = point->mark->count, in_flight = point->begin->count - ended;
    if (point->polled_ns)
        point->in_flight_ns += in_flight * (uint64_t)(virtual_ns - point->polled_ns);
    point->polled_ns = virtual_ns;
}

static struct point_span span_plain(const struct point_reading *from, const struct point_reading *to,
                                    int64_t clock_ns G_GNUC_UNUSED)
{
    return (struct point_span){.count = to->count - from->count,
                               .virtual_ns =
                                   MAX((int64_t)((uint64_t)to->virtual_ns - (uint64_t)from->virtual_ns), 0)};
}

/* From event to event if it can be: with an event at one end only, time would be cut off. */
static struct point_span span_throughput(const struct point_reading *from, const struct point_reading *to,
                                         int64_t clock_ns)
{
    if (from->at_event && to->at_event)
        return span_plain(from, to, clock_ns);
    return (struct point_span){.count = to->count - from->count, .virtual_ns = MAX(clock_ns, 0)};
}

/* By keys where those fit, else by threads, else by order. A thread that takes up several requests before it
 * ends one pairs only some, and those wrongly. */
static struct point_span span_latency(const struct point_reading *from, const struct point_reading *to,
                                      int64_t clock_ns)
{
    struct point_span span = span_plain(from, to, clock_ns);
    const struct counter *first = &from->end, *last = &to->end;
    uint64_t keyed = last->keyed - first->keyed, paired = last->paired - first->paired;
    if (keyed && keys_fit((double)keyed, (double)(last->misfits - first->misfits), to->keys_shared))
        return (struct point_span){.count = keyed,
                                   .virtual_ns = (int64_t)(last->keyed_sum_ns - first->keyed_sum_ns)};
    if (paired && (double)paired >= PAIRED_SHARE * (double)span.count)
        return (struct point_span){.count = paired,
                                   .virtual_ns = (int64_t)(last->paired_sum_ns - first->paired_sum_ns)};
    span.unpaired = span.count > 1;
    return span;
}

const struct point_kind point_kinds[] = {
    [POINT_THROUGHPUT] = {.timed = true, .read = read_throughput, .span = span_throughput},
    [POINT_LATENCY] = {.latency = true, .timed = true, .read = read_latency, .span = span_latency},
    [POINT_COZ_THROUGHPUT] = {.read = read_mark, .span = span_throughput},
    [POINT_COZ_LATENCY] = {.latency = true, .read = read_mark, .span = span_plain, .poll = poll_marks},
};
