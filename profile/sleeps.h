/* What a recording says of its sleeps, and of its CPU quota. Both become locations here, unless --only named
 * the run's locations. Private to profile/. */
#pragma once

#include "profile/profile.h"

/* Each takes the record that has just been added to the run's recording. */
void sleeps_read_path(struct profile *profile, const struct profile_run *run, const json_t *record);
void sleeps_read_slice(struct profile *profile, const struct profile_run *run, const json_t *record);
void sleeps_read_threads(struct profile *profile, const struct profile_run *run, const json_t *record);

/* Adds a path that waits as the path `like` does, but at the frames of the path `within`, less its innermost
 * `skipped`. Returns its id. */
uint32_t sleeps_add_path(struct profile *profile, const struct profile_run *run, uint32_t like,
                         uint32_t within, guint skipped);
