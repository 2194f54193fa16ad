/* Clang's offload bundles, plain or compressed, alone or several in a row as in a .hip_fatbin section. */
#pragma once

#include "base/base.h"

struct gpu_blob {
    GBytes *bytes;
    char *target;    /* the entry's id, such as "hipv4-amdgcn-amd-amdhsa--gfx90a"; NULL outside a bundle */
    uint64_t offset; /* in the file; if compressed, that of its bundle */
    bool compressed;
};

/* An empty array of struct gpu_blob that frees what they hold. */
GArray *gpu_blobs_new(void);

bool gpu_is_bundle(GBytes *bytes);

/* Appends each entry that is neither empty nor the host's. `offset` is where the bytes lie in their file. */
int gpu_bundles_split(GBytes *bytes, uint64_t offset, GArray *blobs, struct error *error);
