/* Unwind rows for x86-64 code that has no table, as much assembly has not. At a `ret` the return address is
 * on top of the stack, and each instruction on a way there tells where it was before. So this reads
 * backwards, and need not know where functions start. Code from which no way leads to a `ret` gets no row. */
#pragma once

#include "daemon/symbols/reader/binary.h"

void infer_rows(const struct binary *binary, struct range code, GArray *rows);
