#include "daemon/gpu/decoders.h"

#include "base/gpu/decode.h"

struct decoder {
    uint64_t id, bias, low, high;
    struct gpu_image image;
};

struct gpu_decoders {
    GArray *all; /* struct decoder */
};

static void decoder_clear(void *decoder)
{
    gpu_image_clear(&((struct decoder *)decoder)->image);
}

struct gpu_decoders *gpu_decoders_new(void)
{
    struct gpu_decoders *decoders = g_new(struct gpu_decoders, 1);
    decoders->all = g_array_new(FALSE, FALSE, sizeof(struct decoder));
    g_array_set_clear_func(decoders->all, decoder_clear);
    return decoders;
}

void gpu_decoders_free(struct gpu_decoders *decoders)
{
    if (decoders)
        g_array_unref(decoders->all);
    g_free(decoders);
}

static struct decoder *at(const struct gpu_decoders *decoders, guint index)
{
    return &g_array_index(decoders->all, struct decoder, index);
}

static const struct decoder *by_id(const struct gpu_decoders *decoders, uint64_t id)
{
    for (guint i = 0; i < decoders->all->len; i++)
        if (at(decoders, i)->id == id)
            return at(decoders, i);
    return NULL;
}

static const struct decoder *by_range(const struct gpu_decoders *decoders, uint64_t low, uint64_t high)
{
    for (guint i = 0; i < decoders->all->len; i++)
        if (low < at(decoders, i)->high && at(decoders, i)->low < high)
            return at(decoders, i);
    return NULL;
}

int gpu_decoders_add(struct gpu_decoders *decoders, uint64_t id, struct gpu_image *image, uint64_t bias,
                     struct error *error)
{
    auto_json objects = NULL;
    int result = gpu_decode_all("objects", image, NULL, "object", &objects, error);
    if (result < 0)
        return result;
    if (json_array_size(objects) != 1)
        return error_set(error, -ENOTUNIQ, "%s is not a single code object", image->name);
    const json_t *object = json_array_get(objects, 0);
    struct decoder decoder = {id, bias, bias + json_member_integer(object, "low"),
                              bias + json_member_integer(object, "high"), *image};
    if (by_id(decoders, id) || by_range(decoders, decoder.low, decoder.high))
        return error_set(error, -EEXIST, "%s has the id or the addresses of another object", image->name);
    g_array_append_val(decoders->all, decoder);
    *image = (struct gpu_image){0};
    return 0;
}

int gpu_decoders_remove(struct gpu_decoders *decoders, uint64_t id)
{
    const struct decoder *decoder = by_id(decoders, id);
    if (!decoder)
        return -ENOENT;
    g_array_remove_index_fast(decoders->all, decoder - at(decoders, 0));
    return 0;
}

int gpu_decoders_find(const struct gpu_decoders *decoders, uint64_t address, uint64_t *id, uint64_t *offset)
{
    const struct decoder *decoder = by_range(decoders, address, address + 1);
    if (!decoder)
        return -ENOENT;
    *id = decoder->id;
    *offset = address - decoder->bias;
    return 0;
}

int gpu_decoders_describe(const struct gpu_decoders *decoders, uint64_t id, json_t *offsets, json_t **places,
                          struct error *error)
{
    const struct decoder *decoder = by_id(decoders, id);
    if (!decoder)
        return error_set(error, -ENOENT, "no such code object is loaded");
    return gpu_decode_all("lookup", &decoder->image, json_pack("{sO}", "addresses", offsets), "place", places,
                          error);
}
