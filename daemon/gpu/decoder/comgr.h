/* Instructions as text, through AMD's code object manager. It can crash on garbage. */
#pragma once

#include "daemon/gpu/decoder/object.h"

struct comgr;

/* NULL if the library is not installed. Call it before entering the sandbox. */
struct comgr *comgr_load(void);

/* False if the library does not know the architecture. */
bool comgr_select(struct comgr *comgr, const char *arch);

/* Returns the size of the instruction at `address` of the function, and its text, which lasts until the next
 * call. What is no instruction comes as one word of data. */
uint64_t comgr_decode(struct comgr *comgr, const struct gpu_function *function, uint64_t address,
                      const char **text);
