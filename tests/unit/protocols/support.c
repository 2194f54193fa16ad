#include "tests/unit/protocols/support.h"

struct message_reader *reader;
struct traffic *traffic;

void set_up(void)
{
    reader = message_reader_new();
    traffic = traffic_new();
}

void tear_down(void)
{
    message_reader_free(reader);
    traffic_free(traffic);
}

struct traffic *stock(const char *name)
{
    g_autofree char *path = g_build_filename(SOURCE_DIR, "tests/fuzz/seeds/protocols", name, NULL),
                    *bytes = NULL;
    size_t size;
    cr_assert(g_file_get_contents(path, &bytes, &size, NULL), "%s", path);
    return traffic_parse(view_of(bytes, size));
}

char *requests(void)
{
    g_autoptr(GArray) parts = traffic_read(traffic, reader, false);
    g_array_append_val(parts, (struct chunk_part){.meaning = MESSAGE_REQUEST});
    GString *text = g_string_new(NULL);
    uint32_t id = 0, count = 0;
    array_foreach(const struct chunk_part, part, parts) {
        if (part->meaning != MESSAGE_REQUEST)
            continue;
        if (id && part->label != id) {
            const struct label *label = message_reader_label(reader, id);
            g_string_append_printf(text, "%s%s%s", text->len ? "|" : "", label->opaque ? "~" : "",
                                   label->name);
            if (count > 1)
                g_string_append_printf(text, " x%u", count);
            count = 0;
        }
        id = part->label;
        count += part->count;
    }
    return g_string_free(text, false);
}

char *meanings(void)
{
    char *text = g_strnfill(traffic->chunks->len, '.');
    g_autoptr(GArray) parts = traffic_read(traffic, reader, false);
    array_foreach(const struct chunk_part, part, parts)
        text[part->chunk] = "RmDc"[part->meaning];
    return text;
}
