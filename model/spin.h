/* Spinning is waiting that the scheduler does not see. */
#pragma once

#include "profile/event.h"

/* In trials, samples show spinning only now and then, and may miss it for many rounds if they keep step. */
#define SPIN_SPARE_PERIODS 16

/* A forecast warns if the spinning leaves this much of a gain open. */
#define SPIN_DOUBT_WARNED 0.25
