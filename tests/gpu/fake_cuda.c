#include "tests/gpu/fake_cuda.h"

#include <glib.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters): the signatures are CUDA's

#define KERNEL_US 1000

static gint64 idle_at_us;
static size_t handles;

static int enqueue(void)
{
    idle_at_us = MAX(idle_at_us, g_get_monotonic_time()) + KERNEL_US;
    return 0;
}

int cuModuleLoadData(void **module, const void *image)
{
    *module = GSIZE_TO_POINTER(++handles);
    return 0;
}

/* The handle points nowhere, so only a probe on this call can learn its name. */
int cuModuleGetFunction(void **function, void *module, const char *name)
{
    *function = GSIZE_TO_POINTER(++handles);
    return !*name;
}

int cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **parameters,
                   void **extra)
{
    return enqueue();
}

int cuLaunchKernelEx(const struct cu_launch_config *config, void *function, void **parameters, void **extra)
{
    return enqueue();
}

int cuGraphLaunch(void *graph, void *stream)
{
    return enqueue();
}

int cuCtxSynchronize(void)
{
    while (g_get_monotonic_time() < idle_at_us)
        continue;
    return 0;
}

// NOLINTEND(misc-unused-parameters)
