#include "daemon/gpu/debugger/relay.h"

#include "base/wire.h"
#include "daemon/gpu/event.h"

#include <poll.h>
#include <unistd.h>

#define SEND_NS NS_PER_S
#define STOP_WAIT_NS (200 * NS_PER_MS)

/* A wave that stopped by itself must still raise its exception in the runtime, as it would undebugged. */
static uint32_t exceptions_of(uint32_t reasons)
{
    static const struct {
        uint32_t reasons, exception;
    } rows[] = {
        {0x03 << 16, 1 << 0}, /* ECC error, fatal halt: abort */
        {0x03 << 11, 1 << 1}, /* assertion, trap: trap */
        {0x7f << 3, 1 << 2},  /* floating point, division by zero: math error */
        {1 << 15, 1 << 3},    /* illegal instruction */
        {1 << 13, 1 << 4},    /* memory violation */
        {1 << 14, 1 << 5},    /* address error */
    };
    uint32_t exceptions = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        exceptions |= reasons & rows[i].reasons ? rows[i].exception : 0;
    return exceptions;
}

static json_t *list_objects(struct session *session)
{
    const struct dbgapi *api = &session->api;
    json_t *objects = json_array();
    g_autofree uint64_t *ids = NULL;
    size_t count = 0;
    session_check(session, api->process_code_object_list(session->process, &count, &ids, NULL));
    for (size_t i = 0; i < count; i++) {
        g_autofree char *uri = NULL;
        json_int_t bias = 0;
        if (session_check(session, api->code_object_get_info(ids[i], DBGAPI_OBJECT_URI, sizeof(uri), &uri)) &&
            session_check(session, api->code_object_get_info(ids[i], DBGAPI_OBJECT_LOAD_ADDRESS, 8, &bias)))
            json_array_append_new(objects, json_pack("{sI so sI}", "id", (json_int_t)ids[i], "uri",
                                                     json_text(uri), "bias", bias));
    }
    return objects;
}

static json_int_t event_info(struct session *session, uint64_t event, int query, size_t size)
{
    json_int_t value = 0;
    session_check(session, session->api.event_get_info(event, query, size, &value));
    return value;
}

static json_t *take_wave_stop(struct session *session, uint64_t event)
{
    const struct dbgapi *api = &session->api;
    json_int_t wave = event_info(session, event, DBGAPI_INFO_WAVE, 8), pc = 0;
    uint32_t reasons = 0;
    session_check(session, api->wave_get_info(wave, DBGAPI_WAVE_PC, sizeof(pc), &pc));
    session_check(session, api->wave_get_info(wave, DBGAPI_WAVE_STOP_REASON, sizeof(reasons), &reasons));
    session_check(session, api->event_processed(event));
    session_check(session, api->wave_resume(wave, DBGAPI_RESUME_NORMAL, exceptions_of(reasons)));
    return json_pack("{si sI sI}", "kind", GPU_EVENT_WAVE_STOP, "wave", wave, "pc", pc);
}

static json_t *take_list_update(struct session *session, uint64_t event)
{
    relay_flush(session);
    session->held_update = event;
    return json_pack("{si sI so}", "kind", GPU_EVENT_OBJECTS_UPDATED, "breakpoint",
                     (json_int_t)session->breakpoint, "objects", list_objects(session));
}

/* NULL for a breakpoint resume, which the worker's queue makes itself. */
static json_t *take_event(struct session *session, uint64_t event, int kind)
{
    json_t *record = NULL;
    switch (kind) {
    case DBGAPI_EVENT_WAVE_STOP:
        return take_wave_stop(session, event);
    case DBGAPI_EVENT_CODE_OBJECT_LIST_UPDATED:
        return take_list_update(session, event);
    case DBGAPI_EVENT_WAVE_COMMAND_TERMINATED:
        record = json_pack("{si sI}", "kind", GPU_EVENT_WAVE_TERMINATED, "wave",
                           event_info(session, event, DBGAPI_INFO_WAVE, 8));
        break;
    case DBGAPI_EVENT_QUEUE_ERROR:
        record = json_pack("{si sI}", "kind", GPU_EVENT_QUEUE_ERROR, "queue",
                           event_info(session, event, DBGAPI_INFO_QUEUE, 8));
        break;
    case DBGAPI_EVENT_RUNTIME: /* the states are numbered alike */
        record = json_pack("{si sI so}", "kind", GPU_EVENT_RUNTIME, "state",
                           event_info(session, event, DBGAPI_INFO_RUNTIME_STATE, 4), "objects",
                           list_objects(session));
        break;
    default:
        break;
    }
    session_check(session, session->api.event_processed(event));
    return record;
}

/* Returns how many waves have answered a stop. */
static size_t take_events(struct session *session, json_t *records)
{
    char marks[64];
    if (poll(&(struct pollfd){.fd = session->notifier, .events = POLLIN}, 1, 0) > 0 &&
        read(session->notifier, marks, sizeof(marks)) <= 0)
        session_check(session, DBGAPI_ERROR);

    size_t answered = 0;
    uint64_t event;
    int kind;
    while (session_check(session, session->api.process_next_pending_event(session->process, &event, &kind)) &&
           kind != DBGAPI_EVENT_NONE) {
        answered += kind == DBGAPI_EVENT_WAVE_STOP || kind == DBGAPI_EVENT_WAVE_COMMAND_TERMINATED;
        json_array_append_new(records, take_event(session, event, kind));
    }
    return answered;
}

static void send_events(struct session *session, const char *type, json_t *records)
{
    if (session->channel && wire_tell(session->channel, json_pack("{ss sO}", "type", type, "events", records),
                                      -1, now_ns() + SEND_NS) < 0)
        session_check(session, DBGAPI_ERROR);
}

void relay_events(struct session *session)
{
    auto_json records = json_array();
    take_events(session, records);
    if (json_array_size(records))
        send_events(session, "events", records);
}

void relay_refresh(struct session *session)
{
    int action;
    if (session->breakpoint && !session->held_update)
        session_check(session, session->api.report_breakpoint_hit(session->breakpoint, session, &action));
}

void relay_flush(struct session *session)
{
    if (session->held_update)
        session_check(session, session->api.event_processed(session->held_update));
    session->held_update = 0;
}

static size_t stop_waves(struct session *session)
{
    g_autofree uint64_t *waves = NULL;
    size_t count = 0, asked = 0;
    session_check(session, session->api.process_wave_list(session->process, &count, &waves, NULL));
    for (size_t i = 0; i < count && !session->failure; i++) {
        int status = session->api.wave_stop(waves[i]);
        if (status != DBGAPI_WAVE_OUTSTANDING_STOP && status != DBGAPI_WAVE_STOPPED)
            asked += session_check(session, status);
    }
    return asked;
}

void relay_sample(struct session *session)
{
    const struct dbgapi *api = &session->api;
    auto_json records = json_array();
    relay_refresh(session);
    session_check(session, api->process_set_progress(session->process, DBGAPI_PROGRESS_NO_FORWARD));
    size_t asked = stop_waves(session), answered = take_events(session, records);

    /* A wave that answers later still is resumed then, by relay_events(). */
    for (int64_t end_ns = now_ns() + STOP_WAIT_NS;
         answered < asked && !session->failure && now_ns() < end_ns;) {
        poll(&(struct pollfd){.fd = session->notifier, .events = POLLIN}, 1, 10);
        answered += take_events(session, records);
    }
    session_check(session, api->process_set_progress(session->process, DBGAPI_PROGRESS_NORMAL));
    send_events(session, "sampled", records);
}
