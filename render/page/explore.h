/* What the HTML page has beyond the JSON report, so that a reader can ask questions of it. */
#pragma once

#include "analysis/analysis.h"

/* Adds "flame", "plans" and "replay" to the analysis's document, and "why" to its results. */
void explore_add(json_t *document, const struct analysis *analysis);
