/* The records of one run's recording, checked so that the replay can trust them. Private to profile/. */
#pragma once

#include "profile/fields.h"
#include "profile/profile.h"

/* Each of these marks `fields` as damaged, and changes nothing, unless the record is sound. */
struct profile_recording *recorded_new(struct fields *fields, GPtrArray *points);
void recorded_add_threads(struct profile_recording *recording, struct fields *fields);
void recorded_add_path(struct profile_recording *recording, struct fields *fields, GPtrArray *frames,
                       GPtrArray *locations);
size_t recorded_add_slice(struct profile_recording *recording,
                          struct fields *fields); /* returns its events */
void recorded_complete(struct profile_recording *recording, struct fields *fields);

/* Once the run has been read. Warns of what is missing, and drops a recording that would mislead. */
void recorded_judge(struct profile *profile, struct profile_run *run);

void recorded_free(struct profile_recording *recording);

/* With the next id. */
struct profile_path *recorded_append_path(struct profile_recording *recording, GPtrArray *frames,
                                          GPtrArray *locations);
