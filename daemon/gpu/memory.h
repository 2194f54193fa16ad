/* Reading another process's memory, which may hold anything. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

int gpu_memory_read(pid_t pid, uint64_t address, void *to, size_t size);

/* NULL unless a string of under 4 KiB lies there. Free it. */
char *gpu_memory_text(pid_t pid, uint64_t address);

/* The name of a kernel whose creation was not seen. Runtimes keep it in the object that the handle points to,
 * so this is the first identifier that the object's start points to; NULL if there is none. Free it. */
char *gpu_memory_kernel_name(pid_t pid, uint64_t handle);
