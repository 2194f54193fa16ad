/* JavaScript functions: their names, and the files and lines of places in them. */
#pragma once

#include "daemon/languages/language.h"
#include "daemon/languages/node/heap.h"

#define SCRIPT_NUMBER 64 /* the offset of its field */
#define NO_POSITION (-1)

struct functions {
    const struct remote *remote;
    const struct layout *layout;
    GHashTable *scripts, *known; /* by address; each is checked before it is used again */
    uint64_t bytes;              /* roughly, of both */
    uint64_t map_bytes;          /* and of their source maps */
};

void functions_init(struct functions *functions, const struct remote *remote, const struct layout *layout);
void functions_clear(struct functions *functions);

/* The offset of a SharedFunctionInfo's number within its script. */
static inline uint32_t shared_number_offset(const struct layout *layout)
{
    return layout->shared_flags + sizeof(uint32_t);
}

/* Whether `shared` is a SharedFunctionInfo, and the one for which the sampler made this check. */
bool functions_check(const struct functions *functions, uint64_t shared, uint64_t check);

/* The address of a context's variable, or 0. */
uint64_t functions_variable(const struct functions *functions, uint64_t context, const char *name);

/* Adds the place at a position in the function's script, or nothing for one of V8's built-in functions.
 * False if `shared` is no SharedFunctionInfo. */
bool functions_add_place(struct functions *functions, uint64_t shared, int32_t position, GArray *places);
