/* Results put into words, the same in every format. The strings that are not const are the caller's. */
#pragma once

#include "analysis/analysis.h"

/* What the gains of a ranking mean, given the best result. */
char *words_caption(const struct analysis *analysis, const struct result *leader);

/* What a result with a certain gain would bring, in a sentence. */
char *words_promise(const struct result *result);

/* What a gain means for the point, as "raise throughput by 35% (31 to 39)". */
char *words_effect(const struct profile_point *point, struct estimate gain);

/* It is named after the lock, as "waiting for the GIL" is, and is no place in the code. */
bool words_is_runtime_lock(const struct profile_location *wait);

const char *words_kind(const struct profile_point *point);

/* Whether people think of it as so many a second, rather than as a time. */
bool words_is_rate(const struct profile_point *point);

/* What its gains are a part of, as "the time for each page". */
char *words_measure(const struct profile_point *point);

/* What its figures rest on: "forecast", "confirmed" or "trials". */
const char *words_basis(const struct result *result);

/* Whether an ordinary profiler would point here, although nothing is to be gained. */
bool words_is_hot_in_vain(const struct result *result);

/* By how many percent throughput rises when the time for a unit of progress falls by `gain` percent. */
double words_throughput(double gain);

struct phrase {
    char text[48];
};

struct phrase words_duration(double ns);
struct phrase words_count(double count);
/* Of the samples, or what the location is if it can have none. */
struct phrase words_share(const struct profile_location *location, double share);
struct phrase words_percent(double percent);            /* 12.3% */
struct phrase words_gain(double gain);                  /* +12.3% */
struct phrase words_interval(struct estimate estimate); /* 9.1 to 13.0 */
