#include "daemon/gpu/loader.h"

#include "daemon/gpu/memory.h"

#include <link.h>

/* The process may have made its list endless. */
#define MAX_OBJECTS 4096

int gpu_loader_breakpoint(pid_t pid, uint64_t debug, uint64_t *address)
{
    return gpu_memory_read(pid, debug + offsetof(struct r_debug, r_brk), address, sizeof(*address));
}

int gpu_loader_objects(pid_t pid, uint64_t debug, json_t **objects)
{
    json_auto_t *found = json_array();
    struct link_map entry;
    int result = gpu_memory_read(pid, debug + offsetof(struct r_debug, r_map), &entry.l_next, sizeof(void *));
    while (result == 0 && entry.l_next) {
        if (json_array_size(found) == MAX_OBJECTS)
            return -E2BIG;
        result = gpu_memory_read(pid, (uint64_t)entry.l_next, &entry, sizeof(entry));
        g_autofree char *uri = result == 0 ? gpu_memory_text(pid, (uint64_t)entry.l_name) : NULL;
        if (!uri)
            return -EFAULT;
        json_array_append_new(found,
                              json_pack("{so sI}", "uri", json_text(uri), "bias", (json_int_t)entry.l_addr));
    }
    if (result == 0)
        *objects = json_incref(found);
    return result;
}
