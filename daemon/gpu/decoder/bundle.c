#include "daemon/gpu/decoder/bundle.h"

#include "base/gpu/image.h"
#include "daemon/symbols/reader/cursor.h"

#include <inttypes.h>
#include <zlib.h>
#include <zstd.h>

#define PLAIN_MAGIC "__CLANG_OFFLOAD_BUNDLE__"
#define COMPRESSED_MAGIC "CCOB"
#define HASH_BYTES 8

enum method {
    METHOD_ZLIB,
    METHOD_ZSTD,
};

static bool starts_with(GBytes *bytes, const char *magic)
{
    return g_bytes_get_size(bytes) >= strlen(magic) &&
           memcmp(g_bytes_get_data(bytes, NULL), magic, strlen(magic)) == 0;
}

bool gpu_is_bundle(GBytes *bytes)
{
    return starts_with(bytes, PLAIN_MAGIC) || starts_with(bytes, COMPRESSED_MAGIC);
}

static void blob_clear(void *element)
{
    struct gpu_blob *blob = element;
    g_bytes_unref(blob->bytes);
    g_free(blob->target);
}

GArray *gpu_blobs_new(void)
{
    GArray *blobs = g_array_new(FALSE, FALSE, sizeof(struct gpu_blob));
    g_array_set_clear_func(blobs, blob_clear);
    return blobs;
}

/* These two return what is wrong, or NULL, and set `length` to the bundle's. */
static const char *split_plain(GBytes *bytes, uint64_t offset, bool compressed, GArray *blobs, size_t *length)
{
    struct cursor cursor = cursor_of(bytes);
    size_t end = 0;
    cursor_take(&cursor, strlen(PLAIN_MAGIC));
    for (uint64_t count = cursor_number(&cursor, 8); count; count--) {
        uint64_t start = cursor_number(&cursor, 8);
        uint64_t size = cursor_number(&cursor, 8);
        uint64_t id_length = cursor_number(&cursor, 8);
        struct cursor id = cursor_take(&cursor, id_length);
        if (id.bad || start > cursor.size || size > cursor.size - start)
            return "is truncated";
        end = MAX(end, start + size);
        g_autofree char *target = g_strndup((const char *)id.data + id.at, id_length);
        if (!size || g_str_has_prefix(target, "host-"))
            continue;
        struct gpu_blob blob = {g_bytes_new_from_bytes(bytes, start, size), g_steal_pointer(&target),
                                compressed ? offset : offset + start, compressed};
        g_array_append_val(blobs, blob);
    }
    *length = MAX(end, cursor.at);
    return cursor.bad ? "is truncated" : NULL;
}

/* Moves the cursor past the stream, since version 1 does not say how long that is. */
static bool unpack(enum method method, struct cursor *cursor, uint8_t *out, size_t size)
{
    const uint8_t *in = cursor->data + cursor->at;
    size_t used = cursor->size - cursor->at, made = size;
    if (method == METHOD_ZLIB) {
        if (uncompress2(out, &made, in, &used) != Z_OK)
            return false;
    } else {
        used = ZSTD_findFrameCompressedSize(in, used);
        if (ZSTD_isError(used))
            return false;
        made = ZSTD_decompress(out, size, in, used);
    }
    cursor->at += used;
    return made == size;
}

static const char *split_compressed(GBytes *bytes, uint64_t offset, GArray *blobs, size_t *length)
{
    struct cursor cursor = cursor_of(bytes);
    cursor_take(&cursor, strlen(COMPRESSED_MAGIC));
    uint64_t version = cursor_number(&cursor, 2);
    uint64_t method = cursor_number(&cursor, 2);
    size_t width = version == 3 ? 8 : 4;
    cursor_take(&cursor, version == 1 ? 0 : width); /* the packed size */
    uint64_t size = cursor_number(&cursor, width);
    cursor_take(&cursor, HASH_BYTES);
    if (cursor.bad)
        return "is truncated";
    if (version < 1 || version > 3 || method > METHOD_ZSTD)
        return "is compressed in an unknown way";
    if (size > GPU_MAX_UNPACKED_BYTES)
        return "unpacks to more than the limit of 1 GiB";

    uint8_t *out = g_try_malloc(size);
    if (!out)
        return "is empty or does not fit in memory";
    g_autoptr(GBytes) plain = g_bytes_new_take(out, size);
    if (!unpack(method, &cursor, out, size) || !starts_with(plain, PLAIN_MAGIC))
        return "has truncated or garbled compressed data";
    *length = cursor.at;
    size_t plain_length;
    return split_plain(plain, offset, true, blobs, &plain_length);
}

int gpu_bundles_split(GBytes *bytes, uint64_t offset, GArray *blobs, struct error *error)
{
    size_t size;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    for (size_t at = 0, length = 0; at < size; at += length) {
        if (!data[at]) { /* the linker's padding */
            length = 1;
            continue;
        }
        g_autoptr(GBytes) rest = g_bytes_new_from_bytes(bytes, at, size - at);
        const char *fault = "has no bundle's signature";
        if (starts_with(rest, PLAIN_MAGIC))
            fault = split_plain(rest, offset + at, false, blobs, &length);
        else if (starts_with(rest, COMPRESSED_MAGIC))
            fault = split_compressed(rest, offset + at, blobs, &length);
        if (fault)
            return error_set(error, -EBADMSG, "the bundle at offset %" PRIu64 " %s", offset + at, fault);
    }
    return 0;
}
