/* Subjects that are picked by the frames of a recording's paths: trees, and whatever a user names. */
#pragma once

#include "analysis/forecaster.h"

/* Each function in scope with all that it calls, the most sampled first. Of a chain with the same paths only
 * the innermost is kept, and none that only repeats a location. */
GPtrArray *subjects_trees(const struct forecaster *forecaster);

/* One for each sampled function, in scope or not, as tree:FUNCTION names it. */
GPtrArray *subjects_every_tree(const struct forecaster *forecaster);

/* What a LOCATION names. If nothing, the error offers near names. Free it with subject_free(). */
int subjects_find(const struct forecaster *forecaster, const char *text, struct subject **subject,
                  struct error *error);
