/* Holds a location's forecast against its trials. docs/methods.md has the rules. */
#pragma once

#include "analysis/analysis.h"

/* Sets the `check` of a result that has a forecast, and makes its curve of the figures to believe. */
void confirm_result(struct result *result, const struct analysis *analysis);
