#include "daemon/languages/node/source_map.h"

#include "base/json.h"

#include <unistd.h>

#define MARK "sourceMappingURL="

enum field {
    FIELD_COLUMN,
    FIELD_SOURCE,
    FIELD_SOURCE_LINE,
    FIELD_SOURCE_COLUMN,
    FIELD_NAME,
    FIELDS,
};

struct segment {
    unsigned line, column;
    struct source_origin origin;
};

struct source_map {
    GArray *segments; /* by line and column */
    GStringChunk *texts;
};

void source_map_free(struct source_map *map)
{
    if (!map)
        return;
    g_array_unref(map->segments);
    g_string_chunk_free(map->texts);
    g_free(map);
}

size_t source_map_bytes(const struct source_map *map)
{
    return map ? map->segments->len * sizeof(struct segment) : 0;
}

/* Base64 digits of five bits, the lowest first, and the sign before all. */
static bool read_number(const char **at, int64_t *number)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    int64_t folded = 0;
    for (unsigned shift = 0; shift < 35; shift += 5) {
        const char *digit = **at ? strchr(digits, **at) : NULL;
        if (!digit)
            return false;
        (*at)++;
        folded |= (int64_t)((digit - digits) & 31) << shift;
        if (digit - digits < 32) {
            *number = folded & 1 ? -(folded >> 1) : folded >> 1;
            return true;
        }
    }
    return false;
}

/* A bundler's own scheme, as in webpack://shop/./src/cart.ts, tells nothing of where the project lies. */
static char *resolve(const char *folder, const char *root, const char *source)
{
    g_autofree char *url =
        *root && !strstr(source, "://") ? g_build_filename(root, source, NULL) : g_strdup(source);
    const char *rest = strstr(url, "://");
    if (!rest)
        return g_canonicalize_filename(url, folder);
    char *file = g_filename_from_uri(url, NULL, NULL);
    return file ?: g_strdup(rest + strlen("://"));
}

static GPtrArray *keep_texts(struct source_map *map, const json_t *json, const char *key, const char *folder)
{
    GPtrArray *kept = g_ptr_array_new();
    json_foreach(entry, json_object_get(json, key)) {
        const char *text = json_string_value(entry);
        g_autofree char *path =
            text && folder ? resolve(folder, json_member_text(json, "sourceRoot"), text) : NULL;
        g_ptr_array_add(kept, text ? g_string_chunk_insert_const(map->texts, path ?: text) : NULL);
    }
    return kept;
}

static const char *text_at(const GPtrArray *texts, int64_t index)
{
    return index >= 0 && index < texts->len ? texts->pdata[index] : NULL;
}

/* `line` and `column` are where it begins in the script, from 0. */
static bool add_mappings(struct source_map *map, const json_t *json, const char *folder, unsigned line,
                         unsigned column)
{
    g_autoptr(GPtrArray) sources = keep_texts(map, json, "sources", folder);
    g_autoptr(GPtrArray) names = keep_texts(map, json, "names", NULL);
    int64_t fields[FIELDS] = {column};
    for (const char *at = json_member_text(json, "mappings"); *at;) {
        if (*at == ';' || *at == ',') {
            line += *at == ';';
            fields[FIELD_COLUMN] *= *at++ == ',';
            continue;
        }
        unsigned count = 0;
        for (int64_t step; count < FIELDS && read_number(&at, &step); count++)
            fields[count] += step;
        if (!count)
            return false;
        struct segment segment = {line + 1, (unsigned)(fields[FIELD_COLUMN] + 1), {0}};
        if (count > FIELD_SOURCE_COLUMN)
            segment.origin =
                (struct source_origin){text_at(sources, fields[FIELD_SOURCE]),
                                       count > FIELD_NAME ? text_at(names, fields[FIELD_NAME]) : NULL,
                                       (unsigned)CLAMP(fields[FIELD_SOURCE_LINE] + 1, 0, INT_MAX),
                                       (unsigned)CLAMP(fields[FIELD_SOURCE_COLUMN] + 1, 0, INT_MAX)};
        g_array_append_val(map->segments, segment);
    }
    return true;
}

static int by_place(const void *left, const void *right)
{
    const struct segment *a = left, *b = right;
    return (a->line > b->line) - (a->line < b->line) ?: (a->column > b->column) - (a->column < b->column);
}

static struct source_map *parse(const char *text, size_t size, const char *path)
{
    size_t mark = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    auto_json json = json_loadb(text + mark, size - mark, JSON_ALLOW_NUL, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    struct source_map *map = g_new(struct source_map, 1);
    *map = (struct source_map){g_array_new(false, false, sizeof(struct segment)), g_string_chunk_new(4096)};
    bool whole = add_mappings(map, json, folder, 0, 0);
    json_foreach(section, json_object_get(json, "sections")) {
        const json_t *offset = json_object_get(section, "offset");
        whole &= add_mappings(map, json_object_get(section, "map"), folder,
                              (unsigned)json_member_integer(offset, "line"),
                              (unsigned)json_member_integer(offset, "column"));
    }
    g_array_sort(map->segments, by_place);
    if (!whole || !map->segments->len)
        g_clear_pointer(&map, source_map_free);
    return map;
}

/* What follows the mark in the last line that has one after "//# ". */
static char *find_url(const GArray *units)
{
    const gunichar2 *text = (const gunichar2 *)(void *)units->data;
    const size_t length = strlen("//# " MARK);
    for (size_t at = units->len; at >= length; at--) {
        size_t same = 0;
        while (same < length && text[at - length + same] == (gunichar2)("//# " MARK)[same])
            same++;
        if (same < length)
            continue;
        size_t end = at;
        while (end < units->len && text[end] != '\n' && text[end] != '\r')
            end++;
        char *url = g_utf16_to_utf8(text + at, (glong)(end - at), NULL, NULL, NULL);
        return url ? g_strstrip(url) : NULL;
    }
    return NULL;
}

struct source_map *source_map_of(const struct remote *remote, const char *script, const GArray *units)
{
    g_autofree char *url = g_path_is_absolute(script) ? find_url(units) : NULL;
    if (!url || strlen(url) > SOURCE_MAP_MOST_BYTES)
        return NULL;
    const char *encoded = g_str_has_prefix(url, "data:") ? strstr(url, ";base64,") : NULL;
    gsize size;
    if (encoded) {
        g_autofree char *text = (char *)g_base64_decode(encoded + strlen(";base64,"), &size);
        return parse(text, size, script);
    }
    g_autofree char *folder = g_path_get_dirname(script), *plain = g_uri_unescape_string(url, NULL);
    g_autofree char *path =
        g_filename_from_uri(url, NULL, NULL) ?: g_canonicalize_filename(plain ?: url, folder);
    auto_fd file = remote->open_readable(remote, path);
    off_t end = file < 0 ? 0 : lseek(file, 0, SEEK_END);
    if (end <= 0 || end > SOURCE_MAP_MOST_BYTES)
        return NULL;
    g_autofree char *text = g_malloc0(end + 1);
    return pread(file, text, end, 0) == end ? parse(text, end, path) : NULL;
}

struct source_origin source_map_find(const struct source_map *map, unsigned line, unsigned column)
{
    const struct segment wanted = {line, column, {0}};
    guint low = 0, high = map ? map->segments->len : 0;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (by_place(&g_array_index(map->segments, struct segment, middle), &wanted) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    const struct segment *segment = low ? &g_array_index(map->segments, struct segment, low - 1) : NULL;
    if (!segment || segment->line != line)
        return (struct source_origin){0};
    struct source_origin origin = segment->origin;
    origin.name = segment->column == column ? origin.name : NULL;
    return origin;
}
