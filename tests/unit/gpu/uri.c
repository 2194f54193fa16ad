#include "base/gpu/uri.h"

#include <criterion/criterion.h>

Test(uri, every_spelling_is_read)
{
    static const struct {
        const char *text, *path;
        pid_t pid;
        uint64_t offset, size;
    } rows[] = {
        {"file:///a/k.hsaco", "/a/k.hsaco", 0, 0, 0},
        {"file:///a%20b/%23k#offset=4096&size=100", "/a b/#k", 0, 4096, 100},
        {"file:///k?size=010&offset=0x10", "/k", 0, 16, 8},
        {"memory://77#offset=0x7f0000001000&size=9", NULL, 77, 0x7f0000001000, 9},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        auto_gpu_uri uri = {0};
        struct error error;
        cr_assert_eq(gpu_uri_parse(rows[i].text, &uri, &error), 0, "%s", error.text);
        cr_assert_eq(g_strcmp0(uri.path, rows[i].path), 0);
        cr_assert(uri.pid == rows[i].pid && uri.offset == rows[i].offset && uri.size == rows[i].size);
    }
}

Test(uri, a_bad_one_is_refused_by_name)
{
    static const char *const texts[] = {
        "ftp://k",
        "file://",
        "file:///k%00",
        "file:///k%2",
        "file:///k#offset=-1",
        "file:///k#offset=",
        "file:///k#size=0",
        "file:///k#size=09",
        "file:///k#other=1",
        "file:///k#offset=99999999999999999999",
        "memory://1",
        "memory://x#offset=1&size=1",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        struct gpu_uri uri;
        struct error error;
        cr_assert_eq(gpu_uri_parse(texts[i], &uri, &error), -EINVAL, "%s", texts[i]);
        cr_assert(strstr(error.text, texts[i]));
    }
}
