/* The same bytes as a recording of valid events in any order, and as the columns of a `slice` record. */
#include "profile/events.h"
#include "tests/unit/forecast/chaos.h"

#include <zstd.h>

/* They are compressed here, since no mutation gets past a frame's checks. */
static void read_as_columns(const uint8_t *data, size_t size)
{
    const int64_t start_ns = 1000, end_ns = 1000000;
    g_autofree uint8_t *packed = g_malloc(ZSTD_compressBound(size));
    g_autofree char *text =
        g_base64_encode(packed, ZSTD_compress(packed, ZSTD_compressBound(size), data + 1, size - 1, 1));
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct event));
    int status = events_decode(text, data[0], start_ns, end_ns, events);
    g_assert(events->len == (status ? 0 : data[0]));
    for (guint i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        g_assert(event->type < EVENT_TYPES && event->time_ns >= (i ? event[-1].time_ns : start_ns) &&
                 event->time_ns <= end_ns);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct recording *recording = chaos_recording(data, size);
    const char *fault = chaos_fault(recording);
    if (fault)
        g_error("%s", fault);
    recording_free(recording);
    if (size)
        read_as_columns(data, size);
    return 0;
}
