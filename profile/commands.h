/* What the processes of a recording executed. Each different command gets a path that stands for all that its
 * threads do. */
#pragma once

#include "profile/fields.h"
#include "profile/profile.h"

/* A `command` record. */
void commands_read(struct profile *profile, struct profile_recording *recording, struct fields *fields);

/* Once the recording is read. A thread has the command of its process, or else of the one that forked that. A
 * process that is older than the recording goes by the name of its thread. */
void commands_settle(struct profile_recording *recording);

/* The location `process:NAME`. */
struct profile_location *commands_location(struct profile *profile, const char *name);
