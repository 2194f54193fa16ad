/* Why a kernel refuses the BPF programs, found by asking it for each thing that they need. */
#pragma once

#include "base/base.h"

/* Names all that it lacks. Returns 0 if it lacks nothing, or will not say, as without privilege. */
int needs_check(struct error *error);
