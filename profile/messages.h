/* The records of a recording's sockets, their addresses and the labels of requests. Private to profile/. */
#pragma once

#include "profile/fields.h"
#include "profile/profile.h"

/* Each marks `fields` as damaged unless the record is sound. */
void messages_read_address(struct profile *profile, struct profile_recording *recording,
                           struct fields *fields);
void messages_read_label(struct profile *profile, struct profile_recording *recording, struct fields *fields);
void messages_read_sockets(struct profile_recording *recording, struct fields *fields);
void messages_read_replies(struct profile_recording *recording, struct fields *fields);
