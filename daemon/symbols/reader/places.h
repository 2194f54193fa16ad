/* From addresses to the functions and lines that they count for, and back. */
#pragma once

#include "daemon/symbols/reader/units.h"

struct place places_describe(struct binary *binary, uint64_t address, bool detailed);

/* The addresses that count for one place: sorted, disjoint struct range. Strings must be interned. */
GArray *places_function_code(struct binary *binary, const char *name);
GArray *places_line_code(struct binary *binary, const char *file, unsigned line);
