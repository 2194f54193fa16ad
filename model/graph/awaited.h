/* Finds the code that spinning threads wait for.
 *
 * At any time the critical path runs through exactly one working thread. So each function gets a weight, such
 * that the weights of what runs at once add up to 1 as nearly as can be. Code that runs while all other
 * threads spin gets 1, and what only ever runs beside such code gets 0. Several fits, from different starts
 * and on different halves of the snapshots, differ where the samples leave the matter open. */
#pragma once

#include "model/graph/snapshots.h"

struct awaited {
    float (*weights)[SPIN_FITS]; /* by code; free it */
    double doubt; /* the fits' error, from 0 up to 1 for that of threads that ignore each other */
};

/* There must be a snapshot. */
struct awaited awaited_fit(const struct snapshots *snapshots, guint threads);
