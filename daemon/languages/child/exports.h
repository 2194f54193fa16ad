/* The symbols that a binary defines, by their names in the file. */
#pragma once

#include "daemon/languages/remote.h"

struct exports;

/* Empty if `fd` is no ELF file. */
struct exports *exports_read(int fd);
void exports_free(void *exports);

/* Without the load bias; or NULL. */
const struct remote_symbol *exports_find(const struct exports *exports, const char *name);
