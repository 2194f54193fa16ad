/* The source lines of a code object. */
#pragma once

#include "daemon/gpu/decoder/object.h"

struct gpu_line {
    uint64_t low, high;
    const char *file; /* NULL, with line 0, for code that belongs to no line */
    unsigned line;
};

struct gpu_lines;

/* Empty if the object has no debug information or is not linked. */
struct gpu_lines *gpu_lines_read(const struct gpu_object *object);
void gpu_lines_free(struct gpu_lines *lines);
bool gpu_lines_exist(const struct gpu_lines *lines);

/* The stretch around an address; `high` is always beyond it. */
struct gpu_line gpu_lines_at(const struct gpu_lines *lines, uint64_t address);
