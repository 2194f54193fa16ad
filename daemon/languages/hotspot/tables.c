#include "daemon/languages/hotspot/tables.h"

#define MOST_ENTRIES 8192 /* each table has under 1,000 */
#define MOST_ENTRY_BYTES 256
#define MOST_NAME 128

struct entry {
    uint8_t bytes[MOST_ENTRY_BYTES];
};

/* An exported variable says where an entry has each of its parts. */
static uint64_t variable(const struct remote *remote, const char *table, const char *suffix)
{
    g_autofree char *name = g_strconcat("gHotSpotVM", table, suffix, NULL);
    uint64_t address = remote_address(remote, name);
    return address ? remote_word(remote, address) : 0;
}

static uint64_t entry_word(const struct entry *entry, uint64_t offset)
{
    uint64_t word = 0;
    if (offset <= sizeof(entry->bytes) - sizeof(word))
        memcpy(&word, entry->bytes + offset, sizeof(word));
    return word;
}

struct shape {
    const char *table, *name, *value;
    const char *field, *is_static, *address; /* or NULL */
    uint64_t value_mask;
};

static const struct shape shapes[] = {
    {"Struct", "EntryTypeNameOffset", "EntryOffsetOffset", "EntryFieldNameOffset", "EntryIsStaticOffset",
     "EntryAddressOffset", UINT64_MAX},
    {"Type", "EntryTypeNameOffset", "EntrySizeOffset", .value_mask = UINT64_MAX},
    {"IntConstant", "EntryNameOffset", "EntryValueOffset", .value_mask = UINT32_MAX},
};

/* False if it is empty, as it is until libjvm's constructors have run. */
static bool add_table(const struct remote *remote, const struct shape *shape, GHashTable *tables)
{
    const char *table = shape->table;
    uint64_t first = variable(remote, table, "s"), stride = variable(remote, table, "EntryArrayStride");
    uint64_t name_at = variable(remote, table, shape->name), value_at = variable(remote, table, shape->value);
    uint64_t field_at = shape->field ? variable(remote, table, shape->field) : 0;
    uint64_t static_at = shape->field ? variable(remote, table, shape->is_static) : 0;
    uint64_t address_at = shape->field ? variable(remote, table, shape->address) : 0;
    unsigned count = 0;
    for (struct entry entry = {0};
         stride && stride <= sizeof(entry) && count < MOST_ENTRIES &&
         remote_read(remote, first + count * stride, &entry, stride) && entry_word(&entry, name_at);
         count++) {
        g_autofree char *name = remote_text(remote, entry_word(&entry, name_at), MOST_NAME);
        g_autofree char *field =
            shape->field ? remote_text(remote, entry_word(&entry, field_at), MOST_NAME) : NULL;
        bool is_static = shape->field && (uint32_t)entry_word(&entry, static_at);
        uint64_t value = entry_word(&entry, is_static ? address_at : value_at) & shape->value_mask;
        if (name)
            g_hash_table_insert(tables, g_strjoin("::", name, field, NULL), g_memdup2(&value, sizeof(value)));
    }
    return count;
}

int hotspot_tables_read(const struct remote *remote, GHashTable **tables)
{
    if (!remote_address(remote, "gHotSpotVMStructs"))
        return -ENOTSUP;
    g_autoptr(GHashTable) all = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
        if (!add_table(remote, &shapes[i], all))
            return -EAGAIN;
    *tables = g_steal_pointer(&all);
    return 0;
}

uint64_t tables_find(struct table_search *search, const char *names)
{
    g_auto(GStrv) each = g_strsplit(names, " ", 0);
    for (char **name = each; *name; name++) {
        const uint64_t *value = g_hash_table_lookup(search->tables, *name);
        if (value)
            return *value;
    }
    search->missing = search->missing ?: names;
    return 0;
}
