/* What the user sees of an experiment while it runs, and what is saved and printed when it ends. */
#pragma once

#include "base/files.h"
#include "base/options.h"
#include "cli/client/stream.h"

#include <stdio.h>

struct display {
    struct output output; /* of -o; its path may be NULL */
    bool live;            /* standard error is a terminal */
    bool line_shown;
    const struct options *options;
    bool attaches; /* to a target that was running already */
    bool started, has_results, has_forecast;
    double max_slowdown_pct;
};

/* Opens the output at once, so that a wrong path costs no experiment, but leaves what it holds. */
int display_open(struct display *display, const char *output, struct error *error);
void display_close(struct display *display);
#define auto_display __attribute__((cleanup(display_close))) struct display

/* Shows a message of the experiment's stream on standard error. */
void display_show(struct display *display, const json_t *message);

/* Takes the progress line away, before something else is written. */
void display_clear_line(struct display *display);

/* Says that the target is, or will be, slowed. */
void display_announce(const struct display *display);

/* Saves the profile and prints its report, also after a `failure`, which may be NULL, once it has results.
 * Returns the exit status. */
int display_conclude(struct display *display, const struct stream *stream, const struct error *failure,
                     FILE *out);
