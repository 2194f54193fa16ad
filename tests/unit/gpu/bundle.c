#include "daemon/gpu/decoder/bundle.h"

#include <criterion/criterion.h>
#include <zlib.h>
#include <zstd.h>

static void put(GString *bytes, uint64_t number, size_t width)
{
    g_string_append_len(bytes, (const char *)&number, (gssize)width);
}

/* The host's entry, and "code" for one device at offset 128. */
static GString *plain_bundle(void)
{
    GString *bundle = g_string_new("__CLANG_OFFLOAD_BUNDLE__");
    put(bundle, 2, 8);
    for (const char *const *id = (const char *[]){"host-x86_64", "hipv4-gfx90a", NULL}; *id; id++) {
        put(bundle, 128, 8);
        put(bundle, 4, 8);
        put(bundle, strlen(*id), 8);
        g_string_append(bundle, *id);
    }
    while (bundle->len < 128)
        put(bundle, 0, 1);
    return g_string_append(bundle, "code");
}

static GString *compressed_bundle(int version, int method)
{
    g_autoptr(GString) plain = plain_bundle();
    char packed[512];
    size_t size = sizeof(packed);
    if (method)
        size = ZSTD_compress(packed, size, plain->str, plain->len, 1);
    else
        compress((Bytef *)packed, &size, (Bytef *)plain->str, plain->len);
    GString *bundle = g_string_new("CCOB");
    size_t header = (size_t[]){0, 20, 24, 32}[version];
    put(bundle, version, 2);
    put(bundle, method, 2);
    put(bundle, header + size, version == 1 ? 0 : version == 2 ? 4 : 8);
    put(bundle, plain->len, version == 3 ? 8 : 4);
    put(bundle, 0x1234, 8);
    cr_assert_eq(bundle->len, header);
    return g_string_append_len(bundle, packed, (gssize)size);
}

static int split(const char *data, size_t size, GArray *blobs, struct error *error)
{
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    return gpu_bundles_split(bytes, 1000, blobs, error);
}

Test(bundle, every_kind_is_found_in_a_padded_row)
{
    g_autoptr(GString) row = plain_bundle();
    for (int kind = 0; kind < 6; kind++) {
        g_autoptr(GString) bundle = compressed_bundle(1 + kind / 2, kind % 2);
        put(row, 0, kind);
        g_string_append_len(row, bundle->str, (gssize)bundle->len);
    }
    g_autoptr(GArray) blobs = gpu_blobs_new();
    struct error error;
    cr_assert_eq(split(row->str, row->len, blobs, &error), 0, "%s", error.text);
    cr_assert_eq(blobs->len, 7);
    cr_assert_eq(g_array_index(blobs, struct gpu_blob, 0).offset, 1128);
    for (guint i = 0; i < blobs->len; i++) {
        const struct gpu_blob *blob = &g_array_index(blobs, struct gpu_blob, i);
        cr_assert_str_eq(blob->target, "hipv4-gfx90a");
        cr_assert_eq(blob->compressed, i > 0);
        cr_assert_eq(g_bytes_get_size(blob->bytes), 4);
        cr_assert_arr_eq(g_bytes_get_data(blob->bytes, NULL), "code", 4);
    }
}

Test(bundle, every_truncation_is_refused)
{
    for (int kind = -1; kind < 6; kind++) {
        g_autoptr(GString) bundle = kind < 0 ? plain_bundle() : compressed_bundle(1 + kind / 2, kind % 2);
        for (size_t size = 1; size < bundle->len; size++) {
            g_autoptr(GArray) blobs = gpu_blobs_new();
            struct error error;
            cr_assert_eq(split(bundle->str, size, blobs, &error), -EBADMSG, "kind %d, size %zu", kind, size);
        }
    }
}

Test(bundle, one_that_unpacks_beyond_the_limit_is_refused)
{
    g_autoptr(GString) bundle = compressed_bundle(3, 1);
    g_autoptr(GArray) blobs = gpu_blobs_new();
    struct error error;
    bundle->str[20] = 1;
    cr_assert_eq(split(bundle->str, bundle->len, blobs, &error), -EBADMSG);
    cr_assert(strstr(error.text, "limit"));
}
