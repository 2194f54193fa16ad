#include "daemon/languages/node/source_map.h"

#include <criterion/criterion.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAP                                                                                                  \
    "{\"sources\":[\"../src/a.ts\",\"b.ts\"],\"names\":[\"total\"],\"mappings\":\"AAAA,SAgBEA,K;;ECfF\"}"

static const char *served;

static int open_readable(const struct remote *remote G_GNUC_UNUSED, const char *path)
{
    if (!g_str_equal(path, "/app/out/my app.js.map"))
        return -ENOENT;
    int file = memfd_create("map", 0);
    cr_assert_eq(write(file, served, strlen(served)), (ssize_t)strlen(served));
    return file;
}

static struct source_map *map_at(const char *url, const char *text)
{
    served = text;
    g_autofree char *script =
        g_strdup_printf("x('//# sourceMappingURL=other')\r\n//# sourceMappingURL=%s\r\n", url);
    g_autoptr(GArray) units = g_array_new(false, false, sizeof(gunichar2));
    for (const char *at = script; *at; at++)
        g_array_append_val(units, (gunichar2){*at});
    return source_map_of(&(struct remote){.open_readable = open_readable}, "/app/out/my app.js", units);
}

static void expect_origins(struct source_map *map, unsigned first_line)
{
    struct source_origin origin = source_map_find(map, first_line, 10);
    cr_expect_str_eq(origin.file, "/app/src/a.ts");
    cr_expect_str_eq(origin.name, "total");
    cr_expect(origin.line == 17 && origin.column == 3);
    cr_expect_null(source_map_find(map, first_line, 11).name);
    cr_expect_null(source_map_find(map, first_line, 15).file);
    cr_expect_null(source_map_find(map, first_line + 1, 1).file);
    origin = source_map_find(map, first_line + 2, 80);
    cr_expect_str_eq(origin.file, "/app/out/b.ts");
    cr_expect_eq(origin.line, 2);
    source_map_free(map);
}

Test(source_map, is_read_from_a_file_or_the_script_and_in_sections)
{
    expect_origins(map_at("my%20app.js.map", MAP), 1);
    expect_origins(map_at("file:///app/out/my%20app.js.map", "\xef\xbb\xbf" MAP), 1);
    expect_origins(
        map_at("my app.js.map", "{\"sections\":[{\"offset\":{\"line\":4,\"column\":0},\"map\":" MAP "}]}"),
        5);
    g_autofree char *encoded = g_base64_encode((const guchar *)MAP, strlen(MAP));
    g_autofree char *url = g_strconcat("data:application/json;charset=utf-8;base64,", encoded, NULL);
    expect_origins(map_at(url, NULL), 1);
}

Test(source_map, that_is_missing_or_damaged_is_none)
{
    cr_expect_null(map_at("absent.map", MAP));
    const char *const damaged[] = {"{", "[]", "{\"mappings\":\"AA!A\"}",
                                   "{\"mappings\":\"gggggggggggggggg\"}"};
    for (size_t i = 0; i < G_N_ELEMENTS(damaged); i++)
        cr_expect_null(map_at("my app.js.map", damaged[i]), "%s", damaged[i]);
    struct source_map *map = map_at("my app.js.map", "{\"sources\":[],\"mappings\":\"AEDDE\"}");
    cr_expect_null(source_map_find(map, 1, 1).file);
    source_map_free(map);
}
