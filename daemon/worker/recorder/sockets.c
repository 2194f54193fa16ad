#include "daemon/worker/recorder/sockets.h"

#include "daemon/worker/recorder/causes.h"

#define SOCKETS_PER_RECORD 16384
#define MOST_ADDRESSES 4096 /* a proxy may connect to any number; the rest have none */

struct row {
    uint32_t id, kind, address;
};

void sockets_init(struct sockets *sockets)
{
    *sockets = (struct sockets){.ids = g_hash_table_new(NULL, NULL),
                                .addresses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                .kinds = g_byte_array_new(),
                                .unwritten = g_array_new(false, false, sizeof(struct row))};
}

void sockets_clear(struct sockets *sockets)
{
    g_hash_table_unref(sockets->ids);
    g_hash_table_unref(sockets->addresses);
    g_byte_array_unref(sockets->kinds);
    g_array_unref(sockets->unwritten);
    g_queue_clear(&sockets->new_addresses);
}

static uint32_t address_id(struct sockets *sockets, const struct sleep_cause *ends)
{
    g_autofree char *name = cause_socket_name(ends);
    uint32_t id = name ? GPOINTER_TO_UINT(g_hash_table_lookup(sockets->addresses, name)) : 0;
    if (id || !name || g_hash_table_size(sockets->addresses) >= MOST_ADDRESSES)
        return id;
    id = g_hash_table_size(sockets->addresses) + 1;
    g_queue_push_tail(&sockets->new_addresses, name);
    g_hash_table_insert(sockets->addresses, g_steal_pointer(&name), GUINT_TO_POINTER(id));
    return id;
}

static uint32_t add_row(struct sockets *sockets, uint32_t cookie, struct row row)
{
    if (!row.id) {
        row.id = g_hash_table_size(sockets->ids) + 1;
        g_hash_table_insert(sockets->ids, GUINT_TO_POINTER(cookie), GUINT_TO_POINTER(row.id));
        g_byte_array_set_size(sockets->kinds, row.id + 1);
    }
    sockets->kinds->data[row.id] = row.kind;
    g_array_append_val(sockets->unwritten, row);
    return row.id;
}

static uint32_t known_id(const struct sockets *sockets, uint32_t cookie)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(sockets->ids, GUINT_TO_POINTER(cookie)));
}

void sockets_describe(struct sockets *sockets, const struct socket_record *record)
{
    uint32_t kind = (record->stream ? SOCKET_IS_STREAM : 0) | (record->tcp ? SOCKET_IS_TCP : 0) |
                    (record->ends.accepted ? SOCKET_IS_ACCEPTED : 0);
    add_row(sockets, record->head.other,
            (struct row){known_id(sockets, record->head.other), kind, address_id(sockets, &record->ends)});
}

uint32_t sockets_id(struct sockets *sockets, uint32_t cookie)
{
    return known_id(sockets, cookie) ?: add_row(sockets, cookie, (struct row){0});
}

json_t *sockets_record(struct sockets *sockets)
{
    const char *name = g_queue_pop_head(&sockets->new_addresses);
    if (name)
        return json_pack("{ss si so}", "type", "address", "id",
                         GPOINTER_TO_INT(g_hash_table_lookup(sockets->addresses, name)), "name",
                         json_text(name));
    guint count = MIN(sockets->unwritten->len, SOCKETS_PER_RECORD);
    if (!count)
        return NULL;
    json_t *rows = json_array();
    for (guint i = 0; i < count; i++) {
        const struct row *row = &g_array_index(sockets->unwritten, struct row, i);
        json_array_append_new(rows, json_pack("[iii]", row->id, row->kind, row->address));
    }
    g_array_remove_range(sockets->unwritten, 0, count);
    return json_pack("{ss so}", "type", "sockets", "sockets", rows);
}
