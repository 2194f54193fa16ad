/* Follows the requests that slices leave unanswered, and writes when their replies began. That takes only the
 * hooks on sends and receipts, which have an allowance of their own for it. */
#pragma once

#include "daemon/worker/kernel/tracer.h"
#include "daemon/worker/recorder/allowance.h"
#include "daemon/worker/recorder/sockets.h"

struct replies {
    struct allowance allowance;
    bool following;    /* no send or receipt was missed since the last slice opened */
    int64_t forgotten; /* of the requests that BPF counts as unanswered */
    GArray *unwritten; /* struct reply_record */
};

void replies_init(struct replies *replies, double share, int64_t now_ns);
void replies_clear(struct replies *replies);

void replies_slice_opens(struct replies *replies, struct tracer *tracer);
/* Takes what the hooks have cost since the last call, between slices. Returns whether they are still needed.
 */
bool replies_follow(struct replies *replies, const struct tracer *tracer, double cost_ns);

/* The next `replies` record, or NULL if all are written. Its times count from `origin_ns`. */
json_t *replies_record(struct replies *replies, struct sockets *sockets, int64_t origin_ns);
