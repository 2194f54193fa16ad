#include "base/gpu/library.h"

#include <dlfcn.h>
#include <glib.h>
#include <link.h>

const struct gpu_library gpu_libraries[GPU_LIBRARIES] = {
    [GPU_LIBRARY_HIP] = {"HIP",
                         "launches and syncs of HIP programs",
                         "a program that brings its own runtime is still probed",
                         {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"}},
    [GPU_LIBRARY_CUDA] = {"CUDA",
                          "launches and syncs of CUDA programs",
                          "it comes with NVIDIA's driver",
                          {"libcuda.so.1"}},
    [GPU_LIBRARY_OPENCL] = {"OpenCL",
                            "launches and syncs of OpenCL programs",
                            "a program that brings its own runtime is still probed",
                            {"libOpenCL.so.1"}},
    [GPU_LIBRARY_COMGR] = {"comgr",
                           "AMD GPU instructions",
                           "install libamd-comgr2",
                           {"libamd_comgr.so.3", "libamd_comgr.so.2"}},
    [GPU_LIBRARY_DBGAPI] = {"amd-dbgapi",
                            "wave samples with --gpu-debug",
                            "install ROCm's rocm-dbgapi",
                            {"librocm-dbgapi.so.0"}},
};

void *gpu_library_open(enum gpu_library_id id)
{
    void *library = NULL;
    for (const char *const *soname = gpu_libraries[id].sonames; *soname && !library; soname++) {
        g_autofree char *in_rocm = g_build_filename("/opt/rocm/lib", *soname, NULL);
        library = dlopen(*soname, RTLD_LAZY) ?: dlopen(in_rocm, RTLD_LAZY);
    }
    return library;
}

const char *gpu_library_path(enum gpu_library_id id)
{
    void *library = gpu_library_open(id);
    struct link_map *map;
    return library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : NULL;
}
