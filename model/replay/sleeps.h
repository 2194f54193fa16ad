/* What a change does to single steps, beyond making their code faster. */
#pragma once

#include "model/replay/replay.h"

struct step_change {
    float run_saved; /* a part of its CPU time */
    float sleep_ns;
    bool timed; /* if it sleeps, it does so for `sleep_ns`, whatever it waits for */
};

/* By step, or NULL if none changes. Free it. */
struct step_change *sleeps_changed(const struct script_slice *slice, const struct change *change);
