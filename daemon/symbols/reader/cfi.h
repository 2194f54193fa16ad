/* Call frame information of x86-64, reduced to the rows that the sampler can follow. libdw answers for one
 * address at a time; this reads a whole section in one pass. Malformed entries are left out. */
#pragma once

#include "daemon/symbols/reader/cursor.h"
#include "daemon/symbols/reader/ranges.h"

struct cfi_section {
    struct cursor bytes;
    uint64_t address;
    bool is_debug_frame; /* else .eh_frame */
};

/* Appends each function's struct range to `functions` and its rows to `rows`; either may be NULL. */
void cfi_read(const struct cfi_section *section, GArray *functions, GArray *rows);

/* Whoever adds a function's rows ends them with UNWIND_NONE. */
void unwind_rows_add(GArray *rows, uint64_t address, struct unwind_row row);
/* Sorts them, and drops those that say nothing new. */
void unwind_rows_finish(GArray *rows);
