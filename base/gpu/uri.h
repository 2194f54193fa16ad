/* The names that the ROCm loader gives to code objects:
 * file://PATH[#offset=N&size=N] and memory://PID#offset=N&size=N. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

struct gpu_uri {
    char *path; /* decoded; NULL for memory */
    pid_t pid;
    uint64_t offset;
    uint64_t size; /* 0: to the end of the file */
};

bool gpu_is_uri(const char *text);
int gpu_uri_parse(const char *text, struct gpu_uri *uri, struct error *error);
void gpu_uri_clear(struct gpu_uri *uri);
#define auto_gpu_uri __attribute__((cleanup(gpu_uri_clear))) struct gpu_uri
