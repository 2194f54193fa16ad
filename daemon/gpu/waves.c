#include "daemon/gpu/waves.h"

#include "base/gpu/decode.h"

#include <poll.h>
#include <sys/socket.h>

/* Longer than the helper takes to notice its own hang and to resume the waves. */
#define PATIENCE_NS (8 * NS_PER_S)

struct gpu_waves {
    pid_t pid;
    struct gpu_queue *queue;
    struct child *helper;
    json_t *objects;
    bool sampling;
    int tracer; /* its pidfd, once it has said that it ends */
};

int gpu_waves_start(pid_t pid, struct gpu_queue *queue, struct gpu_waves **waves, struct error *error)
{
    g_autofree char *argument = g_strdup_printf("%d", pid);
    struct gpu_waves started = {.pid = pid, .queue = queue, .tracer = -1};
    int result = gpu_helper_spawn("causald-gpu-debugger", argument, &started.helper, error);
    if (result == 0)
        *waves = g_memdup2(&started, sizeof(started));
    return result;
}

static int await_message(struct gpu_waves *waves, int64_t deadline_ns, json_t **message)
{
    auto_fds fds = {0};
    int result = wire_await(waves->helper->wire, deadline_ns, message, &fds);
    if (waves->tracer < 0)
        waves->tracer = fds_take_only(&fds);
    return result;
}

void gpu_waves_free(struct gpu_waves *waves)
{
    if (!waves)
        return;
    shutdown(wire_fd(waves->helper->wire), SHUT_WR);
    json_t *message;
    for (int64_t end_ns = now_ns() + PATIENCE_NS; await_message(waves, end_ns, &message) == 0;)
        json_decref(message);
    if (waves->tracer >= 0)
        poll(&(struct pollfd){.fd = waves->tracer, .events = POLLIN}, 1, PATIENCE_NS / NS_PER_MS);
    fd_close(&waves->tracer);
    child_free(waves->helper);
    json_decref(waves->objects);
    g_free(waves);
}

int gpu_waves_fd(const struct gpu_waves *waves)
{
    return wire_fd(waves->helper->wire);
}

const json_t *gpu_waves_objects(const struct gpu_waves *waves)
{
    return waves->objects;
}

static void queue_event(struct gpu_waves *waves, const json_t *record)
{
    json_t *objects = json_object_get(record, "objects");
    if (objects) {
        json_decref(waves->objects);
        waves->objects = json_incref(objects);
    }
    struct gpu_event event = {
        .kind = json_member_integer(record, "kind"),
        .pid = waves->pid,
        .time_ns = now_ns(),
        .runtime = "dbgapi",
        .thread = waves->pid,
        .state = CLAMP(json_member_integer(record, "state"), GPU_RUNTIME_LOADED, GPU_RUNTIME_REFUSED),
        .breakpoint = json_member_integer(record, "breakpoint"),
        .wave = json_member_integer(record, "wave"),
        .pc = json_member_integer(record, "pc"),
        .queue = json_member_integer(record, "queue"),
    };
    /* The helper holds each list update until it hears back, which here it would not. */
    if ((gpu_queue_push(waves->queue, &event) < 0 || !event.breakpoint) &&
        event.kind == GPU_EVENT_OBJECTS_UPDATED)
        gpu_waves_flush(waves);
}

int gpu_waves_read(struct gpu_waves *waves, struct error *error)
{
    auto_json message = NULL;
    if (await_message(waves, now_ns() + PATIENCE_NS, &message) < 0)
        return error_set(error, -EPIPE, "the amd-dbgapi helper of process %d has gone silent", waves->pid);
    const char *type = json_member_text(message, "type"), *failure = json_member_text(message, "message");
    if (g_str_equal(type, "end"))
        return *failure ? error_set(error, -EIO, "%s", failure) : -ESRCH;
    waves->sampling &= !g_str_equal(type, "sampled");

    json_foreach(record, json_object_get(message, "events"))
        queue_event(waves, record);
    return 0;
}

/* If the helper has gone, the next read says why. */
static void command(struct gpu_waves *waves, const char *type)
{
    wire_tell(waves->helper->wire, json_pack("{ss}", "type", type), -1, now_ns() + PATIENCE_NS);
}

int gpu_waves_sample(struct gpu_waves *waves, struct error *error)
{
    command(waves, "sample");
    int result = 0;
    for (waves->sampling = true; waves->sampling && result == 0;)
        result = gpu_waves_read(waves, error);
    return result;
}

void gpu_waves_flush(struct gpu_waves *waves)
{
    command(waves, "flush");
}
