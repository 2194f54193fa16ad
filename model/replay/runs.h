/* Puts one question to several recordings, and pools their answers. It knows no names, only *paths*: the
 * stacks of all the recordings, in one list. causalctl and the HTML page both ask through it. */
#pragma once

#include "model/replay/spins.h"

struct panel_member {
    const struct recording *recording;
    struct forecast *forecast;
    const struct spins *spins;
    uint32_t first_path;                     /* its stack 1 */
    uint32_t points[RECORDING_MAX_COUNTERS]; /* by its own points, their places among the answers */
};

struct panel {
    struct panel_member *members;
    bool *shortenable; /* by path: its waits can be made shorter */
    uint32_t member_count, path_count, point_count;
};

enum panel_effect {
    PANEL_CODE,
    PANEL_WAITS,
    PANEL_QUOTA, /* the time lost to a CPU quota, which has no paths */
};

struct panel_change {
    enum panel_effect effect;
    const uint32_t *paths;
    size_t path_count;
    double speedup; /* percent */
};

struct panel_question {
    const struct panel_change *changes;
    size_t count;
    unsigned cpus; /* 0: as recorded */
    bool unthrottled;
    const bool *excused; /* by member: it was not looking for some of the code, and so has no say */
};

/* Once all members have their forecasts, and before the first question. */
void panel_convene(const struct panel *panel);

/* One answer for each point, with a gain of NAN if no member has any. Returns the part of the CPU time that
 * the same work no longer needs. Several threads may ask at once. */
struct estimate panel_ask(const struct panel *panel, const struct panel_question *question,
                          struct answer *answers);
