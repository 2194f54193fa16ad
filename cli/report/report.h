/* The verbs that read profiles: report, diff, whatif, plan and why. They need no daemon unless given an id.
 */
#pragma once

#include "base/base.h"

#include <stdio.h>

/* argv[0] is the verb. An argument that names an existing file is read as one, and any other is an id. They
 * return exit statuses. */
int report_verb(int argc, char **argv);
int diff_verb(int argc, char **argv);
int whatif_verb(int argc, char **argv);
int plan_verb(int argc, char **argv);
int why_verb(int argc, char **argv);

/* Writes the text report of one profile, warnings included. The descriptor stays the caller's.
 * `failure` is why the experiment failed, or NULL. */
int report_summary(int profile_fd, const char *failure, FILE *out, struct error *error);
