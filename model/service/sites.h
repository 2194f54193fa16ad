/* Joins the recordings of a service's tiers, by finding the visit that served each call. That needs no
 * clocks: both ends of a TCP connection number its bytes alike, also behind NAT. */
#pragma once

#include "model/graph/graph.h"

struct visit_at {
    uint32_t site, visit; /* the second is NONE if no recording has it */
};

/* One recording. */
struct site {
    const struct graph *graph;
    const uint32_t *labels; /* by its own, numbers that are the same in all sites; 0 stays 0 */
    uint32_t first_path;    /* its stack 1, among the paths of all */
    uint32_t machine;       /* sites with the same number, unless 0, ran on the same CPUs */
    double quota;           /* in CPUs; may be infinite */
    double from_s, to_s;    /* when it ran, by its host's clock */

    /* Set by joining. */
    struct visit_at *served; /* by call */
    bool *enters;            /* by visit: it is a request, which came from outside all sites */
    uint32_t *likes; /* by request: itself if it is whole, or else one whose legs stand for it, or NONE */
    double *kept;    /* by pool, the threads that long polls and streams block, on average */
    uint32_t group;  /* the first of the sites that it is joined with */
};

void sites_join(struct site *sites, uint32_t count);
void site_clear(struct site *site);

static inline const struct visit *site_visit(const struct site *sites, struct visit_at at)
{
    return &sites[at.site].graph->visits.visits.rows[at.visit];
}

static inline uint32_t site_address(const struct site *site, uint32_t socket)
{
    return g_array_index(site->graph->recording->sockets, struct recorded_socket, socket).address;
}

/* A tier that calls itself in a circle, through visits that were borrowed, ends here. */
#define CALLS_MOST_DEEP 16
