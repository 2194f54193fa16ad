/* A binary's rows for the sampler, from all that can tell where a frame's caller is. */
#pragma once

#include "daemon/symbols/reader/binary.h"

GArray *binary_unwind_rows(const struct binary *binary);
