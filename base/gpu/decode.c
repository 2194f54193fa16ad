#include "base/gpu/decode.h"

#define SILENCE_NS (20 * NS_PER_S)

int gpu_helper_spawn(const char *name, const char *argument, struct child **child, struct error *error)
{
    const char *path = g_getenv("LD_LIBRARY_PATH");
    g_autofree char *variable = path ? g_strconcat("LD_LIBRARY_PATH=", path, NULL) : NULL;
    return child_spawn(name, argument, (char *[]){variable, NULL}, child, error);
}

static int receive_answers(struct wire *wire, const char *name, gpu_record_fn *take, void *context,
                           struct error *error)
{
    char reading[128] = "it";
    for (;;) {
        auto_json record = NULL;
        int result = wire_await(wire, now_ns() + SILENCE_NS, &record, NULL);
        if (result < 0)
            return error_set(error, -EBADMSG, "%s: %s is garbled or too large: the decoder %s on it", name,
                             reading, result == -ETIMEDOUT ? "hung" : "crashed");
        const char *type = json_member_text(record, "type");
        const char *message = json_member_text(record, "message");
        if (g_str_equal(type, "end"))
            return *message ? error_set(error, -EBADMSG, "%s: %s", name, message) : 0;
        if (g_str_equal(type, "reading"))
            g_strlcpy(reading, message, sizeof(reading));
        else
            take(context, record);
    }
}

int gpu_decode(const char *command, const struct gpu_image *image, json_t *parameters, gpu_record_fn *take,
               void *context, struct error *error)
{
    auto_json request = parameters ?: json_object();
    if (image)
        json_object_update_new(request, json_pack("{sI sI}", "offset", (json_int_t)image->offset, "size",
                                                  (json_int_t)image->size));
    auto_child child = NULL;
    int result = gpu_helper_spawn("causald-gpu-decoder", command, &child, error);
    if (result < 0)
        return result;
    result = wire_tell(child->wire, json_incref(request), image ? image->fd : -1, now_ns() + SILENCE_NS);
    if (result < 0)
        return error_set(error, result, "cannot reach the GPU decoder: %s", g_strerror(-result));
    return receive_answers(child->wire, image ? image->name : command, take, context, error);
}

struct collection {
    const char *type;
    json_t *records;
};

static void collect(void *context, json_t *record)
{
    struct collection *collection = context;
    if (json_has_type(record, collection->type))
        json_array_append(collection->records, record);
}

int gpu_decode_all(const char *command, const struct gpu_image *image, json_t *parameters, const char *type,
                   json_t **records, struct error *error)
{
    auto_json found = json_array();
    int result = gpu_decode(command, image, parameters, collect, &(struct collection){type, found}, error);
    if (result == 0)
        *records = json_incref(found);
    return result;
}
