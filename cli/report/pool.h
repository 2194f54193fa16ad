/* Reads the profiles of one report, twice if profile/pooling.h asks for that. */
#pragma once

#include "cli/report/files.h"

struct pool_inputs {
    char *const *inputs; /* files or ids, as a user names them */
    char *const *ids;    /* may be NULL */
    report_fetch_fn *fetch;
};

/* `profile` is written only on success. */
int pool_read(const struct pool_inputs *pool, struct profile **profile, struct error *error);
