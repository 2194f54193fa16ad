/* From a profile's trials and recordings to ranked results: a speedup curve and a verdict for each location
 * and progress point. docs/statistics.md describes the method. All figures are percentages. */
#pragma once

#include "analysis/breakdown.h"
#include "analysis/limits.h"
#include "analysis/route.h"
#include "analysis/waiting.h"
#include "model/trials/ranking.h"

enum verdict {
    VERDICT_GAIN,
    VERDICT_UNCLEAR,
    VERDICT_NO_GAIN,
    VERDICT_WORSE,
};

/* What a location's trials say of its forecast. */
enum check {
    CHECK_NONE,         /* it has only one of the two */
    CHECK_INCONCLUSIVE, /* they are too few, too noisy or known to err, so the forecast stands */
    CHECK_CONFIRMED,
    CHECK_REPLACED,  /* they agree with a forecast too rough to use, so the figures are theirs */
    CHECK_OVERRULED, /* they disagree, and are believed */
    CHECK_UPHELD,    /* they disagree, in the way that they are known to err on this target */
};

struct forecast_point {
    unsigned speedup;
    struct answer answer;
    struct estimate cpu_saved;
};

struct result {
    const struct profile_location *location;
    const struct profile_point *point;
    double sample_share; /* for an endpoint, of its own samples */
    double own_share;    /* of an endpoint's latency, what its own requests spend there; else 0 */
    bool indirect;       /* it gains mostly by queueing less behind other endpoints, which spend more there */
    GArray *curve;       /* of struct curve_point, rising by speedup; never empty */
    GArray *tried;       /* the same, by the trials alone; may be empty */
    GArray *forecast;    /* of struct forecast_point, likewise */
    enum check check;
    const struct subject *subject; /* NULL without a forecast */
    bool open_load;                /* arrivals set this throughput, so it is ranked by the CPU time saved */

    /* The gain at the speedup that all results of this progress point are compared at. */
    unsigned common_speedup;
    struct estimate common;
    struct estimate cpu_saved; /* by its forecast; valid with `subject` */
    bool interpolated;         /* `common` draws on trials at other speedups */

    enum verdict verdict;
    unsigned levels_off_at; /* a speedup beyond which little is gained, or 0 */
    double phase_scale;     /* below 1 if tried in a phase of its own; the gains include it */
};

struct analysis {
    struct profile *profile;
    struct baselines *baselines;
    GPtrArray *results;            /* best first */
    GPtrArray *trees;              /* results too, which overlap those and each other */
    struct forecaster *forecaster; /* NULL without a recording */
    GPtrArray *tree_subjects;
    struct waiting *waiting;
    struct limits limits;
    GArray *route;                 /* of a job: struct stretch; else NULL */
    struct breakdowns *breakdowns; /* NULL unless the target answers requests */
    bool unranked;                 /* it has only the forecaster, and the warnings */
};

/* Reorders the profile's trials and waits, and adds warnings to it. It must outlive the analysis. */
struct analysis *analysis_new(struct profile *profile);
/* With the same warnings, but it may be unranked, which takes a tenth of the time. */
struct analysis *analysis_new_for_questions(struct profile *profile);
void analysis_free(struct analysis *analysis);
void analysis_cleanup(struct analysis **analysis);
#define auto_analysis __attribute__((cleanup(analysis_cleanup))) struct analysis *

/* The best result for a progress point, or NULL. */
const struct result *analysis_leader(const struct analysis *analysis, const struct profile_point *point);

/* The time for one unit of progress, or one request, with nothing sped up; or NAN. */
double analysis_cost_ns(const struct analysis *analysis, const struct profile_point *point);

struct result *result_new(const struct profile_location *location, const struct profile_point *point);
void result_free(void *result);
bool result_rests_on_trials(const struct result *result);

/* NULL if it has nothing at just that speedup. */
const struct curve_point *curve_has(const GArray *curve, unsigned speedup);
const struct answer *result_forecast_at(const struct result *result, unsigned speedup);

/* A line that is drawn beyond its points may pass 100, where no time is left. This stops there. */
struct estimate curve_possible(struct estimate estimate);

/* The curve at any speedup, on straight lines between its points. Past the last one it goes on as
 * it came from the origin, unless it has levelled off. */
struct estimate result_gain_at(const struct result *result, double speedup);
unsigned result_last_speedup(const struct result *result);

/* Adds the warnings that follow from the results. */
void analysis_warn(const struct analysis *analysis);

/* Puts the warnings in order again, after a question has added some. */
void analysis_rank_warnings(const struct analysis *analysis);

const char *verdict_name(enum verdict verdict);
