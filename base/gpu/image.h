/* Bytes that may hold code objects, as a descriptor that can be handed to the decoder. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

/* The most that is copied out of a process, or unpacked from one compressed bundle. */
#define GPU_MAX_UNPACKED_BYTES (UINT64_C(1) << 30)

struct gpu_image {
    char *name; /* for messages */
    int fd;
    uint64_t offset, size;
};

/* A path or a URI that the user gave. */
int gpu_image_open(const char *name, struct gpu_image *image, struct error *error);

/* A URI that a process gave, and may have made up. It reaches only that process's own memory, and only
 * files under its root that its owner may read. */
int gpu_image_open_in(pid_t pid, const char *uri, struct gpu_image *image, struct error *error);

void gpu_image_clear(struct gpu_image *image);
#define auto_gpu_image __attribute__((cleanup(gpu_image_clear))) struct gpu_image
