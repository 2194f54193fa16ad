/* Puts a service's pools, locks and CPUs into words. */
#include "analysis/served.h"

#include "base/json.h"
#include "model/graph/tunables.h"

#include <fnmatch.h>
#include <math.h>

/* Takes the text. Questions come from several threads, and there are only a few such texts. */
static const char *kept(char *text)
{
    g_autofree char *own = text;
    return g_intern_string(own);
}

static const char *thread_name(const struct replayable *run, uint32_t thread)
{
    return run->run->recording->thread_names->pdata[thread - 1] ?: "another process";
}

static const struct profile_sleep *sleep_at(const struct replayable *run, uint32_t stack)
{
    const struct profile_path *path = stack ? run->run->recording->paths->pdata[stack - 1] : NULL;
    return path && path->sleep.location ? &path->sleep : NULL;
}

/* Pools of one run whose threads have the same name are told apart by their tier's address; or by where they
 * idle, unless one takes most turns. */
static const char *pool_name(const struct replayable *run, const struct pool *pool)
{
    const char *name = thread_name(run, pool->thread);
    const struct profile_sleep *home = sleep_at(run, pool->stack);
    const char *tier = NULL, *place = NULL;
    table_foreach(other, &run->graph->visits.pools) {
        if (other == pool || !g_str_equal(thread_name(run, other->thread), name))
            continue;
        if (other->address != pool->address)
            tier = run->run->recording->addresses->pdata[pool->address - 1];
        else if (home && other->turns >= ROUNDS_SHARE * pool->turns)
            place = home->location->function;
    }
    return tier || place ? kept(g_strjoin(":", name, tier ?: place, tier ? place : NULL, NULL)) : name;
}

const char *resources_pool_name(const struct forecaster *forecaster, uint32_t site, uint32_t pool)
{
    const struct replayable *run = forecaster_run(forecaster, site);
    return pool_name(run, &run->graph->visits.pools.rows[pool]);
}

void resources_list_pools(const struct forecaster *forecaster, struct service_parts *parts)
{
    GArray *pools = parts->service.pools = g_array_new(false, false, sizeof(struct service_pool));
    ptr_array_foreach(const struct group, group, parts->groups) {
        const struct written_traffic *written = &group->written;
        for (uint32_t i = 0; i < written->traffic.resources.count; i++) {
            struct origin origin = written->origins.rows[i];
            unsigned threads = written->traffic.resources.rows[i].holders;
            if (origin.pool == NONE || !(written->held.rows[i] > 0))
                continue;
            struct service_pool pool = {
                resources_pool_name(forecaster, origin.site, origin.pool), threads,
                fmin(written->held.rows[i] / threads, 1),
                parts->sites[origin.site].graph->visits.pools.rows[origin.pool].on_demand};
            guint at = 0;
            while (at < pools->len &&
                   !g_str_equal(g_array_index(pools, struct service_pool, at).name, pool.name))
                at++;
            if (at == pools->len)
                g_array_append_val(pools, pool);
            else if (g_array_index(pools, struct service_pool, at).busy < pool.busy)
                g_array_index(pools, struct service_pool, at) = pool;
        }
    }
}

bool service_pool_matches(const char *glob, const char *name)
{
    g_autofree char *with_place = g_strconcat(glob, ":*", NULL), *with_name = g_strconcat("*:", glob, NULL);
    return g_str_equal(glob, name) || !fnmatch(glob, name, 0) || !fnmatch(with_place, name, 0) ||
           !fnmatch(with_name, name, 0);
}

uint32_t *resources_resized(const struct forecaster *forecaster, const struct inquiry *inquiry)
{
    if (!inquiry->pool_count || !forecaster->service)
        return NULL;
    GArray *threads = g_array_new(false, false, sizeof(uint32_t));
    ptr_array_foreach(const struct group, group, service_parts(forecaster)->groups) {
        for (uint32_t i = 0; i < group->written.traffic.resources.count; i++) {
            struct origin origin = group->written.origins.rows[i];
            uint32_t wanted = 0;
            for (size_t j = 0; origin.pool != NONE && j < inquiry->pool_count; j++)
                if (service_pool_matches(inquiry->pools[j].glob,
                                         resources_pool_name(forecaster, origin.site, origin.pool)))
                    wanted = inquiry->pools[j].threads;
            g_array_append_val(threads, wanted);
        }
    }
    return (uint32_t *)(void *)g_array_free(threads, false);
}

static char *cpus_in_words(const struct forecaster *forecaster, const struct group *group, uint32_t index,
                           const struct inquiry *inquiry)
{
    const struct traffic *traffic = &group->written.traffic;
    const struct traffic_host *host = &traffic->hosts.rows[index - traffic->resources.count];
    const struct replayable *run = forecaster_run(forecaster, group->written.origins.rows[index].site);
    unsigned cpus = inquiry->cpus ?: host->cpus;
    g_autofree char *where = traffic->hosts.count > 1
                                 ? g_strconcat(" of ", json_member_text(run->run->header, "host"), NULL)
                                 : g_strdup("");
    if (!inquiry->unthrottled && host->quota < cpus - host->outsiders - host->peers)
        return g_strdup_printf("the quota of %g CPUs%s", host->quota, where);
    return cpus == 1 ? g_strconcat("the CPU", where, NULL) : g_strdup_printf("the %u CPUs%s", cpus, where);
}

static char *limit_in_words(const struct forecaster *forecaster, const struct group *group, uint32_t index,
                            const struct inquiry *inquiry)
{
    const struct traffic *traffic = &group->written.traffic;
    if (index >= traffic->resources.count)
        return cpus_in_words(forecaster, group, index, inquiry);
    struct origin origin = group->written.origins.rows[index];
    const struct replayable *run = forecaster_run(forecaster, origin.site);
    if (origin.lock != NONE) {
        const struct profile_sleep *sleep = sleep_at(run, run->graph->visits.locks.rows[origin.lock].stack);
        const char *name = thread_name(run, run->graph->visits.locks.rows[origin.lock].thread);
        return !sleep ? g_strconcat("a lock in ", name, NULL)
               : sleep->variable
                   ? g_strdup_printf("the lock %s in %s", sleep->variable, name)
                   : g_strdup_printf("the lock that %s takes in %s", sleep->location->function, name);
    }
    g_autofree uint32_t *resized = resources_resized(forecaster, inquiry);
    unsigned threads =
        (resized ? resized[traffic->first_resource + index] : 0) ?: traffic->resources.rows[index].holders;
    const char *name = resources_pool_name(forecaster, origin.site, origin.pool);
    return threads == 1 ? g_strconcat("the one thread of ", name, NULL)
                        : g_strdup_printf("the %u threads of %s", threads, name);
}

struct headroom resources_headroom(const struct forecaster *forecaster, const struct runs_headroom *found,
                                   const struct inquiry *inquiry)
{
    double rate = service_parts(forecaster)->replayed_per_second;
    struct headroom headroom = {rate * found->facts.load, rate * found->facts.low, rate * found->facts.high,
                                NULL, 0};
    ptr_array_foreach(const struct group, group, service_parts(forecaster)->groups) {
        const struct traffic *traffic = &group->written.traffic;
        if (group->first_run != found->member)
            continue;
        headroom.limit = kept(limit_in_words(forecaster, group, found->facts.limit, inquiry));
        if (found->facts.limit >= traffic->resources.count) {
            const struct traffic_host *host =
                &traffic->hosts.rows[found->facts.limit - traffic->resources.count];
            headroom.others = host->outsiders + host->peers;
        }
    }
    return headroom;
}
