/* ROCr's list of loaded code objects, read from a process's memory. It is a link map like ld.so's. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

#define GPU_LOADER_SYMBOL "_amdgpu_r_debug"

/* The function that the loader calls around each change. `debug` is the address of GPU_LOADER_SYMBOL. */
int gpu_loader_breakpoint(pid_t pid, uint64_t debug, uint64_t *address);

/* [{"uri", "bias"}, ...] */
int gpu_loader_objects(pid_t pid, uint64_t debug, json_t **objects);
