/* uprobe_multi links, which libbpf 1.1 does not know: many probes behind one descriptor. They came in Linux
 * 6.6, but can be bound to a whole process only since 6.10 and 6.6.35. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

#define MULTI_LINK_ATTACH_TYPE 48

struct multi_link_request {
    int program_fd;
    const char *path;
    pid_t pid;
    bool at_return;
    uint32_t count;
    const uint64_t *offsets, *semaphore_offsets, *cookies;
};

/* The link's descriptor, or a negative errno. */
int multi_link_create(const struct multi_link_request *request);

/* CAUSALD_NO_MULTI_LINK in the environment forces the older kernels' way. */
bool multi_link_works(void);
