/* Where one build of V8 keeps things. Node exports most of it as constants named v8dbg_*; what is the same in
 * all versions from 11.3 on is spelled out where it is used. */
#pragma once

#include "daemon/languages/remote.h"

/* The same in each of the three widths of operands. */
#define LAYOUT_MOST_BYTECODES 256

struct layout {
    uint32_t major, minor;

    /* Types of objects */
    uint32_t shared_type, script_type, scope_type, code_type, bytecode_type, instructions_type;
    uint32_t async_type, promise_type, reaction_type, capability_type, object_type, array_type;

    /* Offsets of fields */
    uint32_t function_shared, function_context;
    uint32_t shared_name, shared_script, shared_flags;
    uint32_t descriptors_start;
    uint32_t code_size;
    uint32_t instructions_start;
    uint32_t bytecode_start;

    /* Indices */
    uint32_t scope_variables;
    uint32_t deopt_literals, deopt_shared, deopt_inlinings;

    uint32_t wasm_frame;

    uint32_t bytecode_count; /* 0 if the binary was stripped of their sizes */
    uint8_t bytecode_sizes[3 * LAYOUT_MOST_BYTECODES];
};

int layout_read(const struct remote *remote, struct layout *layout, struct error *error);

static inline bool layout_since(const struct layout *layout, uint32_t major, uint32_t minor)
{
    return layout->major != major ? layout->major > major : layout->minor >= minor;
}
