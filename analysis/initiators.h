/* A runtime may send a call from a stack of its own, as Go's HTTP client and Node's next tick do. The code
 * that asked for it then shows in the samples: it is the application's last function that ran in a library
 * before, and above all in a client of HTTP. */
#pragma once

#include "model/graph/graph.h"
#include "profile/profile.h"

/* Gives such calls the stack of that function, as a new path of the run and of its graph. */
void initiators_find(struct profile *profile, const struct profile_run *run, struct graph *graph);
