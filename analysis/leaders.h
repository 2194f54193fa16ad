/* What an experiment needs of its own forecast: whether trials make sense, and what is worth checking.
 *
 *   {"open_load", "leaders": [{"id", "gain"}]}
 *
 * A leader is a `location` record with a sure gain, the surest first. The gain is at a speedup of 50%, for
 * the progress point that it helps most. With a poor fidelity, nothing is sure. */
#pragma once

#include "profile/profile.h"

#define LEADERS_MOST 3

/* Of a profile of one run. It starts no thread. Fails if there is no recording. */
int leaders_make(struct profile *profile, json_t **leaders, struct error *error);
