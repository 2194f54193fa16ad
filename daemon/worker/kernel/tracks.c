/* Reads the recorder's tracks. */
#include "base/order.h"
#include "daemon/worker/kernel/loaded.h"

#include <sys/socket.h>
#include <unistd.h>

#define TIMED_MESSAGES 16
#define TIMING_TRIES 31
#define EVENTS_PER_MESSAGE 3
#define UNTIMED_EVENT_NS 150 /* without the tracepoints on sockets, nothing can be timed alone */

/* Those that have been written over by now are left out. */
static void take_bytes(const struct tracer *tracer, int cpu, struct event *events, size_t count,
                       GByteArray *bytes)
{
    uint32_t size = tracer->loaded->bpf->rodata->byte_ring_size;
    const uint8_t *ring = tracer->loaded->byte_rings + (size_t)cpu * (size + 2 * MESSAGE_MOST_BYTES);
    for (struct event *event = events; event < events + count; event++) {
        if (event->type != TRACK_BYTES)
            continue;
        uint32_t position = event->offset;
        event->offset = bytes->len;
        g_byte_array_append(bytes, ring + position % size, event->length);
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if ((uint32_t)__atomic_load_n(&tracer->tracks[cpu].bytes_written, __ATOMIC_RELAXED) - position > size)
            event->length = 0;
    }
}

bool tracks_read(struct tracer *tracer, GArray *events, GByteArray *bytes)
{
    uint32_t bits = tracer->recorder->track_bits;
    uint64_t length = UINT64_C(1) << bits;
    bool whole = true;
    for (int cpu = 0; cpu < tracer->cpu_count; cpu++) {
        const struct event *track = tracer->loaded->track_events + cpu * length;
        const __u64 *written = &tracer->tracks[cpu].written;
        uint64_t first = tracer->loaded->tracks_read[cpu], end = __atomic_load_n(written, __ATOMIC_ACQUIRE),
                 at = first;
        guint before = events->len;
        /* An event that is still being written, and those after it, wait for the next time. */
        while (at < end && __atomic_load_n(&track[at % length].lap, __ATOMIC_ACQUIRE) == track_lap(at, bits))
            g_array_append_val(events, track[at++ % length]);
        __atomic_thread_fence(__ATOMIC_ACQUIRE); /* the copies are made before the track is looked at again */
        end = __atomic_load_n(written, __ATOMIC_ACQUIRE);
        if (end - first > length) {
            g_array_set_size(events, before);
            at = end;
            whole = false;
        }
        tracer->loaded->tracks_read[cpu] = at;
        if (events->len > before)
            take_bytes(tracer, cpu, &g_array_index(events, struct event, before), events->len - before,
                       bytes);
    }
    return whole;
}

/* The median time for a message to itself. */
static int64_t time_message(const int ends[2])
{
    int64_t times_ns[TIMING_TRIES];
    char byte = 0;
    for (int tries = 0; tries < TIMING_TRIES; tries++) {
        int64_t start_ns = now_ns();
        for (int i = 0; i < TIMED_MESSAGES; i++)
            if (write(ends[0], &byte, 1) != 1 || read(ends[1], &byte, 1) != 1)
                return 0;
        times_ns[tries] = now_ns() - start_ns;
    }
    qsort(times_ns, TIMING_TRIES, sizeof(times_ns[0]), int64s_ascending);
    return times_ns[TIMING_TRIES / 2] / TIMED_MESSAGES;
}

int tracks_time(struct tracer *tracer, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(error, -errno, "cannot make a socket to time the recorder: %s", g_strerror(errno));
    int64_t plain_ns = time_message(ends);
    int result = tracer_attach(tracer, HOOKS_OF_SLICES, error);
    struct recorder_control *recorder = tracer->recorder;
    recorder->timing_tid = gettid();
    recorder->recording = true;
    int64_t added_ns = time_message(ends) - plain_ns;
    recorder->recording = false;
    recorder->timing_tid = 0;
    recorder->event_ns =
        tracer->socket_events && added_ns > 0 ? added_ns / EVENTS_PER_MESSAGE : UNTIMED_EVENT_NS;
    close(ends[0]);
    close(ends[1]);
    return result;
}
