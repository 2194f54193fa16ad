/* The daemon's one object: its event loop, its socket, and who and what it serves. */
#pragma once

#include "daemon/control/store.h"

#include <systemd/sd-event.h>

struct config {
    const char *socket_path; /* unless a socket is inherited */
    const char *state_path;
    const char *group;
    double slowdown_ceiling_pct;
    unsigned max_stored;
    const char *watch_path;
    const char *metrics_path, *metrics_group; /* each may be NULL */
    int64_t watch_max_bytes, watch_max_age_ns;
    bool private; /* serves one causalctl in silence, and leaves nothing behind */
};

struct manager {
    struct config config;
    sd_event *event;
    struct store store;
    sd_event_source *listener;
    bool owns_socket;        /* and removes it in the end */
    GQueue connections;      /* struct connection */
    GQueue tasks;            /* struct task, in the order of their coming */
    int64_t rested_ns;       /* under a ceiling, when the last experiment's slowdown no longer counts */
    struct watcher *watcher; /* NULL in a private daemon */
    bool stopping;
};

/* Serves until SIGTERM or SIGINT, and then until its jobs have ended. */
int manager_run(const struct config *config, struct error *error);
