/* The code objects that one process has loaded, by id and load range, and what lies at their addresses. */
#pragma once

#include "base/gpu/image.h"

struct gpu_decoders;

struct gpu_decoders *gpu_decoders_new(void);
void gpu_decoders_free(struct gpu_decoders *decoders);

/* Takes the image if it succeeds. -EEXIST if the id is taken or the range overlaps another's. */
int gpu_decoders_add(struct gpu_decoders *decoders, uint64_t id, struct gpu_image *image, uint64_t bias,
                     struct error *error);
int gpu_decoders_remove(struct gpu_decoders *decoders, uint64_t id);

/* The object that is loaded at an address, and the offset from its bias. -ENOENT if there is none. */
int gpu_decoders_find(const struct gpu_decoders *decoders, uint64_t address, uint64_t *id, uint64_t *offset);

/* For each of a JSON array of offsets, {"address", "kernel", "file", "line", "instruction"}. */
int gpu_decoders_describe(const struct gpu_decoders *decoders, uint64_t id, json_t *offsets, json_t **places,
                          struct error *error);
