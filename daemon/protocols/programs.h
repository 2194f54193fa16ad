/* The target's executables and scripts, in which a route's first word may be found. */
#pragma once

#include "daemon/protocols/view.h"

struct programs {
    GArray *texts;        /* struct view */
    GHashTable *searched; /* by a word's hash, whether it was found */
};

void programs_init(struct programs *programs);
void programs_clear(struct programs *programs);

/* The text must last. */
void programs_add(struct programs *programs, struct view text);

/* Whether one has the word after a slash. Only the first few hundred words are looked for. */
bool programs_have(struct programs *programs, struct view word);
