#include "base/gpu/decode.h"

#include "base/child/child.h"

#define MAX_RECORD_BYTES (256u << 20)
#define SILENCE_NS (20 * NS_PER_S)

int gpu_record_send(int fd, json_t *record, int passed, int64_t deadline_ns)
{
    g_autofree char *text = json_dumps(record, JSON_COMPACT);
    json_decref(record);
    return text ? sandbox_send(fd, text, strlen(text), passed, deadline_ns) : -ENOMEM;
}

int gpu_record_receive(int fd, int64_t deadline_ns, json_t **record, int *passed)
{
    g_autoptr(GBytes) bytes = NULL;
    int result = sandbox_receive(fd, MAX_RECORD_BYTES, deadline_ns, &bytes, passed);
    if (result < 0)
        return result;
    *record = json_loadb(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), 0, NULL);
    return *record ? 0 : -EBADMSG;
}

char **gpu_helper_environment(void)
{
    const char *path = g_getenv("LD_LIBRARY_PATH");
    char **environment = g_new0(char *, 2);
    environment[0] = path ? g_strconcat("LD_LIBRARY_PATH=", path, NULL) : NULL;
    return environment;
}

static int receive_answers(int fd, const char *name, gpu_record_fn *take, void *context, struct error *error)
{
    char reading[128] = "it";
    for (;;) {
        auto_json record = NULL;
        int result = gpu_record_receive(fd, now_ns() + SILENCE_NS, &record, NULL);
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
    g_auto(GStrv) environment = gpu_helper_environment();
    auto_sandbox child = NULL;
    int result = sandbox_spawn("causald-gpu-decoder", (const char *[]){command, NULL},
                               (const char *const *)environment, &child, error);
    if (result < 0)
        return result;
    result = gpu_record_send(child->fd, json_incref(request), image ? image->fd : -1, now_ns() + SILENCE_NS);
    if (result < 0)
        return error_set(error, result, "cannot reach the GPU decoder: %s", g_strerror(-result));
    return receive_answers(child->fd, image ? image->name : command, take, context, error);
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
