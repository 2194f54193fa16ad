/* What the user sees of an experiment while it runs, and what is saved and printed when it ends. */
#pragma once

#include "base/files.h"
#include "base/options.h"
#include "cli/client/stream.h"

#include <stdio.h>

struct watch {
    struct output output; /* of -o; its path may be NULL */
    bool live;            /* standard error is a terminal */
    bool line_shown;
    const struct options *options;
    bool attaches; /* to a target that was running already */
    bool started, has_results, has_forecast;
    double max_slowdown_pct;
};

/* Opens the output at once, so that a wrong path costs no experiment, but leaves what it holds. */
int watch_open(struct watch *watch, const char *output, struct error *error);
void watch_close(struct watch *watch);
#define auto_watch __attribute__((cleanup(watch_close))) struct watch

/* Shows a message of the experiment's stream on standard error. */
void watch_show(struct watch *watch, const json_t *message);

/* Takes the progress line away, before something else is written. */
void watch_clear_line(struct watch *watch);

/* Says that the target is, or will be, slowed. */
void watch_announce(const struct watch *watch);

/* Saves the profile and prints its report, also after a `failure`, which may be NULL, once it has results.
 * Returns the exit status. */
int watch_conclude(struct watch *watch, const struct stream *stream, const struct error *failure, FILE *out);
