/* What an experiment can and cannot do for managed code, and how it says so. */
#pragma once

#include "daemon/worker/location/locations.h"

/* Warns of a runtime whose frames have no names, and of trials that would miss those that have. */
void runtimes_warn(const struct session *session, struct writer *writer);

/* Fails if, for one of those reasons, nothing in the target could become a location. */
int runtimes_check(const struct session *session, struct error *error);

/* Whether trials could check enough of a forecast to be worth holding the target for. */
bool runtimes_leave_trials(const struct locations *locations);

/* Takes managed locations off a forecast's shortlist of ids, which may be NULL. If that leaves trials nothing
 * to check, it says so and returns false. */
bool runtimes_cut_shortlist(const struct locations *locations, GArray *shortlist);

/* Says why the default method ran none, if the target has managed code. */
void runtimes_warn_of_no_trials(const struct locations *locations);
