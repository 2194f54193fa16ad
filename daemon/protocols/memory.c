#include "daemon/protocols/memory.h"

#define YOUNG_MOST_BYTES (16 << 20)
#define OVERHEAD_BYTES 48 /* of an entry, in the allocator and the table */

struct entry {
    uint64_t key;
    size_t size;
    char value[];
};

static GHashTable *generation_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

void memory_init(struct memory *memory)
{
    *memory = (struct memory){generation_new(), generation_new(), 0};
}

void memory_clear(struct memory *memory)
{
    g_hash_table_unref(memory->young);
    g_hash_table_unref(memory->old);
}

static void *keep(struct memory *memory, struct entry *entry)
{
    if (g_hash_table_add(memory->young, entry))
        memory->young_bytes += OVERHEAD_BYTES;
    memory->young_bytes += entry->size;
    return entry->value;
}

void *memory_find(struct memory *memory, uint64_t key)
{
    struct entry *entry = g_hash_table_lookup(memory->young, &key);
    if (entry)
        return entry->value;
    return g_hash_table_steal_extended(memory->old, &key, (void **)&entry, NULL) ? keep(memory, entry) : NULL;
}

void *memory_add(struct memory *memory, uint64_t key, size_t size)
{
    struct entry *entry = g_malloc0(sizeof(*entry) + size);
    entry->key = key;
    entry->size = size;
    return keep(memory, entry);
}

void memory_age(struct memory *memory)
{
    if (memory->young_bytes < YOUNG_MOST_BYTES)
        return;
    g_hash_table_unref(memory->old);
    *memory = (struct memory){generation_new(), memory->young, 0};
}
