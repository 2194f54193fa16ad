/* How points and locations are shown: by as little as tells each from the others. */
#pragma once

#include "profile/profile.h"

/* Without the folders of a FILE:LINE. Unlike a label, it is the same in every profile. */
const char *labels_plain(const char *name);

/* Whether a function has no name, or only one that was made up from its address. It may be NULL. */
bool labels_is_nameless(const char *function);

/* After each file, since it may bring a namesake. */
void labels_choose(struct profile *profile);
