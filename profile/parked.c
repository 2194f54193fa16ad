#include "profile/parked.h"

#include "base/json.h"
#include "profile/waiters.h"

#include <fnmatch.h>

/* The first row that fits any frame of a stack tells. */
static const struct waiter_reason reasons[] = {
    {"*sync.runtime_Semacquire*Mutex*", WAIT_LOCK, "a mutex"},
    {"time.Sleep", WAIT_SLEEP, "a timer"},
    {"net/http.(\\*persistConn).roundTrip", WAIT_CONNECTED, "the reply to an HTTP request"},
    {"net/http.(\\*http2ClientConn).[rR]oundTrip", WAIT_CONNECTED, "the reply to an HTTP request"},
    {"net/http.(\\*bodyEOFSignal).Read", WAIT_CONNECTED, "the reply to an HTTP request"},
    {"net/http.(\\*Transport).getConn", WAIT_CONNECTED, "a connection for an HTTP request"},
    {"google.golang.org/grpc.invoke", WAIT_CONNECTED, "the reply to a gRPC call"},
    {"net/rpc.(\\*Client).Call", WAIT_CONNECTED, "the reply to a call"},
    {"net.(\\*Dialer).DialContext", WAIT_CONNECTED, "a connection"},
    {"internal/poll.(\\*FD).Accept", WAIT_ACCEPTED, "a client"},
    {"net/http.(\\*body).Read", WAIT_ACCEPTED, "a client"},
    {"database/sql.ctxDriver*", WAIT_CONNECTED, "the database"},
    {"database/sql.withLock", WAIT_CONNECTED, "the database"},
    {"database/sql.(\\*DB).conn", WAIT_THREAD, "a connection of database/sql's pool"},
    {"internal/poll.runtime_pollWait", WAIT_POLL, "the network"},
    {"runtime.gopark", WAIT_THREAD, "another goroutine"},
};

static bool has_function(const struct profile_path *path, const char *glob)
{
    ptr_array_foreach(const struct profile_frame, frame, path->frames)
        if (fnmatch(glob, frame->function, 0) == 0 || (frame->outer && fnmatch(glob, frame->outer, 0) == 0))
            return true;
    return false;
}

/* One that is not in gopark() only waits for a CPU, or has ended. */
static void find_reason(struct profile_path *path)
{
    for (size_t i = 0;
         i < G_N_ELEMENTS(reasons) && !path->sleep.awaited && has_function(path, "runtime.gopark"); i++) {
        if (!has_function(path, reasons[i].function))
            continue;
        path->sleep.call = reasons[i].call;
        path->sleep.awaited = reasons[i].awaited;
        path->sleep.named = true;
    }
}

void parked_read(struct profile_recording *recording, struct fields *fields)
{
    struct profile_parked parked = {.look = (uint32_t)field_number(fields, "look", 0, PROFILE_MAX_SLICES),
                                    .weight = (float)field_number(fields, "weight", 1, UINT32_MAX)};
    const json_t *ids = json_object_get(fields->record, "paths");
    fields->damaged |= parked.look + 1 < recording->looks;
    json_foreach(id, ids)
        fields->damaged |= json_integer_value(id) < 1 || json_integer_value(id) > recording->paths->len;
    if (fields->damaged)
        return;
    recording->looks = parked.look + 1;
    json_foreach(id, ids) {
        struct profile_path *path = recording->paths->pdata[json_integer_value(id) - 1];
        if (!path->sleep.location)
            continue;
        if (path->parked == 0)
            find_reason(path);
        path->parked += parked.weight;
        path->sleeps++;
        parked.path = path->id;
        g_array_append_val(recording->parked, parked);
    }
}

void parked_read_timers(struct profile_recording *recording, struct fields *fields)
{
    uint32_t look = (uint32_t)field_number(fields, "look", 0, PROFILE_MAX_SLICES);
    recording->timer_looks = fields->damaged ? recording->timer_looks : MAX(recording->timer_looks, look + 1);
    json_foreach(row, json_object_get(fields->record, "timers")) {
        json_int_t id;
        double weight, length_us;
        fields->damaged |=
            json_unpack((json_t *)row, "[IFF]", &id, &weight, &length_us) < 0 || id < 1 ||
            id > recording->paths->len ||
            !(weight >= 1 && weight <= UINT32_MAX && length_us >= 0 && length_us <= UINT32_MAX);
        if (fields->damaged)
            return;
        struct profile_path *path = recording->paths->pdata[id - 1];
        if (!path->sleep.location)
            continue;
        path->sleep.call = WAIT_SLEEP;
        path->sleep.awaited = "a timer";
        path->timers += weight;
        path->timers_ns += weight * length_us * NS_PER_US;
        path->sleeps++;
    }
}
