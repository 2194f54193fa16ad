/* Tells the trials in which the target paused: it was stopped or frozen, or its load fell away. Pure.
 *
 * A pause is rare, and far slower than every other trial. Slow trials that keep coming, or that shade into
 * the rest, are how the program works, and count. */
#pragma once

#include "model/trials/tunables.h"
#include "profile/measurement.h"

enum pause {
    PAUSE_NONE,
    PAUSE_IDLE, /* the target took no CPU time to speak of */
    PAUSE_BUSY, /* it ran on, without progress */
};

/* Judges the trials of one progress point in one run. The caller frees the result, one for each trial. */
enum pause *pauses_find(const struct measurement *trials, size_t count);

/* Takes the pauses out of an array of struct measurement, and returns them, by point and run. */
GArray *pauses_remove(GArray *trials);

/* Sums over trials without a pause, in real time, and the length of the others. */
struct pause_totals {
    struct {
        double count, real_ns;
    } baseline, sped_up;
    double paused_ns;
};

void pause_totals_add(struct pause_totals *totals, const struct measurement *trial);

/* Judges trials as they come, by the latest ones. Starts zeroed. */
struct pause_watch {
    struct measurement latest[PAUSE_MEMORY];
    size_t count;
    struct pause_totals earlier;
};

enum pause pause_watch_add(struct pause_watch *watch, struct measurement trial);

/* With hindsight, so also without a pause that came before there was anything to compare it with. */
struct pause_totals pause_watch_totals(const struct pause_watch *watch);
