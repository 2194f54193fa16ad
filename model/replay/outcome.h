/* Replays all scenes of a recording under one change, and reads off how long each point's progress took. */
#pragma once

#include "model/graph/scene.h"

struct stage {
    struct cast cast;
    GArray *scenes; /* those that are replayed */
    uint32_t piece_count;
    double **baselines; /* by scene, its cells with nothing changed */
};

/* For each point, outcome_width() numbers. They are times, so outcomes can be added and scaled. */
enum {
    OUTCOME_TOTAL,
    OUTCOME_P99,
    OUTCOME_P99_LOW, /* the percentiles that chance could have put in its place */
    OUTCOME_P99_HIGH,
    OUTCOME_PIECES,
};

static inline size_t outcome_width(const struct stage *stage)
{
    return OUTCOME_PIECES + stage->piece_count;
}

static inline size_t outcome_size(const struct stage *stage)
{
    return outcome_width(stage) * stage->cast.recording->points->len;
}

struct change {
    const float *code;  /* by sort, the part that is saved */
    const float *waits; /* the same by stack, or NULL */
    int more_cpus;
    bool unthrottled;
    bool as_recorded; /* with the recorder's cost left in */
};

/* Returns the scene's cells. Free them. */
double *outcome_replay(const struct scene *scene, const struct change *change);

/* Of the baselines if `change` is NULL. Free it. */
double *outcome_new(const struct stage *stage, const struct change *change);
