/* Lets many runs be read into one profile. A first reading takes stock of them. If that says so, they are
 * read again into a new profile, and then:
 *
 * - Long recordings are cut short, so that all fit, and each has a like part. Of too many, every nth is
 * taken.
 * - Code that has no name in one run gets the name that another run has for the same address of the same
 * build.
 *
 * It works on the records as they are read, before any format's reader sees them. */
#pragma once

#include "profile/profile.h"

#define POOLING_EVENTS 8000000            /* in all; a report's time and memory grow with them */
#define POOLING_LEAST_EVENTS 40000        /* of a run; a busy server's first slice has about so many */
#define POOLING_BORROWED "borrowed_names" /* set in the header of a run that was given names */

struct pooling;

struct pooling *pooling_new(size_t events, size_t least_events);
void pooling_free(struct pooling *pooling);
typedef struct pooling pooling_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pooling_t, pooling_free)

/* As profile_read(), with each record passed through the pooling, unless that is NULL. */
int profile_read_pooled(struct profile *profile, struct pooling *pooling, int fd, const char *source,
                        struct error *error);

/* May change the record. Returns false if it is to be left out. */
bool pooling_admit(struct pooling *pooling, json_t *record);

/* Ends the first reading. Returns whether a second is needed. */
bool pooling_plan(struct pooling *pooling);

/* Tells what the second reading did. */
void pooling_warn(const struct pooling *pooling, struct profile *profile);
