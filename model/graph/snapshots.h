/* All CPUs are sampled within microseconds of each other, so one tick shows what every running thread did. */
#pragma once

#include "model/graph/stages.h"

struct glimpse {
    uint32_t thread, kind, stack;
    uint32_t code; /* its kind and function, counted from 0 */
    bool spins;
};

struct snapshots {
    GArray *glimpses; /* by time */
    GArray *firsts;   /* uint32_t: where each snapshot's glimpses begin, and one more entry */
    uint32_t count, code_count;
    double disturbed; /* the part that was left out, since a thread that nearly always runs did not */
};

#define snapshot_foreach(glimpse_, snapshots, index)                                                         \
    for (const struct glimpse *(glimpse_) = snapshot_begin(snapshots, index),                                \
                              *end_ = snapshot_begin(snapshots, (index) + 1);                                \
         (glimpse_) < end_; (glimpse_)++)

static inline const struct glimpse *snapshot_begin(const struct snapshots *snapshots, uint32_t index)
{
    return &g_array_index(snapshots->glimpses, struct glimpse,
                          g_array_index(snapshots->firsts, uint32_t, index));
}

struct snapshots snapshots_take(const struct graph *graph);
void snapshots_clear(struct snapshots *snapshots);
