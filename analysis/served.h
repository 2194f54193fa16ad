/* What service.c, and the files that it is made with, know of a service beyond service.h. */
#pragma once

#include "analysis/forecaster.h"
#include "model/service/traffic.h"

#define MOST_ENDPOINTS 30 /* all others are one more */

/* The requests of runs that are joined. */
struct group {
    struct written_traffic written;
    struct answering *answering;
    guint first_run;
};

struct service_parts {
    struct service service;
    struct site *sites;   /* by the forecaster's run */
    uint32_t **endpoints; /* likewise, and then by ask */
    guint count;
    double *rates;              /* by the first run of a round, its requests a second within the slices */
    double replayed_per_second; /* the rate of requests within the slices, of which a load is a multiple */
    GPtrArray *groups;
    GPtrArray *cut_warnings; /* of endpoints whose requests outlast the slices */
    GStringChunk *strings;
};

static inline const struct service_parts *service_parts(const struct forecaster *forecaster)
{
    return (const struct service_parts *)forecaster->service;
}

/* NULL unless the target answers requests, and no progress point was given. It adds the service's points to
 * the profile, and sets which of the forecaster's runs answer for them. */
struct service *service_new(struct forecaster *forecaster);
void service_free(struct service *service);
void service_warn(const struct forecaster *forecaster);

/* endpoints.c: names the requests. Fills in `endpoints`, and returns the names, the costliest first. */
GPtrArray *endpoints_name(const struct forecaster *forecaster, struct service_parts *parts);

/* held.c: while `endpoints` has places among those names. */
void held_take_out(const struct forecaster *forecaster, struct service_parts *parts, const GPtrArray *names);

/* tiers.c */
void tiers_split_waits(const struct forecaster *forecaster);

/* handlers.c: by visit, the function that handled it, or NULL. Free it. */
const char **handlers_find(const struct replayable *run, const GArray *visits);

/* resources.c */
void resources_list_pools(const struct forecaster *forecaster, struct service_parts *parts);
const char *resources_pool_name(const struct forecaster *forecaster, uint32_t site, uint32_t pool);
/* By resource of all groups, or NULL if the inquiry resizes none. Free it. */
uint32_t *resources_resized(const struct forecaster *forecaster, const struct inquiry *inquiry);
struct headroom resources_headroom(const struct forecaster *forecaster, const struct runs_headroom *found,
                                   const struct inquiry *inquiry);
