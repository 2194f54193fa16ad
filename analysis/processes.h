/* Processes as locations. `process:cc1` is all that a program's processes do. Where it ran on different
 * files, each of those is a *step*, such as `process:cc1 parser.c`. A *job* is a target whose work is done by
 * steps that come and go: a build, a pipeline or a script. */
#pragma once

#include "analysis/forecaster.h"

/* Gives the paths of commands their locations: those that --only names, or in a job the steps. Returns
 * whether it is a job. */
bool processes_declare(const struct forecaster *forecaster);

/* One for each program that has several steps. */
GPtrArray *processes_programs(const struct forecaster *forecaster);

/* What follows `process:` names a program, and perhaps one of its files by any tail of the path. */
int processes_find(const struct forecaster *forecaster, const char *name, struct subject **subject,
                   struct error *error);
