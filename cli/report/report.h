/* The verbs that read profiles: report and diff. They need no daemon unless given an id. */
#pragma once

#include "lib/base.h"

#include <stdio.h>

/* Opens the profile of an experiment that the daemon keeps. The descriptor becomes the caller's. */
typedef int report_fetch_fn(const char *id, int *fd, struct error *error);

/* argv[0] is the verb. An argument that names an existing file is read as one; any other is an id
 * for `fetch`. They return exit statuses. */
int report_verb(int argc, char **argv, report_fetch_fn *fetch);
int diff_verb(int argc, char **argv, report_fetch_fn *fetch);

/* Writes the text report of one profile, warnings included. The descriptor stays the caller's. */
int report_summary(int profile_fd, FILE *out, struct error *error);
