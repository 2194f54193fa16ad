/* Which jobs of a dispatcher have ended in a replay, and whether a step may pass its gates. */
#pragma once

#include "model/replay/script.h"

struct job_state {
    bool ended;
    uint32_t freed; /* slots so far, in the family that is named after it */
};

/* Whether all that the step needs has ended. With `cautious`, also what it only may need. If so, the job that
 * ends with it is noted, and `ends` is set. */
bool gates_pass(const struct script_slice *slice, uint32_t step, bool cautious, struct job_state *jobs,
                bool *ends);
