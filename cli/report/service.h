/* The options that only a target which answers requests has: --endpoint, --load, --threads and --p99. */
#pragma once

#include "analysis/analysis.h"

/* Each returns 0, or EXIT_USAGE after saying why. A text of NULL leaves the figure alone. */
int service_read_load(const char *text, double *load);
int service_read_p99(const char *text, double *p99_ns);
/* Leaves the glob in `text`. */
int service_read_threads(char *text, struct resizing *resizing);

/* Fails, in the option's name, unless the profile has a service. */
int service_need(const struct analysis *analysis, const char *option, struct error *error);

/* A route will do for a name, if only one method has it. Otherwise the error offers the nearest names. */
int service_find_endpoint(const struct analysis *analysis, const char *name, const struct breakdown **found,
                          struct error *error);

/* Fails if it has a load or threads but there is no service, or a glob that matches no pool. */
int service_check_inquiry(const struct analysis *analysis, const struct inquiry *inquiry,
                          struct error *error);

void service_warn_of_overload(const struct analysis *analysis, const struct inquiry *inquiry);
