#include "daemon/gpu/calls.h"

#include <glib.h>

static const struct {
    const char *name, *file;
} runtimes[GPU_RUNTIMES] = {
    [GPU_HIP] = {"hip", "libamdhip64"},
    [GPU_CUDA] = {"cuda", "libcuda.so"},
    [GPU_OPENCL] = {"opencl", "libOpenCL"},
    [GPU_ROCR] = {"rocr", "libhsa-runtime64"},
};

#define LAUNCH(...)                                                                                          \
    {                                                                                                        \
        .role = GPU_LAUNCH, __VA_ARGS__                                                                      \
    }
#define GRAPH(...)                                                                                           \
    {                                                                                                        \
        .role = GPU_GRAPH, __VA_ARGS__                                                                       \
    }
#define SYNC(...)                                                                                            \
    {                                                                                                        \
        .role = GPU_SYNC, __VA_ARGS__                                                                        \
    }
#define NAME(...)                                                                                            \
    {                                                                                                        \
        .role = GPU_NAME, __VA_ARGS__                                                                        \
    }
#define ALIAS(...)                                                                                           \
    {                                                                                                        \
        .role = GPU_ALIAS, __VA_ARGS__                                                                       \
    }
#define LOAD()                                                                                               \
    {                                                                                                        \
        .role = GPU_LOAD                                                                                     \
    }

/* A dim3 takes two words. The suffixes _spt, _ptsz and _ptds mark the variants with a stream for each thread.
 */
const struct gpu_probed_call gpu_calls[] = {
    [GPU_LOADER_ROW] = {GPU_ROCR, "r_brk", LOAD()},

    {GPU_HIP, "hipLaunchKernel", LAUNCH(.handle = 1, .stream = 8)},
    {GPU_HIP, "hipLaunchKernel_spt", LAUNCH(.handle = 1, .stream = 8)},
    {GPU_HIP, "hipExtLaunchKernel", LAUNCH(.handle = 1, .stream = 8)},
    {GPU_HIP, "hipLaunchCooperativeKernel", LAUNCH(.handle = 1, .stream = 8)},
    {GPU_HIP, "hipLaunchCooperativeKernel_spt", LAUNCH(.handle = 1, .stream = 8)},
    {GPU_HIP, "hipModuleLaunchKernel", LAUNCH(.handle = 1, .stream = 9)},
    {GPU_HIP, "hipModuleLaunchCooperativeKernel", LAUNCH(.handle = 1, .stream = 9)},
    {GPU_HIP, "hipExtModuleLaunchKernel", LAUNCH(.handle = 1, .stream = 9)},
    {GPU_HIP, "hipGraphLaunch", GRAPH(.stream = 2)},
    {GPU_HIP, "hipGraphLaunch_spt", GRAPH(.stream = 2)},
    {GPU_HIP, "hipStreamSynchronize", SYNC(.stream = 1)},
    {GPU_HIP, "hipStreamSynchronize_spt", SYNC(.stream = 1)},
    {GPU_HIP, "hipEventSynchronize", SYNC()},
    {GPU_HIP, "hipDeviceSynchronize", SYNC()},
    {GPU_HIP, "hipMemcpy", SYNC()},
    {GPU_HIP, "hipMemcpyDtoH", SYNC()},
    {GPU_HIP, "hipMemcpyWithStream", SYNC(.stream = 5)},
    {GPU_HIP, "__hipRegisterFunction", NAME(.handle = 2, .source = 4)},
    {GPU_HIP, "hipModuleGetFunction", NAME(.handle = 1, .handle_is_out = true, .source = 3)},

    {GPU_CUDA, "cuLaunchKernel", LAUNCH(.handle = 1, .stream = 9)},
    {GPU_CUDA, "cuLaunchKernel_ptsz", LAUNCH(.handle = 1, .stream = 9)},
    {GPU_CUDA, "cuLaunchCooperativeKernel", LAUNCH(.handle = 1, .stream = 9)},
    {GPU_CUDA, "cuLaunchCooperativeKernel_ptsz", LAUNCH(.handle = 1, .stream = 9)},
    {GPU_CUDA, "cuLaunchKernelEx", LAUNCH(.handle = 2, .stream = 1, .stream_offset = 32)},
    {GPU_CUDA, "cuLaunchKernelEx_ptsz", LAUNCH(.handle = 2, .stream = 1, .stream_offset = 32)},
    {GPU_CUDA, "cuGraphLaunch", GRAPH(.stream = 2)},
    {GPU_CUDA, "cuGraphLaunch_ptsz", GRAPH(.stream = 2)},
    {GPU_CUDA, "cuStreamSynchronize", SYNC(.stream = 1)},
    {GPU_CUDA, "cuStreamSynchronize_ptsz", SYNC(.stream = 1)},
    {GPU_CUDA, "cuEventSynchronize", SYNC()},
    {GPU_CUDA, "cuCtxSynchronize", SYNC()},
    {GPU_CUDA, "cuCtxSynchronize_v2", SYNC()},
    {GPU_CUDA, "cuMemcpyDtoH_v2", SYNC()},
    {GPU_CUDA, "cuMemcpyDtoH_v2_ptds", SYNC()},
    {GPU_CUDA, "cuModuleGetFunction", NAME(.handle = 1, .handle_is_out = true, .source = 3)},
    {GPU_CUDA, "cuLibraryGetKernel", NAME(.handle = 1, .handle_is_out = true, .source = 3)},
    {GPU_CUDA, "cuKernelGetFunction", ALIAS(.handle = 1, .handle_is_out = true, .source = 2)},
    {GPU_CUDA, "cuModuleLoad", LOAD()},
    {GPU_CUDA, "cuModuleLoadData", LOAD()},
    {GPU_CUDA, "cuModuleLoadDataEx", LOAD()},
    {GPU_CUDA, "cuModuleLoadFatBinary", LOAD()},
    {GPU_CUDA, "cuModuleUnload", LOAD()},
    {GPU_CUDA, "cuLibraryLoadData", LOAD()},
    {GPU_CUDA, "cuLibraryUnload", LOAD()},

    {GPU_OPENCL, "clEnqueueNDRangeKernel", LAUNCH(.handle = 2, .stream = 1)},
    {GPU_OPENCL, "clEnqueueTask", LAUNCH(.handle = 2, .stream = 1)},
    {GPU_OPENCL, "clFinish", SYNC(.stream = 1)},
    {GPU_OPENCL, "clWaitForEvents", SYNC()},
    {GPU_OPENCL, "clEnqueueReadBuffer", SYNC(.stream = 1, .only_if = 3)},
    {GPU_OPENCL, "clEnqueueReadBufferRect", SYNC(.stream = 1, .only_if = 3)},
    {GPU_OPENCL, "clEnqueueReadImage", SYNC(.stream = 1, .only_if = 3)},
    {GPU_OPENCL, "clEnqueueMapBuffer", SYNC(.stream = 1, .only_if = 3)},
    {GPU_OPENCL, "clCreateKernel", NAME(.source = 2)},
    {GPU_OPENCL, "clCloneKernel", ALIAS(.source = 1)},
    {GPU_OPENCL, "clBuildProgram", LOAD()},
    {GPU_OPENCL, "clLinkProgram", LOAD()},
};

const size_t gpu_call_count = G_N_ELEMENTS(gpu_calls);

const char *gpu_runtime_name(enum gpu_runtime runtime)
{
    return runtimes[runtime].name;
}

enum gpu_runtime gpu_runtime_of(const char *path)
{
    g_autofree char *file = g_path_get_basename(path);
    enum gpu_runtime runtime = 0;
    while (runtime < GPU_RUNTIMES && !g_str_has_prefix(file, runtimes[runtime].file))
        runtime++;
    return runtime;
}
