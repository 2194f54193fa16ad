/* What report and diff share: reading their arguments, and writing their output. */
#pragma once

#include "cli/report/report.h"
#include "profile/pooling.h"

#define EXIT_USAGE 2

/* Parses the options out of argv into `arguments`. There must be one, unless `usage` is in brackets.
 * Returns false after saying what is wrong. */
bool files_parse(int argc, char **argv, const char *usage, const char *summary, const GOptionEntry *entries,
                 char ***arguments);

/* Adds a file, standard input for "-", or an experiment by its id. `pooling` may be NULL. */
int files_read(struct profile *profile, struct pooling *pooling, const char *argument, report_fetch_fn *fetch,
               struct error *error);

/* Fails if the output is one of the inputs, which writing would destroy. */
int files_check_output(const char *path, char *const *inputs, struct error *error);

/* Runs `write` on standard output or, with a path, on a file that is touched only if `write` succeeds. */
int files_write(const char *path, int (*write)(void *data, FILE *out, struct error *error), void *data,
                struct error *error);

/* Prints one line on standard error and returns `status`. */
int files_fail(int status, const char *format, ...) G_GNUC_PRINTF(2, 3);
