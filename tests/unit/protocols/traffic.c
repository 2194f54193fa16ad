#include "tests/unit/protocols/traffic.h"

struct traffic *traffic_new(void)
{
    struct traffic traffic = {g_array_new(false, false, sizeof(struct chunk)),
                              .bytes = g_array_sized_new(false, false, 1, 1)};
    return g_memdup2(&traffic, sizeof(traffic));
}

void traffic_free(struct traffic *traffic)
{
    g_array_unref(traffic->chunks);
    g_array_unref(traffic->bytes);
    g_free(traffic);
}

void traffic_add(struct traffic *traffic, uint32_t socket, bool reply, struct view view)
{
    uint32_t *offset = &traffic->offsets[socket % TRAFFIC_SOCKETS][reply];
    struct chunk chunk = {socket, *offset, view.length, MIN(view.size, CHUNK_MOST_BYTES), reply, true, true};
    *offset += view.length;
    g_array_append_val(traffic->chunks, chunk);
    g_array_append_vals(traffic->bytes, view.bytes, chunk.size);
}

struct traffic *traffic_parse(struct view file)
{
    struct traffic *traffic = traffic_new();
    while (file.size >= 5) {
        struct view view = view_first(view_from(file, 5), view_little(file, 1, 2));
        view.length = view.size + view_little(file, 3, 2);
        traffic_add(traffic, file.bytes[0] / 2 % TRAFFIC_SOCKETS, file.bytes[0] % 2, view);
        file = view_from(file, 5 + view.size);
    }
    return traffic;
}

GArray *traffic_read(struct traffic *traffic, struct message_reader *reader, bool gap)
{
    /* A copy of just that size lets the sanitizer see a read beyond it. */
    g_autofree uint8_t *bytes = g_memdup2(traffic->bytes->data, traffic->bytes->len);
    GArray *parts = message_reader_read(reader, gap, traffic->chunks, bytes);
    g_array_set_size(traffic->chunks, 0);
    g_array_set_size(traffic->bytes, 0);
    return parts;
}
