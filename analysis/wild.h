/* Leaves out the few trials that fell into a phase of their own, such as a start-up. Gains are ratios of
 * sums, so one such trial would outweigh all the others. */
#pragma once

#include "profile/profile.h"

/* Reorders the trials, and warns. */
void wild_leave_out(struct profile *profile);
