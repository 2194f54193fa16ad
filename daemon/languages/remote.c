#include "daemon/languages/remote.h"

#include <unistd.h>

#define MOST_KEPT 100000

bool remote_read(const struct remote *remote, uint64_t address, void *bytes, size_t size)
{
    return address <= INT64_MAX && pread(remote->memory_fd, bytes, size, (off_t)address) == (ssize_t)size;
}

uint64_t remote_number(const struct remote *remote, uint64_t address, size_t size)
{
    uint64_t number = 0;
    return size <= sizeof(number) && remote_read(remote, address, &number, size) ? number : 0;
}

char *remote_text(const struct remote *remote, uint64_t address, size_t most)
{
    g_autofree char *text = g_malloc(most + 1);
    ssize_t size = address <= INT64_MAX ? pread(remote->memory_fd, text, most, (off_t)address) : -1;
    return size > 0 ? g_strndup(text, strnlen(text, (size_t)size)) : NULL;
}

uint64_t remote_address(const struct remote *remote, const char *symbol)
{
    struct remote_symbol found;
    return remote->find_symbol(remote, symbol, &found) ? found.address : 0;
}

GHashTable *remote_kept_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
}

const void *remote_keep(const struct remote *remote, uint64_t key, void *value)
{
    if (g_hash_table_size(remote->kept) >= MOST_KEPT)
        g_hash_table_remove_all(remote->kept);
    if (value)
        g_hash_table_insert(remote->kept, g_memdup2(&key, sizeof(key)), value);
    return value;
}

const void *remote_recall(const struct remote *remote, uint64_t key)
{
    return g_hash_table_lookup(remote->kept, &key);
}
