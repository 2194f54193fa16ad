/* Made-up profiles with a recording: two threads that meet after each round, so that the slower sets the
 * pace. */
#pragma once

#include "profile/event.h"
#include "tests/unit/report/support.h"

struct recorded_function {
    const char *name, *caller;
    unsigned thread; /* 1, which makes the progress, or 2 */
    unsigned us;     /* in each round; a multiple of 100 */
};

struct recorded {
    struct recorded_function functions[24];
    unsigned
        outside[24];     /* unless 0, that function is out of scope with its caller, and has so many frames */
    const char *options; /* JSON, with ' for " */
    const char *warning;
    struct event extra;             /* is added to the last record, if it has a thread */
    double trial_gain, trial_noise; /* of the first function at 50%, in points */
    unsigned trials;
    unsigned parts;     /* records that the one slice is cut into; 0 for one */
    unsigned queued_us; /* the second thread waits so long for a CPU in each round, though one is idle */
    bool whole;         /* it claims to hold the target's whole life */
    bool unmarked;      /* as from a version that did not mark cut stacks */
};

char *recorded_profile(const struct recorded *recorded);
json_t *report_of_recorded(const struct recorded *recorded);
