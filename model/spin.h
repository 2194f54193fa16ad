/* Spinning is waiting that the scheduler does not see. */
#pragma once

#include "profile/event.h"

/* ---- Trials ---- */

/* Samples show spinning only now and then, and may miss it for many rounds if they keep step with them. */
#define SPIN_SPARE_PERIODS 16

/* ---- Forecasts ---- */

#define SPIN_LEAST_SHARE 0.02   /* of a thread's time; less only shows that it meets others now and then */
#define SPIN_MIN_SAMPLES 8      /* fewer are chance */
#define SPIN_STEADY_SHARE 0.8   /* a thread that runs this much is missed when it does not */
#define SPIN_SITE_SHARE 0.1     /* of the spinning in one function: with this much, code is awaited there */
#define SPIN_ANYTHING_SHARE 0.2 /* of the CPU time: so much unexplained spinning could swallow any gain */
#define SPIN_FIT_EFFORT 3000000 /* samples that one fit may go through, */
#define SPIN_FIT_ROUNDS 40      /* but it may go through all this often */
#define SPIN_FIT_SETTLED 0.0001 /* a smaller weight, or change in one, counts for nothing */
#define SPIN_FIT_NOISE 0.002    /* a smaller squared error tells nothing */
#define SPIN_BLIND_SHARE 0.15   /* hand-overs do not make all threads spin this long; an outsider does */
#define SPIN_DOUBT_WARNED 0.25  /* of a gain */
