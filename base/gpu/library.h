/* The GPU libraries that causald can use or watch. None is required. */
#pragma once

enum gpu_library_id {
    GPU_LIBRARY_HIP,
    GPU_LIBRARY_CUDA,
    GPU_LIBRARY_OPENCL,
    GPU_LIBRARY_COMGR,
    GPU_LIBRARY_DBGAPI,
    GPU_LIBRARIES,
};

struct gpu_library {
    const char *name;
    const char *purpose;
    const char *remedy;
    const char *sonames[4]; /* newest first, and NULL after the last */
};

extern const struct gpu_library gpu_libraries[GPU_LIBRARIES];

/* A dlopen handle, from the loader's path or ROCm's own folder; NULL if it is not installed. */
void *gpu_library_open(enum gpu_library_id id);

/* Loads it to say where it is; NULL if it is not installed. */
const char *gpu_library_path(enum gpu_library_id id);
