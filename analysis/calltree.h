/* The call tree for a flame graph. Each node has its samples and, with a recording, the gain of making it
 * FORECAST_SPEEDUP faster just there: with all that it calls, and all its waits that can be shorter. */
#pragma once

#include "analysis/forecaster.h"

struct call_node {
    const char *name;
    unsigned depth;       /* the root has 0 */
    bool wait;            /* a leaf that stands for its parent's waits, or for a GPU's kernel */
    double share, waited; /* percent of the samples, and of one thread's time */
    struct subject
        *subject; /* just this node, by a name that calltree_find() takes; NULL without a recording */
    struct answer *answers; /* by point; NULL without a recording, or if replaying it would take too long */
};

/* Each node comes before its children, which go by name. The smallest are left out. `forecaster` may be NULL.
 */
GArray *calltree_new(const struct profile *profile, const struct forecaster *forecaster);

/* call:A;B is B where A calls it, with all that it calls and waits for. The root is `all`. */
bool calltree_is_call(const char *text);
int calltree_find(const struct forecaster *forecaster, const char *text, struct subject **subject,
                  struct error *error);
