/* Leaves out the trials that fell into a phase with far more progress than the rest of the run, such as a
 * start-up. Gains are ratios of sums, so one such trial would outweigh all the others. */
#pragma once

#include "profile/profile.h"

/* Reorders the trials, and warns. */
void bursts_leave_out(struct profile *profile);
