/* Writes what a replay needs of some joined sites: each request with the legs of all its visits. */
#pragma once

#include "model/replay/traffic.h"
#include "model/service/sites.h"

/* Where a resource or a host of the traffic is from. */
struct origin {
    uint32_t site;
    uint32_t pool, lock; /* either or both are NONE */
};

/* What one of the traffic's nested waits came to, for each second. */
struct waited_for {
    double count, ns;
};

struct written_traffic {
    struct traffic traffic;
    TABLE(struct origin) origins;    /* by resource, and then by host */
    TABLE(struct waited_for) waited; /* by nested wait */
    doubles cpu_ns;                  /* by endpoint, of each second */
    doubles held;                    /* by resource, how many of its holders were busy on average */
    double per_second;               /* of the arrivals */
    double in_flight, pausing; /* how many clients waited for a reply, and how many paused, on average */
    double awaiting; /* how many waited for a timer, a helper's sleep or another service, while their loop
                        went on */
};

/* `endpoints` is by site, and then by ask of the visits that enter. `closed` clients wait for their replies.
 * It has no arrivals if none was whole. */
void traffic_write(const struct site *sites, uint32_t count, uint32_t group, uint32_t *const *endpoints,
                   uint32_t endpoint_count, bool closed, struct written_traffic *written);
void written_traffic_clear(struct written_traffic *written);
