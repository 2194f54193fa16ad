/* Finds the code objects in a file: it is one, or a bundle, or a host binary with a .hip_fatbin section. */
#pragma once

#include "daemon/gpu/decoder/bundle.h"

/* Appends at least one struct gpu_blob, or fails. `offset` is where the bytes lie in their file. */
int gpu_container_split(GBytes *bytes, uint64_t offset, GArray *blobs, struct error *error);
