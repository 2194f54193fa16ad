/* Reads and analyses the profiles that a verb was given. Every verb goes through here, and so has the same
 * warnings. */
#pragma once

#include "analysis/analysis.h"
#include "cli/report/rounds.h"

struct pool_inputs {
    char *const *inputs;                /* files or ids, as a user names them */
    const struct rounds_choice *rounds; /* may be NULL */
    bool mix_builds;
    const char *how_to_mix; /* ends the refusal of different builds; may be NULL */
    bool for_questions;
};

struct pooled {
    struct profile *profile;
    struct analysis *analysis;
};

/* `pool` starts zeroed. Close it also after a failure. */
int pool_open(const struct pool_inputs *inputs, struct pooled *pool, struct error *error);
void pool_close(struct pooled *pool);
#define auto_pool __attribute__((cleanup(pool_close))) struct pooled
