/* Why a trial does not count, and when that is worth a warning. */
#pragma once

#include "daemon/worker/target/writer.h"
#include "profile/voids.h"

/* Where several hold, the first is given. */
enum void_reason {
    VOID_NONE,
    VOID_DEBUGGER,
    VOID_CHANGE_MISSED,
    VOID_SYMBOLS_FAILED,
    VOID_PAUSED,
    VOID_TOO_MANY_THREADS,
    VOID_STALL_CAP,
    VOID_OUTSIDERS_WAITING,
    VOID_BRAKE_REFUSED,
    VOID_THROTTLED,
    VOID_CPU_STOLEN,
    VOID_PROBES_CHANGED,
};

struct voids {
    uint64_t count;
    enum void_reason last;
    unsigned due;      /* a bit for each reason that is worth a warning */
    uint64_t streak;   /* of void trials since the last speedup that counted, but for routine ones */
    uint64_t speedups; /* those that counted */
};

extern const struct void_kind {
    const char *code; /* for voids_cause(); NULL for VOID_NONE */
    bool routine;     /* a few such trials are no matter */
} void_kinds[];

/* Takes every trial. `trials` counts all so far, this one included. */
void voids_add(struct voids *voids, enum void_reason reason, bool sped_up, uint64_t trials);
void voids_warn(const struct voids *voids, struct writer *writer);

/* Whether more trials would most likely hold the target for nothing. */
bool voids_hopeless(const struct voids *voids);
