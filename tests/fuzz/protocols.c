/* What sockets carry. It is read twice, the second time as after a gap. */
#include "tests/unit/protocols/traffic.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(message_reader_t) reader = message_reader_new();
    for (int gap = 0; gap < 2; gap++) {
        g_autoptr(traffic_t) traffic = traffic_parse(view_of(data, size));
        guint chunks = traffic->chunks->len, last = 0;
        g_autoptr(GArray) parts = traffic_read(traffic, reader, gap);
        array_foreach(const struct chunk_part, part, parts) {
            g_assert(part->chunk >= last && part->chunk < chunks && part->meaning <= MESSAGE_CONTROL);
            last = part->chunk;
            const struct label *label = message_reader_label(reader, part->label);
            g_assert((part->meaning == MESSAGE_REQUEST) == (label && part->count));
            g_assert(!label ||
                     (strlen(label->name) <= LABEL_MOST_BYTES && g_utf8_validate(label->name, -1, NULL)));
        }
    }
    return 0;
}
