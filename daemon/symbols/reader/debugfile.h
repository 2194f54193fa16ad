/* Finding a binary's debug information. The child can open nothing, so it asks the worker for each file. */
#pragma once

#include "daemon/symbols/reader/binary.h"

/* Sets the binary's debug_elf and dwarf, where there are any. Searches only once. */
void debugfile_load(struct binary *binary);

/* A split unit's file: a descriptor, or a negative number. */
int debugfile_open_split(const struct binary *binary, const char *path);
