/* What a request needs of each resource is its *demand*, and the largest demand for each holder bounds the
 * rate. But a thread or a lock is held for longer while its holder queues for something else. So the demands
 * are measured in a replay that always has more requests waiting. */
#include "model/replay/headroom.h"

#include "model/replay/tunables.h"

#include <math.h>

static double cpus_of(const struct traffic_host *host, const struct traffic_change *change)
{
    return change->cpus ?: host->cpus;
}

/* The CPUs that are not for the requests, at the recorded load. */
struct rest {
    double fixed, growing;
};

static struct rest own_rest(const struct traffic_host *host, const struct traffic_change *change,
                            struct outlook outlook)
{
    double background = host->background * change->runs[host->background_bin];
    return (struct rest){background * (1 - outlook.near_grow), background * outlook.near_grow};
}

static struct rest all_rest(const struct traffic_host *host, const struct traffic_change *change,
                            struct outlook outlook)
{
    struct rest rest = own_rest(host, change, outlook);
    return (struct rest){rest.fixed + host->peers * (1 - outlook.near_grow) +
                             host->outsiders * (1 - fabs(outlook.outsiders_grow)),
                         rest.growing + host->peers * outlook.near_grow +
                             host->outsiders * fmax(outlook.outsiders_grow, 0)};
}

struct queueing_setup headroom_setup(const struct traffic *traffic, const struct traffic_change *change,
                                     struct outlook outlook, double load)
{
    uint32_t *holders = zeroed(uint32_t, traffic->resources.count);
    double *cpus = zeroed(double, traffic->hosts.count);
    for (uint32_t i = 0; i < traffic->resources.count; i++) {
        const struct resource *resource = &traffic->resources.rows[i];
        holders[i] = change->threads && change->threads[i]                      ? change->threads[i]
                     : resource->grows && resource->holders > outlook.most_kept ? UINT32_MAX
                                                                                : resource->holders;
    }
    for (uint32_t i = 0; i < traffic->hosts.count; i++) {
        const struct traffic_host *host = &traffic->hosts.rows[i];
        struct rest rest = all_rest(host, change, outlook);
        cpus[i] = fmax(cpus_of(host, change) - rest.fixed - load * rest.growing, LEAST_CPUS);
        cpus[i] = change->unthrottled ? cpus[i] : fmin(cpus[i], host->ceiling);
    }
    return (struct queueing_setup){.runs = change->runs,
                                   .waits = change->waits,
                                   .holders = holders,
                                   .cpus = cpus,
                                   .unevenness = !change->cpus,
                                   .count = traffic->arrivals.count,
                                   .load = load};
}

void headroom_setup_clear(struct queueing_setup *setup)
{
    free((void *)setup->holders);
    free((void *)setup->cpus);
}

/* The load at which so many CPUs are used up. */
static double cpu_bound(double cpus, double requests, struct rest rest)
{
    return fmax(cpus - rest.fixed, LEAST_CPUS) / (requests + rest.growing + 1e-9);
}

/* With the demands of a replay with so many clients, whose other CPU time is that of `load`. */
static struct saturation bound_by(const struct traffic *traffic, const struct traffic_change *change,
                                  struct outlook outlook, uint32_t clients, double load)
{
    auto_setup setup = headroom_setup(traffic, change, outlook, load);
    setup.clients = clients;
    setup.unevenness = 0;
    struct queueing_result result = queueing_play(traffic, &setup);
    struct saturation first = {INFINITY, 0};
    for (uint32_t i = 0; i < traffic->resources.count; i++) {
        double bound = setup.holders[i] * traffic->span_ns / (result.held_ns[i] + 1);
        if (bound < first.load && (clients > 1 || !traffic->resources.rows[i].batches))
            first = (struct saturation){bound, i};
    }
    for (uint32_t i = 0; i < traffic->hosts.count; i++) {
        const struct traffic_host *host = &traffic->hosts.rows[i];
        double requests = result.cpu_ns[i] / traffic->span_ns;
        double bound = cpu_bound(cpus_of(host, change), requests, all_rest(host, change, outlook));
        if (!change->unthrottled)
            bound = fmin(bound, cpu_bound(host->quota, requests, own_rest(host, change, outlook)));
        first = bound < first.load ? (struct saturation){bound, traffic->resources.count + i} : first;
    }
    free(result.took_ns);
    return first;
}

/* One client meets no queue, and so tells what the limit is. Under many, all that is held meanwhile saturates
 * along with that. */
struct saturation headroom_find(const struct traffic *traffic, const struct traffic_change *change,
                                struct outlook outlook)
{
    uint32_t most = 0;
    table_foreach(resource, &traffic->resources)
        most = resource->grows || resource->holders < most ? most : resource->holders;
    table_foreach(host, &traffic->hosts)
        most = (uint32_t)fmax(most, cpus_of(host, change));
    for (uint32_t i = 0; change->threads && i < traffic->resources.count; i++)
        most = change->threads[i] < most ? most : change->threads[i];
    struct saturation alone = bound_by(traffic, change, outlook, 1, 1);
    uint32_t clients =
        (uint32_t)fmin(fmax(SATURATING_CLIENTS, 4.0 * most) * outlook.crowd, traffic->arrivals.count);
    return (struct saturation){bound_by(traffic, change, outlook, clients, alone.load).load, alone.limit};
}
