/* A slice's events as the text of a `slice` record: one column for each field, as variable-length numbers,
 * compressed with zstd, in Base64. docs/profile-format.md has the layout. */
#pragma once

#include "profile/event.h"

#include <glib.h>
#include <stdint.h>

#define EVENTS_PER_RECORD 20000 /* so that even those that do not compress fit a line */
#define EVENTS_MOST_READ 28000  /* which did, before events had ranges of bytes */

/* The events must be in order, and none before `start_ns`. Free it. */
char *events_encode(const struct event *events, size_t count, int64_t start_ns);

/* Appends exactly `count`, or returns -EBADMSG and appends none. They are in order, within the times given,
 * and of known types and details. Their ids are the caller's to check. */
int events_decode(const char *text, size_t count, int64_t start_ns, int64_t end_ns, GArray *events);
