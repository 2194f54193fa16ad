/* A watch at work: its targets as they come and go, what its rounds have cost, and whose turn it is.
 * Pure. Times are on now_ns(), and those from before the host's start are negative. */
#pragma once

#include "base/span.h"
#include "daemon/control/watch/finder.h"

#define WATCH_NEVER (-INT64_MAX / 2)
#define WATCH_LOAN_NS NS_PER_HOUR    /* of the budget, which targets may borrow for their first round */
#define WATCH_GRACE_NS NS_PER_MINUTE /* a target that is gone for less is only being restarted */
#define WATCH_STANDS_NS NS_PER_DAY   /* a forecast, at most; the shipped rules have the same figure */
#define WATCH_MAX_FAILURES 3         /* in a row; then its last forecast no longer stands */

struct watched {
    struct found found;
    int64_t found_ns, chosen_ns; /* when it last ran, and when it was last among the watch's targets */
    double cpus;                 /* that it has lately used; NAN at first */
    bool chosen;                 /* at the last look */
    bool recalled;               /* its rounds from before it was found are known */

    int64_t tried_ns; /* when its last round began */
    json_t *last;     /* the record of its last finished round, with its digest; or NULL */
    int64_t last_ns;
    unsigned failures; /* since then */
    char *failure;     /* the last of them */
};

struct watch {
    char *name;
    struct watch_file file;
    double share;       /* of the time that its rounds may cost; 0 for no bound */
    int64_t paid_ns;    /* when its share will have paid for all its rounds */
    GPtrArray *targets; /* struct watched, the busiest first */
    uint64_t finished, failed;
    int64_t cost_ns;
};

/* Takes the file. */
struct watch *watch_new(const char *name, struct watch_file *file);
void watch_free(void *watch);

/* Every round costs outsiders too, so the watches with a budget each get an equal part of their own. */
void watches_share_out(const GPtrArray *watches);

/* Takes in what finder_look() found, and chooses the targets. */
void watch_see(struct watch *watch, GHashTable *found, int64_t now_ns);

struct watched *watch_find(const struct watch *watch, const char *name);

void watch_charge(struct watch *watch, int64_t start_ns, int64_t cost_ns);

/* After a reload: takes over the debt of the watch that had its name, and its targets if they are still
 * meant. */
void watch_inherit(struct watch *watch, struct watch *before, int64_t now_ns);

void watched_finish(struct watched *target, json_t *record, int64_t start_ns);
void watched_fail(struct watched *target, const char *failure);

/* The earliest start of its next round. */
int64_t watch_due_ns(const struct watch *watch, const struct watched *target);

/* Whether it is to be shown, and its last forecast if that still stands, or NULL. */
bool watched_is_current(const struct watched *target, int64_t now_ns);
const json_t *watched_digest(const struct watched *target, int64_t now_ns);

struct turn {
    struct watch *watch;
    struct watched *target; /* of those that are due, the one that has waited longest; or NULL */
    int64_t next_ns;        /* when the first of the others is due */
};

struct turn watches_turn(const GPtrArray *watches, int64_t now_ns);
