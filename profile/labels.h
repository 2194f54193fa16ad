/* How points and locations are shown: by as little as tells each from the others. */
#pragma once

#include "profile/profile.h"

/* Without the folders of a FILE:LINE. Unlike a label, it is the same in every profile. */
const char *labels_plain(const char *name);

/* Whether a function has no name, or only one that was made up from its address. It may be NULL. */
bool labels_is_nameless(const char *function);

/* The name to read a function under. Two of one file may share a name, and then each has a full one, such as
 * "Till.sum(int)". The first gets its own only from labels_choose(). `file` and `full_name` may be NULL. */
const char *labels_function(struct profile *profile, const char *name, const char *file,
                            const char *full_name);

/* From each function of `after` that has a full name to the same function in `before`, if that is known. A
 * release moves lines, and so changes the full names that have them. */
GHashTable *labels_pair(const struct profile *before, const struct profile *after);

/* After each file, since it may bring a namesake. */
void labels_choose(struct profile *profile);
