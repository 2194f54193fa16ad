#include "daemon/gpu/event.h"

#include <inttypes.h>

static const char *const kind_names[GPU_EVENT_KINDS] = {
    [GPU_EVENT_NONE] = "none",
    [GPU_EVENT_RUNTIME] = "runtime",
    [GPU_EVENT_OBJECTS_UPDATED] = "code-object-list-updated",
    [GPU_EVENT_BREAKPOINT_RESUME] = "breakpoint-resume",
    [GPU_EVENT_WAVE_STOP] = "wave-stop",
    [GPU_EVENT_WAVE_TERMINATED] = "wave-command-terminated",
    [GPU_EVENT_QUEUE_ERROR] = "queue-error",
    [GPU_EVENT_LAUNCH] = "launch",
    [GPU_EVENT_SYNC] = "sync",
};

static const char *const state_names[] = {
    [GPU_RUNTIME_LOADED] = "loaded",
    [GPU_RUNTIME_UNLOADED] = "unloaded",
    [GPU_RUNTIME_REFUSED] = "refused",
};

/* Each fact goes into the line and the object together, so that the two cannot differ. */
struct description {
    GString *text;
    json_t *json;
};

static void add_text(struct description *description, const char *key, const char *value)
{
    if (value)
        g_string_append_printf(description->text, " %s=%s", key, value);
    json_object_set_new(description->json, key, json_text(value));
}

static void add_number(struct description *description, const char *key, uint64_t value)
{
    g_string_append_printf(description->text, " %s=%" PRIu64, key, value);
    json_object_set_new(description->json, key, json_integer((json_int_t)value));
}

static void add_address(struct description *description, const char *key, uint64_t value)
{
    g_autofree char *hex = g_strdup_printf("0x%" PRIx64, value);
    add_text(description, key, hex);
}

static void add_call(struct description *description, const struct gpu_event *event)
{
    add_number(description, "thread", event->thread);
    add_text(description, "call", event->call.function);
    add_text(description, "kernel", event->call.kernel);
    if (event->kind == GPU_EVENT_LAUNCH) {
        add_address(description, "stream", event->call.stream);
        return;
    }
    add_number(description, "launches", event->call.launches);
    if (event->call.timed)
        add_number(description, "wait_ns", event->call.wait_ns);
    else
        add_text(description, "wait_ns", NULL);
}

static struct description describe(const struct gpu_event *event)
{
    struct description description = {
        g_string_new(kind_names[event->kind]),
        json_pack("{ss sI}", "kind", kind_names[event->kind], "time_ns", (json_int_t)event->time_ns),
    };
    add_number(&description, "pid", event->pid);
    add_text(&description, "runtime", event->runtime);
    switch (event->kind) {
    case GPU_EVENT_RUNTIME:
        add_text(&description, "state", state_names[event->state]);
        break;
    case GPU_EVENT_BREAKPOINT_RESUME:
        add_number(&description, "breakpoint", event->breakpoint);
        add_number(&description, "thread", event->thread);
        break;
    case GPU_EVENT_WAVE_STOP:
        add_number(&description, "wave", event->wave);
        add_address(&description, "pc", event->pc);
        break;
    case GPU_EVENT_WAVE_TERMINATED:
        add_number(&description, "wave", event->wave);
        break;
    case GPU_EVENT_QUEUE_ERROR:
        add_number(&description, "queue", event->queue);
        break;
    case GPU_EVENT_LAUNCH:
    case GPU_EVENT_SYNC:
        add_call(&description, event);
        break;
    default:
        break;
    }
    return description;
}

json_t *gpu_event_to_json(const struct gpu_event *event)
{
    struct description description = describe(event);
    json_object_set_new(description.json, "text", json_text(description.text->str));
    g_string_free(description.text, TRUE);
    return description.json;
}
