/* How much each warning matters. One that cannot change the answer is only a note. */
#pragma once

#include "profile/profile.h"

/* What the answer is made of. */
struct footing {
    bool trials; /* some figure rests on trials, or may yet */
    bool lines;  /* lines were asked for, and not functions */
};

bool concerns_is_note(const char *code, struct footing footing);

/* Whether it says why nothing happens yet. That is a note in the end, but news while it lasts. */
bool concerns_is_delay(const char *code);

/* Marks the profile's notes, and sorts its warnings: the most important first, and the notes last. */
void concerns_rank(struct profile *profile, bool rests_on_trials);
