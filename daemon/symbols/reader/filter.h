/* Which functions may be candidates, by name and by the file that defines them. */
#pragma once

#include "base/base.h"

struct filter {
    char **include_source, **exclude_source;
    char **include_function, **exclude_function;
    char *go_library; /* the folder of Go's own sources, which may be empty; or NULL */
};

/* `file` is NULL where unknown. */
bool filter_passes(const struct filter *filter, const char *function, const char *file);
