/* Why a trial does not count, in words. */
#pragma once

/* For the code that a profile stores: a clause to follow "because", and then the remedy. */
const char *voids_cause(const char *code);
