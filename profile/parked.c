#include "profile/parked.h"

#include "base/json.h"
#include "profile/waiters.h"

#include <fnmatch.h>

#define ANY_OBJECT (-1)

struct reason {
    const char *function; /* a glob */
    const char *awaited;
    enum wait_call call;
    enum task_need need;
    int offset; /* of the word that it waits on, in its lock; or ANY_OBJECT where that tells nothing */
};

#define HTTP_REPLY "the reply to an HTTP request"
#define JUC "java.util.concurrent."

/* The first row that fits any frame of a stack tells. */
/* clang-format off */
static const struct reason reasons[] = {
    {"*sync.(\\*Mutex).lockSlow", "a mutex", WAIT_LOCK, NEED_TURN, 4},
    {"sync.runtime_SemacquireRWMutex", "a mutex", WAIT_LOCK, NEED_TURN, 8},
    {"sync.(\\*RWMutex).Lock", "a mutex", WAIT_LOCK, NEED_TURN, 8},
    {"*sync.runtime_Semacquire*Mutex*", "a mutex", WAIT_LOCK, NEED_TURN, 12},
    {"runtime.gcParkAssist", "the garbage collector", WAIT_THREAD, NEED_END, 0},
    {"time.Sleep", "a timer", WAIT_SLEEP, NEED_ITEM, 0},
    {"golang.org/x/time/rate.(\\*Limiter).[wW]ait*", "a timer", WAIT_SLEEP, NEED_ITEM, 0},
    {"net/http.(\\*persistConn).roundTrip", HTTP_REPLY, WAIT_CONNECTED, NEED_ITEM, 0},
    {"*http2*ClientConn).[rR]oundTrip*", HTTP_REPLY, WAIT_CONNECTED, NEED_ITEM, 0},
    {"net/http.(\\*bodyEOFSignal).Read", HTTP_REPLY, WAIT_CONNECTED, NEED_ITEM, 0},
    {"net/http.(\\*Transport).getConn", "a connection for an HTTP request", WAIT_CONNECTED, NEED_ITEM, 0},
    {"google.golang.org/grpc.invoke", "the reply to a gRPC call", WAIT_CONNECTED, NEED_ITEM, 0},
    {"net/rpc.(\\*Client).Call", "the reply to a call", WAIT_CONNECTED, NEED_ITEM, 0},
    {"net.(\\*Dialer).DialContext", "a connection", WAIT_CONNECTED, NEED_ITEM, 0},
    {"internal/poll.(\\*FD).Accept", "a client", WAIT_ACCEPTED, NEED_ITEM, 0},
    {"net/http.(\\*body).Read", "a client", WAIT_ACCEPTED, NEED_ITEM, 0},
    {"database/sql.ctxDriver*", "the database", WAIT_CONNECTED, NEED_ITEM, 0},
    {"database/sql.withLock", "the database", WAIT_CONNECTED, NEED_ITEM, 0},
    {"database/sql.(\\*DB).conn", "a connection of database/sql's pool", WAIT_THREAD, NEED_SLOT, ANY_OBJECT},
    {"golang.org/x/sync/semaphore.*Acquire", "a semaphore", WAIT_THREAD, NEED_SLOT, ANY_OBJECT},
    {"internal/poll.runtime_pollWait", "the network", WAIT_POLL, NEED_ITEM, 0},
    {"sync.(\\*WaitGroup).Wait", "a WaitGroup", WAIT_THREAD, NEED_END, 0},
    {"sync.(\\*Cond).Wait", "a sync.Cond", WAIT_THREAD, NEED_ITEM, 0},
    {"runtime.chansend*", "room in a channel", WAIT_THREAD, NEED_ROOM, 0},
    {"runtime.chanrecv*", "a channel", WAIT_THREAD, NEED_ITEM, 0},
    {"runtime.selectgo", "a select", WAIT_THREAD, NEED_ITEM, 0},
    {"runtime.gopark", "the runtime", WAIT_UNKNOWN, NEED_ITEM, 0},

    {"monitorenter", "a monitor", WAIT_LOCK, NEED_TURN, 0},
    {JUC "locks.ReentrantLock.*[lL]ock*", "a ReentrantLock", WAIT_LOCK, NEED_TURN, 0},
    {JUC "locks.ReentrantReadWriteLock$*Lock.*[lL]ock*", "a ReentrantReadWriteLock", WAIT_LOCK, NEED_TURN, 0},
    {JUC "locks.StampedLock.*Lock*", "a StampedLock", WAIT_LOCK, NEED_TURN, 0},
    {JUC "Semaphore.*[aA]cquire*", "a Semaphore", WAIT_LOCK, NEED_SLOT, 0},
    {"java.lang.Thread.sleep*", "a timer", WAIT_SLEEP, NEED_ITEM, 0},
    {"com.zaxxer.hikari.pool.HikariPool.getConnection", "a connection of HikariCP's pool", WAIT_THREAD, NEED_SLOT, ANY_OBJECT},
    {"*.pool2.impl.GenericObjectPool.borrowObject", "an object of a pool", WAIT_THREAD, NEED_SLOT, ANY_OBJECT},
    {"jdk.internal.net.http.HttpClientImpl.send", HTTP_REPLY, WAIT_CONNECTED, NEED_ITEM, 0},
    {"sun.net.www.http.HttpClient.parseHTTP", HTTP_REPLY, WAIT_CONNECTED, NEED_ITEM, 0},
    {"sun.nio.ch.*Impl.accept", "a client", WAIT_ACCEPTED, NEED_ITEM, 0},
    {"sun.nio.ch.*Impl.connect", "a connection", WAIT_CONNECTED, NEED_ITEM, 0},
    {"sun.nio.ch.Poller.poll*", "the network", WAIT_POLL, NEED_ITEM, 0},
    {JUC "*Queue.put*", "room in a queue", WAIT_THREAD, NEED_ROOM, 0},
    {JUC "*Future*", "a Future", WAIT_THREAD, NEED_END, 0},
    {JUC "CountDownLatch.await", "a CountDownLatch", WAIT_THREAD, NEED_END, 0},
    {JUC "locks.Abstract*", "another thread", WAIT_THREAD, NEED_ITEM, 0},
    {JUC "*Queue*", "another thread", WAIT_THREAD, NEED_ITEM, 0},
    {JUC "locks.LockSupport.parkNanos", "a timer", WAIT_SLEEP, NEED_ITEM, 0},
    {JUC "locks.LockSupport.park*", "another thread", WAIT_THREAD, NEED_ITEM, 0},
    {"java.lang.Object.wait*", "another thread", WAIT_THREAD, NEED_ITEM, 0},
};
/* clang-format on */

bool parked_within(const struct profile_path *path, const char *glob, guint depth)
{
    for (guint i = 0; i < MIN(depth, path->frames->len); i++) {
        const struct profile_frame *frame = path->frames->pdata[i];
        if (fnmatch(glob, frame->function, 0) == 0 || (frame->outer && fnmatch(glob, frame->outer, 0) == 0))
            return true;
    }
    return false;
}

/* Go's drivers and clients are in scope, so all frames count. Of Java's, those within the application's do. A
 * goroutine that is not in gopark() waits for nothing. */
static const struct reason *reason_of(const struct profile_path *path)
{
    bool go = parked_within(path, "runtime.gopark", 1);
    guint depth = 0;
    while (depth < path->frames->len && (go || !frame_is_own(path->frames->pdata[depth])))
        depth++;
    const struct reason *reason = reasons;
    while (!go && !g_str_equal(reason->function, "monitorenter"))
        reason++;
    for (; reason < reasons + G_N_ELEMENTS(reasons); reason++)
        if (parked_within(path, reason->function, depth))
            return reason;
    return NULL;
}

static void find_reason(struct profile_path *path)
{
    const struct reason *reason = reason_of(path);
    if (!reason)
        return;
    path->sleep.call = reason->call;
    path->sleep.awaited = reason->awaited;
    path->sleep.named = true;
    path->sleep.need = reason->need;
    path->sleep.offset = reason->offset;
}

void parked_read(struct profile_recording *recording, struct fields *fields)
{
    struct profile_parked parked = {.look = (uint32_t)field_number(fields, "look", 0, PROFILE_MAX_SLICES),
                                    .weight = (float)field_number(fields, "weight", 1, UINT32_MAX)};
    const json_t *ids = json_object_get(fields->record, "paths"),
                 *objects = json_object_get(fields->record, "objects");
    const char *states = json_member_text(fields->record, "states");
    fields->damaged |=
        parked.look + 1 < recording->looks || (*states && strlen(states) != json_array_size(ids));
    json_foreach(id, ids)
        fields->damaged |= json_integer_value(id) < 1 || json_integer_value(id) > recording->paths->len;
    if (fields->damaged)
        return;
    recording->looks = parked.look + 1;
    for (size_t i = 0; i < json_array_size(ids); i++) {
        struct profile_path *path = recording->paths->pdata[json_integer_value(json_array_get(ids, i)) - 1];
        if (!path->sleep.location)
            continue;
        if (path->parked == 0)
            find_reason(path);
        path->parked += parked.weight;
        path->sleeps++;
        uint32_t object = (uint32_t)json_integer_value(json_array_get(objects, i));
        parked.path = path->id;
        parked.object =
            object && path->sleep.offset != ANY_OBJECT ? object - (uint32_t)path->sleep.offset : 0;
        parked.state = !path->sleep.named ? TASK_READY : *states ? states[i] : TASK_UNSEEN;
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
