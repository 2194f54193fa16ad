/* The CPUs, pools and locks that a service's requests queue for. */
#include "model/replay/headroom.h"
#include "model/service/writer.h"

#define CROWDING_ROUNDS 3 /* a wait for a CPU changes the crowd that the next one meets */

static void add_host(struct traffic_writer *writer, const struct site *site)
{
    struct traffic *traffic = &writer->written->traffic;
    const struct graph *graph = site->graph;
    struct traffic_host host = {.first_running = traffic->running.count,
                                .running_count = 2 * graph->script.cpus,
                                .cpus = graph->script.cpus,
                                .quota = site->quota};
    /* With more runnable threads than that, no CPU stays idle. */
    for (uint32_t i = 0; i < host.running_count; i++) {
        double running = 0;
        table_foreach(slice, &graph->slices) {
            const struct capacity *capacity = &slice->script.capacity;
            running +=
                capacity->running.rows[MIN(i, capacity->running.count - 1)] * (double)(slice->length_ns + 1);
        }
        table_add(&traffic->running, (float)fmax(running / (graph->script.facts.replayed_ns + 1), 0.01));
    }
    host.ceiling = graph->script.facts.throttled > 0 ? site->quota : INFINITY;
    uint32_t index = table_grow(&traffic->hosts);
    traffic->hosts.rows[index] = host;
}

void hosts_describe(struct traffic_writer *writer)
{
    struct written_traffic *written = writer->written;
    struct traffic *traffic = &written->traffic;
    g_autoptr(GHashTable) machines = g_hash_table_new(NULL, NULL);
    auto_free TABLE(uint32_t) firsts = {0};
    group_foreach(i, writer)
    {
        const struct site *site = &writer->sites[i];
        const struct visits *visits = &site->graph->visits;
        struct site_state *state = &writer->states[i];
        state->host = pair_number(machines, site->machine, site->machine ? 0 : i);
        if (state->host == traffic->hosts.count) {
            add_host(writer, site);
            table_add(&firsts, i);
        }
        state->first_pool = traffic->resources.count;
        table_foreach(pool, &visits->pools) {
            double kept =
                pool->per_connection || pool->bound ? 0 : round(site->kept[pool - visits->pools.rows]);
            table_add(&traffic->resources, (uint32_t)fmax(pool->threads - kept, 1), state->host,
                      pool->per_connection, pool->bound, 0, 0, pool->wake_ns, 0);
            table_add(&written->origins, i, pool - visits->pools.rows, NONE);
        }
        state->first_lock = traffic->resources.count;
        table_foreach(lock, &visits->locks) {
            uint32_t within = wait_within(writer, 0, i, lock->stack);
            table_add(&traffic->resources, .holders = lock->seats, .host = state->host, .within = within);
            table_add(&written->origins, i, NONE, lock - visits->locks.rows);
        }
        batches_describe(writer, i);
        traffic->lock_busy = fmax(traffic->lock_busy, visits->unknown_lock_busy);
    }
    table_foreach(site, &firsts)
        table_add(&written->origins, *site, NONE, NONE);
    table_fill(&written->held, traffic->resources.count);
}

/* Outsiders may use much, and yet give way. What they keep shows in what the recorded threads get while those
 * could use all CPUs. */
static double kept_by_outsiders(const struct traffic *traffic, const struct traffic_host *host, double used)
{
    double most = 0;
    for (uint32_t i = host->cpus; i < host->running_count; i++)
        most = fmax(most, traffic->running.rows[host->first_running + i]);
    return CLAMP(host->cpus - most, 0, fmax(used, 0));
}

void hosts_measure_rest(struct traffic_writer *writer)
{
    struct traffic *traffic = &writer->written->traffic;
    auto_free struct sum *busy = zeroed(struct sum, traffic->hosts.count);
    auto_free double *recorded = zeroed(double, traffic->hosts.count);
    group_foreach(i, writer)
    {
        const struct graph *graph = writer->sites[i].graph;
        const struct site_state *state = &writer->states[i];
        struct traffic_host *host = &traffic->hosts.rows[state->host];
        double others = 0, own = 0, target = graph->script.facts.busy_cpus;
        table_foreach(slice, &graph->slices) {
            others += slice->others_ns / (graph->script.facts.replayed_ns + 1);
            table_foreach(lane, &slice->lanes)
                own += lane->cpu_ns / (graph->script.facts.replayed_ns + 1);
        }
        /* Sites that share a machine each count the other's time among that of others. */
        busy[state->host] = (struct sum){busy[state->host].total + others + own, busy[state->host].count + 1};
        recorded[state->host] += own;
        host->background += fmax(target - state->target_cpus, 0);
        host->peers += fmax(own - target - state->peer_cpus, 0);
    }
    for (uint32_t i = 0; i < traffic->hosts.count; i++)
        traffic->hosts.rows[i].outsiders =
            kept_by_outsiders(traffic, &traffic->hosts.rows[i], busy[i].total / busy[i].count - recorded[i]);
}

/* It is what a pool's threads waited for a CPU beyond what equal shares explain. */
void hosts_measure_crowding(struct traffic *traffic)
{
    auto_free double *recorded_ns = zeroed(double, traffic->resources.count);
    auto_free double *waking_ns = zeroed(double, traffic->resources.count); /* of that, after a sleep */
    auto_free float *runs = traffic_ones(traffic->bins.count), *waits = traffic_ones(traffic->waits.count);
    auto_setup setup =
        headroom_setup(traffic, &(struct traffic_change){.runs = runs, .waits = waits}, OUTLOOK_LIKELY, 1);
    setup.clients = traffic->clients;
    setup.pauses = true;
    table_foreach(leg, &traffic->legs) {
        recorded_ns[leg->pool] += leg->ready_ns;
        waking_ns[leg->pool] += (leg->begins ? leg->streak == 1 : leg_waits(leg)) ? leg->ready_ns : 0;
    }
    for (int round = 0; traffic->arrivals.count && round < CROWDING_ROUNDS; round++) {
        struct queueing_result result = queueing_play(traffic, &setup);
        for (uint32_t i = 0; i < traffic->resources.count; i++) {
            float *crowding_ns = &traffic->resources.rows[i].crowding_ns;
            double crowds = result.crowds[i] + MIN_CASES,
                   more_ns = (recorded_ns[i] - result.ready_ns[i]) / crowds;
            *crowding_ns = (float)CLAMP(*crowding_ns + more_ns, 0, waking_ns[i] / crowds);
        }
        free(result.took_ns);
    }
}
