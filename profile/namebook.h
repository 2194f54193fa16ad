/* The names that runs have for code, by build id and address, for the runs that have none. */
#pragma once

#include "base/json.h"

struct namebook;

struct namebook *namebook_new(void);
void namebook_free(struct namebook *book);

/* Takes note of a `frame` or `location` record of code in this build. */
void namebook_note(struct namebook *book, const char *build, const json_t *record);

/* After the last note. Returns how many nameless functions it can name. */
size_t namebook_settle(struct namebook *book);

/* Gives such a record the name of its function, if it lacks one and there is one. Returns whether it did. */
bool namebook_apply(const struct namebook *book, const char *build, json_t *record);
