/* All that depends on reading x86-64 instructions. A probe in the middle of one would corrupt the program,
 * so every address that leaves here was reached by decoding from a function's start. */
#pragma once

#include "daemon/symbols/reader/symtab.h"

/* Where to probe so as to see each pass through `address`: itself, or soon after where the kernel refuses
 * that instruction or Go may repeat it. 0 if there is no such place. */
uint64_t x86_probe_address(const struct binary *binary, const struct symtab *symtab, uint64_t address);

/* False if the function at `address` takes no probe. */
bool x86_call_site(const struct binary *binary, const struct symtab *symtab, uint64_t address,
                   struct call_site *site);

/* uint64_t: the addresses of code that `code` loads into registers. */
GArray *x86_code_addresses_taken(const struct binary *binary, struct range code);
