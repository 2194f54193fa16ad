/* The same bytes as a perf map and as a jitdump, whole and as they are written, and the names in them. */
#include "daemon/languages/jit/formats.h"
#include "daemon/languages/jit/runtimes.h"
#include "daemon/languages/node/scripts.h"

static void check(const struct codes *codes, const struct code *code)
{
    const struct code *found = codes_find(codes, code->start, code->since_ns);
    g_assert(found && found->order >= code->order && g_utf8_validate(code->name, -1, NULL));
    code_line_at(code, code->start + code->size - 1);
    jit_tidy_fn *tidiers[] = {dotnet_tidy, erlang_tidy, scripts_tidy_logged};
    for (size_t i = 0; i < G_N_ELEMENTS(tidiers); i++) {
        g_autofree char *name = g_strdup(code->name);
        struct managed_place place = {.function = name};
        if (tidiers[i](name, &place))
            g_assert(g_utf8_validate(place.function, -1, NULL));
        g_free((char *)place.full_name);
    }
}

static guint count_codes(parse_fn *parse, const uint8_t *data, size_t size, size_t step)
{
    struct parser parser = {.now_ns = INT64_MAX};
    codes_init(&parser.codes);
    for (size_t written = 0; written < size && !parser.broken;) {
        written = MIN(written + step, size);
        if (parser.offset < written)
            parse(&parser, (struct cursor){.data = data + parser.offset, .size = written - parser.offset});
    }
    guint count = parser.codes.all->len;
    for (guint i = 0; i < count; i++)
        check(&parser.codes, parser.codes.all->pdata[i]);
    codes_clear(&parser.codes);
    g_clear_pointer(&parser.lines, g_array_unref);
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_assert(count_codes(perf_map_parse, data, size, size) == count_codes(perf_map_parse, data, size, 7));
    g_assert(count_codes(jitdump_parse, data, size, size) == count_codes(jitdump_parse, data, size, 7));
    return 0;
}
