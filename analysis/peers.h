/* Says when a program outside the target, such as its load generator, sets the pace. */
#pragma once

#include "analysis/forecaster.h"

void peers_warn(const struct forecaster *forecaster);
