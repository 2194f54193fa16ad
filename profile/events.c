#include "profile/events.h"

#include <errno.h>
#include <stdbool.h>
#include <zstd.h>

#define TICK_NS 32
#define MOST_EVENT_BYTES 36
#define STREAMS 4096

static bool has_range(const struct event *event)
{
    return event->type == EVENT_SENT || event->type == EVENT_RECEIVE || event->type == EVENT_ARRIVAL ||
           event->type == EVENT_MESSAGE;
}

/* An offset is stored less the one that is expected here, and is then mostly 0. */
static uint32_t *expected_offset(uint32_t *ends, const struct event *event)
{
    return event->type == EVENT_MESSAGE ? ends + STREAMS
                                        : ends + (2 * event->object + (event->type == EVENT_SENT)) % STREAMS;
}

static void expect_next(uint32_t *expected, const struct event *event)
{
    bool moves = event->offset && (event->type == EVENT_SENT || event->type == EVENT_RECEIVE);
    *expected = event->offset + (moves ? event->length : 0);
}

static uint8_t *put_number(uint8_t *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at = (uint8_t)number;
    return at + 1;
}

char *events_encode(const struct event *events, size_t count, int64_t start_ns)
{
    g_autofree uint8_t *plain = g_malloc(count * MOST_EVENT_BYTES + 1);
    uint8_t *at = plain;
    for (size_t i = 0; i < count; i++)
        at = put_number(at, events[i].type % 16 + 16U * events[i].detail + events[i].type / 16 * 128U);
    for (size_t i = 0; i < count; i++)
        at = put_number(at, (events[i].time_ns - start_ns) / TICK_NS -
                                (i ? (events[i - 1].time_ns - start_ns) / TICK_NS : 0));
    for (size_t i = 0; i < count; i++)
        at = put_number(at, events[i].thread);
    for (size_t i = 0; i < count; i++)
        at = put_number(at, events[i].object);
    for (size_t i = 0; i < count; i++)
        at = put_number(at, events[i].place);
    uint32_t ends[STREAMS + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        const struct event *event = &events[i];
        if (!has_range(event))
            continue;
        uint32_t *expected = expected_offset(ends, event);
        at = put_number(put_number(at, event->offset - *expected), event->length);
        expect_next(expected, event);
    }
    size_t room = ZSTD_compressBound(at - plain);
    g_autofree uint8_t *packed = g_malloc(room);
    ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, true);
    size_t size = ZSTD_compress2(context, packed, room, plain, at - plain);
    ZSTD_freeCCtx(context);
    g_assert(!ZSTD_isError(size));
    return g_base64_encode(packed, size);
}

struct cursor {
    const uint8_t *at, *end;
    bool damaged;
};

static uint64_t next_number(struct cursor *cursor, uint64_t most)
{
    uint64_t number = 0;
    for (unsigned shift = 0; cursor->at < cursor->end && shift < 63; shift += 7) {
        number |= (uint64_t)(*cursor->at & 0x7f) << shift;
        if (*cursor->at++ >= 0x80)
            continue;
        cursor->damaged |= number > most;
        return MIN(number, most);
    }
    cursor->damaged = true;
    return 0;
}

static void read_columns(struct cursor *cursor, struct event *events, size_t count, int64_t time_ns,
                         int64_t end_ns)
{
    static const uint8_t details[EVENT_TYPES] = {[EVENT_RUN] = 1,
                                                 [EVENT_STOP] = STOP_FROZEN,
                                                 [EVENT_WAKE] = 1,
                                                 [EVENT_ALARM] = ALARM_MESSAGE,
                                                 [EVENT_RECEIVE] = RECEIPT_END,
                                                 [EVENT_PROGRESS] = TRAPS - 1,
                                                 [EVENT_PROBE] = TRAPS - 1,
                                                 [EVENT_AWAITED] = AWAITED_ROOM,
                                                 [EVENT_MESSAGE] = MESSAGE_CONTROL};
    for (size_t i = 0; i < count; i++) {
        uint64_t both = next_number(cursor, UINT8_MAX);
        events[i] = (struct event){.type = both % 16 + both / 128 * 16, .detail = both / 16 % 8};
        cursor->damaged |= events[i].type >= EVENT_TYPES || events[i].detail > details[events[i].type];
    }
    for (size_t i = 0; i < count; i++)
        events[i].time_ns = time_ns += TICK_NS * (int64_t)next_number(cursor, (end_ns - time_ns) / TICK_NS);
    for (size_t i = 0; i < count; i++)
        events[i].thread = next_number(cursor, UINT32_MAX);
    for (size_t i = 0; i < count; i++)
        events[i].object = next_number(cursor, UINT32_MAX);
    for (size_t i = 0; i < count; i++)
        events[i].place = next_number(cursor, UINT32_MAX);
}

static void read_ranges(struct cursor *cursor, struct event *events, size_t count)
{
    uint32_t ends[STREAMS + 1] = {0};
    for (struct event *event = events; event < events + count; event++) {
        if (!has_range(event))
            continue;
        uint32_t *expected = expected_offset(ends, event);
        event->offset = *expected + (uint32_t)next_number(cursor, UINT32_MAX);
        event->length = next_number(cursor, UINT32_MAX);
        expect_next(expected, event);
    }
}

int events_decode(const char *text, size_t count, int64_t start_ns, int64_t end_ns, GArray *events)
{
    if (count > EVENTS_MOST_READ || end_ns < start_ns)
        return -EBADMSG;
    gsize packed_size;
    g_autofree uint8_t *packed = g_base64_decode(text, &packed_size);
    g_autofree uint8_t *plain = g_malloc(count * MOST_EVENT_BYTES + 1);
    size_t size = ZSTD_decompress(plain, count * MOST_EVENT_BYTES, packed, packed_size);
    if (ZSTD_isError(size))
        return -EBADMSG;
    guint before = events->len;
    struct cursor cursor = {plain, plain + size, false};
    g_array_set_size(events, before + count);
    if (count)
        read_columns(&cursor, &g_array_index(events, struct event, before), count, start_ns, end_ns);
    if (count && cursor.at < cursor.end) /* before version 3, it ends here */
        read_ranges(&cursor, &g_array_index(events, struct event, before), count);
    if (!cursor.damaged && cursor.at == cursor.end)
        return 0;
    g_array_set_size(events, before);
    return -EBADMSG;
}
