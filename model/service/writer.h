/* What the parts of traffic_write() share. */
#pragma once

#include "model/graph/stages.h"
#include "model/graph/strays.h"
#include "model/service/traffic.h"

struct site_state {
    uint32_t first_pool, first_lock, first_batch, host;
    placed_samples samples;        /* each time that a request's leg has one, with that leg's sort */
    bool *placed;                  /* by the graph's sample */
    double target_cpus, peer_cpus; /* that its legs take */
};

/* Legs are of one sort if all these agree. Each has more in it than the last. */
enum {
    SORT_FAMILY, /* the endpoint, the pool, whether it flushes or holds a lock, and whether the reply has gone
                  */
    SORT_LABEL,  /* of their visit */
    SORT_LENGTH,
    SORT_LEVELS,
};

struct leg_sort {
    uint32_t levels[SORT_LEVELS];
    uint32_t endpoint, site;
    double run_ns; /* of each second */
    double samples;
};

struct traffic_writer {
    const struct site *sites;
    uint32_t count, group;
    struct site_state *states; /* by site */
    struct written_traffic *written;
    GHashTable *numbers[SORT_LEVELS], *wait_numbers;
    float hidden_ns;              /* of the request being written */
    TABLE(struct leg_sort) sorts; /* until bins_fill(), a leg's bin is its sort */
};

#define group_foreach(index, writer)                                                                         \
    for (uint32_t index = (writer)->group; (index) < (writer)->count; (index)++)                             \
        if ((writer)->sites[index].group == (writer)->group)

/* hosts.c. The first adds hosts and resources; the second, once the legs are written, what else runs there.
 */
void hosts_describe(struct traffic_writer *writer);
void hosts_measure_rest(struct traffic_writer *writer);
/* Once the traffic is complete. */
void hosts_measure_crowding(struct traffic *traffic);

/* batches.c. The second is for a visit of a batch, whose own legs begin at `first`. */
void batches_describe(struct traffic_writer *writer, uint32_t site);
void batches_add(struct traffic_writer *writer, struct visit_at at, uint32_t first, uint32_t endpoint,
                 double weight);

/* bins.c */
uint32_t bins_sort_leg(struct traffic_writer *writer, uint32_t site, const struct visit *visit,
                       const struct visit_leg *leg, uint32_t endpoint);
uint32_t bins_sort_flush(struct traffic_writer *writer, uint32_t site, const struct visit *visit,
                         uint32_t endpoint);
/* CPU time for each second, and samples from among those of the site's legs. */
void bins_count(struct traffic_writer *writer, uint32_t site, uint32_t sort, double run_ns,
                uint32_t first_sample, uint32_t sample_count);
void bins_fill(struct traffic_writer *writer);

/* The nested wait for a stack of a site within another. With a stack of 0, that other one. */
static inline uint32_t wait_within(struct traffic_writer *writer, uint32_t outer, uint32_t site,
                                   uint32_t stack)
{
    struct written_traffic *written = writer->written;
    if (!stack)
        return outer;
    uint32_t path = writer->sites[site].first_path + stack - 1;
    uint32_t index = pair_number(writer->wait_numbers, outer, path) + 1;
    if (index == written->traffic.waits.count) {
        table_add(&written->traffic.waits, outer, path, outer, 1);
        table_grow(&written->waited);
    }
    return index;
}
