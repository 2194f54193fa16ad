/* The lines of source around each result, where the files are at hand. */
#pragma once

#include "analysis/analysis.h"

/* {file: {line number: text}}. With a `folder`, ever shorter tails of each path are tried below it first. */
json_t *sources_excerpts(const struct analysis *analysis, const char *folder);
