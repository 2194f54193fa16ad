/* The URIs of code objects, which a target may make up. */
#include "base/gpu/uri.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    auto_gpu_uri uri = {0};
    struct error error = {""};
    if (gpu_uri_parse(text, &uri, &error) < 0) {
        g_assert(error.text[0] && !uri.path);
        return 0;
    }
    g_assert(uri.path ? *uri.path && !uri.pid : uri.pid > 0 && uri.size);
    g_assert(uri.offset + uri.size >= uri.offset);
    return 0;
}
