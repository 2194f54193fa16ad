/* One round: a worker records the target, an unprivileged analyst digests that, and the shelf keeps both. */
#pragma once

#include "daemon/control/manager.h"
#include "daemon/control/watch/shelf.h"
#include "daemon/control/watch/watch.h"

struct round {
    struct manager *manager;
    struct shelf *shelf;
    /* Called once, never from within round_start(). `failure` is NULL if the round is on the shelf. */
    void (*ended)(void *context, const char *failure);
    void *context;

    json_t *record;
    int64_t start_ns;
    int64_t cost_ns; /* what it is charged: see docs/watching.md */
    bool kept;

    int profile_fd;
    struct worker *worker;
    struct child *analyst;
    sd_event_source *answer, *patience;
};

/* `round` has its first four members. Clear it also after a failure. */
int round_start(struct round *round, const struct watch *watch, const struct watched *target,
                struct error *error);

/* Ends its processes at once, and deletes it unless it is on the shelf. */
void round_clear(struct round *round);

/* Changes with whatever makes a round give other results. */
int64_t round_settings(const struct watch *watch);
