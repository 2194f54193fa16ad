/* Offload bundles, plain and compressed, and the files that hold them. */
#include "daemon/gpu/decoder/container.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    g_autoptr(GArray) blobs = gpu_blobs_new();
    struct error error = {""};
    g_assert(gpu_container_split(bytes, 0, blobs, &error) < 0 ? error.text[0] != 0 : blobs->len > 0);
    for (guint i = 0; i < blobs->len; i++) {
        const struct gpu_blob *blob = &g_array_index(blobs, struct gpu_blob, i);
        size_t length;
        const void *found = g_bytes_get_data(blob->bytes, &length);
        g_assert(length && blob->offset < size);
        g_assert(blob->compressed || memcmp(found, data + blob->offset, length) == 0);
    }
    return 0;
}
