/* To a replay of threads, an event loop whose tasks await is idle. Where no replay of requests answers
 * either, as for a crawler or with a progress point, the gains come from how many tasks are in each place on
 * average. docs/languages.md has the method. */
#pragma once

#include "analysis/forecaster.h"

/* NULL if there are no such loops, or they do not do most of the work. Adds to the forecaster's `waited`. */
struct loops *loops_new(struct forecaster *forecaster);
void loops_free(struct loops *loops);

/* Whether their own awaits set the pace, and no load from outside. */
bool loops_set_pace(const struct forecaster *forecaster);

/* Corrects the answers that the threads have given. */
void loops_answer(const struct forecaster *forecaster, struct inquiry *inquiry);
