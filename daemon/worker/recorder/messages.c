#include "daemon/worker/recorder/messages.h"

#include "causald/recorder.h"
#include "daemon/worker/location/releases.h"

#define MOST_PROGRAMS 16

G_STATIC_ASSERT(MESSAGE_MOST_BYTES <= CHUNK_MOST_BYTES);

void messages_init(struct messages *messages, bool named)
{
    *messages = (struct messages){named ? labeller_new() : NULL, g_byte_array_new(),
                                  g_array_new(false, false, sizeof(guint)), g_hash_table_new(NULL, NULL),
                                  g_hash_table_new(NULL, NULL)};
}

void messages_clear(struct messages *messages)
{
    g_clear_pointer(&messages->labeller, labeller_free);
    g_byte_array_unref(messages->bytes);
    g_array_unref(messages->chunks);
    g_hash_table_unref(messages->spaces);
    g_hash_table_unref(messages->programs);
}

void messages_add(struct messages *messages, const struct event *transfer, guint index, enum socket_kind kind,
                  const struct event *bytes)
{
    if (!messages->labeller || !transfer->length || !(kind & SOCKET_IS_STREAM))
        return;
    struct chunk chunk = {transfer->object,
                          transfer->offset,
                          transfer->length,
                          bytes ? bytes->length : 0,
                          .sent = transfer->type == EVENT_SENT,
                          .accepted = kind & SOCKET_IS_ACCEPTED,
                          .tcp = kind & SOCKET_IS_TCP};
    labeller_add(messages->labeller, chunk, chunk.size ? messages->bytes->data + bytes->offset : NULL);
    g_array_append_val(messages->chunks, index);
}

static bool is_new_program(struct messages *messages, const char *path)
{
    return g_hash_table_size(messages->programs) < MOST_PROGRAMS &&
           g_hash_table_add(messages->programs, (char *)g_intern_string(path));
}

static void note_program(struct messages *messages, const struct process *process)
{
    g_autofree char *script = releases_script(process);
    auto_fd file = script && is_new_program(messages, script) ? runtime_open(process->runtime, script) : -1;
    if (file >= 0)
        labeller_add_program(messages->labeller, file);
    SPACE_FOR_EACH_MODULE(process->space, mapping)
        if (mapping->executable && !mapping->runtime && is_new_program(messages, mapping->module->path))
            labeller_add_program(messages->labeller, mapping->module->fd);
}

void messages_note_programs(struct messages *messages, const struct targets *targets)
{
    if (!messages->chunks->len)
        return;
    TARGETS_FOR_EACH(targets, process)
        if (process->space && g_hash_table_add(messages->spaces, GUINT_TO_POINTER(process->space->id)))
            note_program(messages, process);
}

/* From the end, so that each event moves once. */
static void insert_parts(GArray *events, const GArray *parts, const guint *chunks)
{
    guint old = events->len;
    struct event *all = (struct event *)(void *)g_array_set_size(events, old + parts->len)->data;
    for (guint left = parts->len; left; left--) {
        const struct chunk_part *part = &g_array_index(parts, struct chunk_part, left - 1);
        for (; old > chunks[part->chunk] + 1; old--)
            all[old + left - 1] = all[old - 1];
        all[old + left - 1] = (struct event){
            all[old - 1].time_ns, all[old - 1].thread,    part->label,          0, EVENT_MESSAGE,
            part->meaning,        .offset = part->stream, .length = part->count};
    }
}

int messages_label(struct messages *messages, GArray *events, struct error *error)
{
    if (!messages->chunks->len)
        return 0;
    const GArray *parts;
    int result = labeller_read(messages->labeller, &parts, error);
    if (result == 0)
        insert_parts(events, parts, (guint *)(void *)messages->chunks->data);
    g_array_set_size(messages->chunks, 0);
    return result;
}

void messages_keep(struct messages *messages, GArray *events)
{
    g_autoptr(GByteArray) old = g_steal_pointer(&messages->bytes);
    messages->bytes = g_byte_array_new();
    for (guint i = 0; i < events->len; i++) {
        struct event *event = &g_array_index(events, struct event, i);
        if (event->type == TRACK_BYTES && event->length)
            event->offset =
                g_byte_array_append(messages->bytes, old->data + event->offset, event->length)->len -
                event->length;
    }
}

json_t *messages_record(struct messages *messages)
{
    const struct label *label = messages->labeller ? labeller_next_label(messages->labeller) : NULL;
    return label ? json_pack("{ss si so ss sb}", "type", "label", "id", label->id, "name",
                             json_text(label->name), "protocol", label->protocol, "opaque", label->opaque)
                 : NULL;
}
