/* A stand-in for NVIDIA's libcuda: each kernel takes a millisecond on a device that no pause can hold, and a
 * sync spins, as the real one does by default. */
#pragma once

struct cu_launch_config {
    unsigned grid[3], block[3], shared_bytes;
    void *stream;
};

int cuModuleLoadData(void **module, const void *image);
int cuModuleGetFunction(void **function, void *module, const char *name);
int cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **parameters,
                   void **extra);
int cuLaunchKernelEx(const struct cu_launch_config *config, void *function, void **parameters, void **extra);
int cuGraphLaunch(void *graph, void *stream);
int cuCtxSynchronize(void);
