/* One AMD GPU code object: its architecture, functions and code. Addresses are ELF virtual addresses. */
#pragma once

#include "base/base.h"

#include <gelf.h>

struct gpu_function {
    uint64_t address, size;
    const char *symbol;
    const uint8_t *code; /* `size` bytes */
    bool is_kernel;
};

struct gpu_object {
    Elf *elf;
    void *copy; /* aligned and writable, as libelf wants it */
    size_t size;
    char arch[24];
    bool linked;
    uint64_t low, high; /* what its segments span */
    GArray *functions;  /* struct gpu_function, by address */
};

/* Clear the object also if this fails. */
int gpu_object_open(GBytes *bytes, struct gpu_object *object, struct error *error);
void gpu_object_clear(struct gpu_object *object);
#define auto_gpu_object __attribute__((cleanup(gpu_object_clear))) struct gpu_object

const struct gpu_function *gpu_object_function_at(const struct gpu_object *object, uint64_t address);
