/* Finds the pauses that only a whole run shows, and those in files from Coz and from earlier releases. */
#pragma once

#include "profile/profile.h"

/* Makes the trials with a pause void, takes them out of their run's cost, and warns. */
void paused_leave_out(struct profile *profile);
