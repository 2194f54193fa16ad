/* Where goroutines were parked, at each of many looks. */
#pragma once

#include "profile/fields.h"
#include "profile/profile.h"

/* A `parked` record. The paths that it names learn what they wait for. */
void parked_read(struct profile_recording *recording, struct fields *fields);

/* A `timers` record. */
void parked_read_timers(struct profile_recording *recording, struct fields *fields);

/* Whether a function that fits the glob is among so many of the innermost frames. */
bool parked_within(const struct profile_path *path, const char *glob, guint depth);
