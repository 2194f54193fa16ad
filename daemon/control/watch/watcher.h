/* Runs the watches: looks for their targets, gives them rounds one at a time, and publishes the metrics. */
#pragma once

#include "daemon/control/watch/round.h"

struct watcher {
    struct manager *manager;
    GPtrArray *watches; /* struct watch */
    json_t *problems;   /* what is wrong with the other files */
    struct shelf shelf; /* opened once there is a use for it */
    struct round round; /* the one that runs, if it has a record */
    sd_event_source *timer;
    int64_t loaded_ns;
    int metrics_failure; /* the last, which is logged once */
};

/* Reads the files, and again at each SIGHUP. */
int watcher_start(struct manager *manager, struct watcher **started);

/* Accepts NULL. A round that has not finished is dropped. */
void watcher_free(struct watcher *watcher);

/* The replies of ListWatches and ListRounds. They accept NULL. */
json_t *watcher_describe(const struct watcher *watcher);
json_t *watcher_rounds(const struct watcher *watcher);

/* A kept round in the form of an experiment's record, or NULL. */
json_t *watcher_record(const struct watcher *watcher, const char *id);
