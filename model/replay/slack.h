/* What the snapshots say of each stack: how much of the critical path it is, and who spins meanwhile. From
 * that follows what faster code gains, until a thread that spun has no time to spare. All times are parts of
 * the recorded time. */
#pragma once

#include "model/replay/awaited.h"
#include "model/replay/shares.h"

/* The threads of one kind. Its times are those of an average one. */
struct crew {
    double members; /* at a time; at least 1 */
    double working, spinning;
    double linked; /* from 0 to 1: how surely others wait for it */
    bool spins;    /* that is how it mostly waits */
};

/* Where a crew spins. */
struct haunt {
    uint32_t kind;
    double spinning;
};

struct amount {
    uint32_t of;
    float time;
};

struct stack_use {
    float critical[AWAITED_FITS];
    GArray *crews;  /* struct amount by kind: its time there. NULL for none, as the next. */
    GArray *haunts; /* struct amount by code: the spinning there that waits for this stack */
};

struct slack {
    struct crew *crews;       /* by kind */
    struct haunt *haunts;     /* by code */
    struct stack_use *stacks; /* by stack */
    uint32_t kind_count, code_count, stack_count, snapshot_count;
    double running;   /* threads at a time */
    double spinning;  /* the part of their time */
    double blind;     /* the time in which all of them spin */
    double disturbed; /* see struct snapshots */
    double misfit;    /* the doubt of struct awaited */
    double doubt;     /* from 0 to 1: the part of the spinning that the critical path does not explain */
    double tie;       /* the fits differ by this much in which crew the path runs through */
    double code_tie;  /* and by this much in which function */
    bool any_spins;   /* of the crews */
};

struct slack_gain {
    double likely, least, most;
};

void slack_init(struct slack *slack, const struct recording *recording, const struct kinds *kinds);
void slack_clear(struct slack *slack);

/* No stack may spin. Fills in, by kind, the time that a crew's own work saves. */
struct slack_gain slack_gain(const struct slack *slack, const struct faster_stack *code, size_t count,
                             double *own);
