/* A client's request for a job, checked and turned into what its worker is told. */
#pragma once

#include "base/wire.h"
#include "daemon/control/peer.h"

#define ORDER_EXPERIMENT "experiment"
#define ORDER_GPU_EVENTS "gpu-events"

struct order {
    json_t *message; /* job_receive() reads it */
    struct fds fds;
    GString *target; /* in words */
    int64_t duration_ns;
    double max_slowdown_pct;
};

struct order_request {
    const char *kind;
    const json_t *parameters;
    struct fds *fds; /* those that the order needs are taken */
    struct peer peer;
    double slowdown_ceiling_pct;
};

/* `order` is written only on success. */
int order_make(const struct order_request *request, struct order *order, struct error *error);

void order_clear(struct order *order);
#define auto_order __attribute__((cleanup(order_clear))) struct order
