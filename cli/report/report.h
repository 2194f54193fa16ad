/* The verbs that read profiles: report, diff, whatif, plan and why. They need no daemon unless given an id.
 */
#pragma once

#include "base/base.h"

#include <stdio.h>

/* Opens the profile of an experiment that the daemon keeps. The descriptor becomes the caller's.
 * `failure` gets the reason if the experiment failed, and is else left as it is. */
typedef int report_fetch_fn(const char *id, int *fd, struct error *failure, struct error *error);

/* The records of the rounds that its watches have kept. */
typedef int report_list_fn(json_t **rounds, struct error *error);

/* argv[0] is the verb. An argument that names an existing file is read as one; any other is an id
 * for `fetch`. They return exit statuses. */
int report_verb(int argc, char **argv, report_fetch_fn *fetch, report_list_fn *list);
int diff_verb(int argc, char **argv, report_fetch_fn *fetch);
int whatif_verb(int argc, char **argv, report_fetch_fn *fetch);
int plan_verb(int argc, char **argv, report_fetch_fn *fetch);
int why_verb(int argc, char **argv, report_fetch_fn *fetch);

/* Writes the first rows of a profile that is still being written. With none, it writes nothing. */
void report_preview(int profile_fd, FILE *out);

/* Writes the text report of one profile, warnings included. The descriptor stays the caller's.
 * `failure` is why the experiment failed, or NULL. */
int report_summary(int profile_fd, const char *failure, FILE *out, struct error *error);
