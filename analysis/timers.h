/* An event loop's thread does not sleep for asyncio.sleep() or setTimeout(), so a request only seems to stand
 * still. Looks tell how many tasks await each timer on average, and how long it is. */
#pragma once

#include "model/graph/graph.h"
#include "profile/profile.h"

/* A task whose function has less of some work's samples is not doing that work. */
#define TIMERS_OWN_SHARE 0.05

/* Shares those timers out among the delays of the graph's visits. */
void timers_share_out(const struct profile_recording *recording, struct graph *graph);

/* Adds to the sum of each of the application's functions on the path. */
void timers_count_functions(GHashTable *sums, const struct profile_path *path, double amount);
