#include "daemon/protocols/labels.h"

#define MOST_OF_PROTOCOL 600 /* so that a tier's statements leave room for the endpoints */
#define MOST_OF_NAME 64

struct entry {
    struct label label;
    uint64_t hash;
    char name[];
};

void labels_init(struct labels *labels)
{
    *labels = (struct labels){g_ptr_array_new_with_free_func(g_free),
                              g_hash_table_new(g_int64_hash, g_int64_equal), g_hash_table_new(NULL, NULL)};
}

void labels_clear(struct labels *labels)
{
    g_hash_table_unref(labels->uses);
    g_hash_table_unref(labels->found);
    g_ptr_array_unref(labels->all);
}

static uint64_t text_hash(const char *text, uint64_t hash)
{
    return view_hash(view_of(text, strlen(text) + 1), hash);
}

static uint16_t find(const struct labels *labels, uint64_t hash)
{
    const struct label *label = g_hash_table_lookup(labels->found, &hash);
    return label ? label->id : 0;
}

static uint16_t add(struct labels *labels, struct label label, uint64_t hash)
{
    struct entry *entry = g_malloc(sizeof(*entry) + strlen(label.name) + 1);
    *entry = (struct entry){{labels->all->len + 1, entry->name, label.protocol, label.opaque}, hash};
    memcpy(entry->name, label.name, strlen(label.name) + 1);
    g_ptr_array_add(labels->all, entry);
    g_hash_table_insert(labels->found, &entry->hash, entry);
    return entry->label.id;
}

/* Counts one more, unless there are `most`. */
static bool use(struct labels *labels, uint64_t hash, guint most)
{
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(labels->uses, GSIZE_TO_POINTER(hash)));
    if (count >= most || labels->all->len >= LABELS_MOST - 1)
        return false;
    g_hash_table_insert(labels->uses, GSIZE_TO_POINTER(hash), GUINT_TO_POINTER(count + 1));
    return true;
}

/* Ends a long name at a space or a slash, since a part of a word could read as another. */
static const char *shorten(const char *name, char room[static LABEL_MOST_BYTES + 1])
{
    if (strlen(name) <= LABEL_MOST_BYTES)
        return name;
    size_t size = LABEL_MOST_BYTES - strlen("…");
    while (size && name[size - 1] != ' ' && name[size - 1] != '/')
        size--;
    memcpy(mempcpy(room, name, size), "…", sizeof("…"));
    return room;
}

static uint16_t label_of(struct labels *labels, struct label label, uint64_t key)
{
    char room[LABEL_MOST_BYTES + 1];
    label.name = shorten(label.name, room);
    uint64_t of_protocol = text_hash(label.protocol, 0),
             of_name = text_hash(label.name, of_protocol + label.opaque),
             hash = key ? hash_number(of_name, key) : of_name;
    uint16_t id = find(labels, hash);
    if (id)
        return id;
    if (key && !use(labels, of_name, MOST_OF_NAME))
        return label_of(labels, label, 0);
    if (use(labels, of_protocol, MOST_OF_PROTOCOL))
        return add(labels, label, hash);
    return find(labels, 0)
               ?: add(labels, (struct label){.name = "other", .protocol = "any", .opaque = true}, 0);
}

uint16_t labels_named(struct labels *labels, const char *protocol, const char *name)
{
    return label_of(labels, (struct label){.name = name, .protocol = protocol}, 0);
}

uint16_t labels_opaque(struct labels *labels, const char *protocol, const char *name, uint64_t key)
{
    return label_of(labels, (struct label){.name = name, .protocol = protocol, .opaque = true}, key);
}
