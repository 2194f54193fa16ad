/* What a recording says of waits, locks, CPUs and the load, in sentences that are the same in every format.
 * Each string is the caller's, and NULL if there is nothing to say. */
#pragma once

#include "analysis/analysis.h"

/* The answer for one progress point, in a sentence. */
char *remarks_answer(const struct analysis *analysis, const struct profile_point *point);

/* The sentence that follows a promise, if the location's name does not say enough. */
char *remarks_about(const struct analysis *analysis, const struct result *result);

/* What a wait of the ranking is for, as "the file log/0001, in fdatasync". */
char *remarks_awaited(const struct analysis *analysis, const struct result *result);
/* That, with how often and how long, in a sentence that follows the wait's name. */
char *remarks_wait(const struct analysis *analysis, const struct result *result);

/* The call that a function of the ranking repeats within a request, likewise. */
char *remarks_repeated_call(const struct analysis *analysis, const struct result *result);

/* Where a function without a name stands among those with one, in a sentence that follows its label. */
char *remarks_nameless(const struct analysis *analysis, const struct profile_location *location);
/* How to get its name. */
char *remarks_naming(const struct profile_location *location);

char *remarks_lock_name(const struct lock *lock);
/* Sentences that follow its name. */
char *remarks_lock(const struct lock *lock, const struct profile_point *point);

char *remarks_cpus(const struct analysis *analysis, const struct profile_point *point);

#define REMARKS_CPUS_CAVEAT                                                                                  \
    "This assumes the same threads at the same speed: it cannot see memory bandwidth, shared caches, or "    \
    "pools "                                                                                                 \
    "that are sized at start-up."

/* Its step, or how many short ones it has. */
char *remarks_stretch(const struct stretch *stretch);
