/* Replays all slices of a script under one change, and reads off how long each point's progress took. */
#pragma once

#include "model/estimate.h"
#include "model/replay/replay.h"

/* For each point, outcome_width() numbers. They are times, so outcomes can be added and scaled. */
enum {
    OUTCOME_TOTAL,
    OUTCOME_UNAWAITED, /* the total, if threads that only follow the work need not keep up with it */
    OUTCOME_RIVALS,    /* the total of each rival alone */
    OUTCOME_P99 = OUTCOME_RIVALS + RIVALS,
    OUTCOME_P99_LOW, /* the percentiles that chance could have put in its place */
    OUTCOME_P99_HIGH,
    OUTCOME_PIECES,
};

static inline size_t outcome_width(const struct script *script)
{
    return OUTCOME_PIECES + script->piece_count;
}

static inline size_t outcome_size(const struct script *script)
{
    return outcome_width(script) * script->points.count;
}

/* The script in one reading, with nothing changed. */
struct baseline {
    const struct script *script;
    enum reading reading;
    double **cells; /* by slice */
    double *outcome;
};

struct baseline baseline_new(const struct script *script, enum reading reading);
void baseline_clear(struct baseline *baseline);

/* In the baseline's reading. Free it. */
double *outcome_new(const struct baseline *baseline, struct change change);

/* The length of a replay with nothing changed and the recorder's cost left in, over the recorded one. NAN if
 * there was no progress. */
double outcome_fidelity(const struct script *script);

/* Two threads that both find an outcome missing make the same one. This keeps the first, and returns that. */
const double *outcome_keep(double **kept, double *outcome);

static inline double outcome_gain(const double *before, const double *after, size_t figure)
{
    return before[figure] > 0 ? 1 - after[figure] / before[figure] : 0;
}

/* How far another recording's gain could lie, as a part of the time. Neighbouring pieces are compared, so
 * that a program's phases do not count as chance. */
double outcome_scatter(const double *before, const double *after, uint32_t pieces);

/* From parts of the time to percent. */
static inline struct estimate outcome_within(double gain, double reach)
{
    return (struct estimate){100 * gain, 100 * (gain - reach), gain + reach > 1 ? 100 : 100 * (gain + reach),
                             0};
}
