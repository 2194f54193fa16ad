/* Groups the threads that serve visits into pools. */
#include "model/graph/serving.h"

struct member {
    bool serves;
    uint32_t home; /* the function in which it idles longest, plus 1; or 0 */
    uint32_t stack;
    double idle_ns;
    uint32_t socket; /* of its visits, or NONE if those have several */
};

static void note_idling(const struct serving *serving, struct member *members)
{
    const struct recording *recording = serving->graph->recording;
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    auto_free doubles idle_ns = {0};
    table_foreach(served, &serving->slices) {
        const struct graph_slice *slice = served->slice;
        for (uint32_t i = 0; i < slice->facts.count; i++) {
            uint32_t thread = lane_of(slice, i)->thread, stack = facts_at(slice, i)->stack;
            if (!served->uses[i].idle || !stack)
                continue;
            uint32_t function = g_array_index(recording->stacks, uint32_t, stack);
            double *sum_ns = pair_row(&idle_ns, numbers, thread, function);
            *sum_ns += step_at(slice, i)->slept_ns + 1;
            if (*sum_ns > members[thread].idle_ns)
                members[thread] = (struct member){.home = function + 1, .stack = stack, .idle_ns = *sum_ns};
        }
    }
}

/* A tier is the processes that share what they listen on. Returns by address the lowest of its tier. Free it.
 */
static uint32_t *find_tiers(const struct serving *serving)
{
    const struct recording *recording = serving->graph->recording;
    uint32_t count = 1;
    for (guint i = 0; i < recording->sockets->len; i++)
        count = MAX(count, g_array_index(recording->sockets, struct recorded_socket, i).address + 1);
    uint32_t *roots = roots_new(count);
    auto_free uint32_t *firsts = zeroed(uint32_t, recording->threads->len); /* by process */
    table_foreach(served, &serving->slices) {
        table_foreach(exchange, &served->exchanges) {
            uint32_t address =
                g_array_index(recording->sockets, struct recorded_socket, exchange->socket).address;
            if (!exchange->served)
                continue;
            firsts[exchange->process] = firsts[exchange->process] ?: address;
            uint32_t one = root_of(roots, address), other = root_of(roots, firsts[exchange->process]);
            roots[MAX(one, other)] = MIN(one, other);
        }
    }
    return roots;
}

static void group_threads(struct serving *serving)
{
    struct graph *graph = serving->graph;
    auto_free struct member *members = zeroed(struct member, graph->threads.count);
    auto_free uint32_t *addresses = zeroed(uint32_t, graph->threads.count);
    auto_free uint32_t *kind_homes = zeroed(uint32_t, graph->kind_count); /* for threads that never idle */
    auto_free uint32_t *tiers = find_tiers(serving);
    note_idling(serving, members);
    table_foreach(served, &serving->slices) {
        table_foreach(turn, &served->turns) {
            uint32_t thread = lane_of(served->slice, turn->first)->thread;
            uint32_t socket = served->exchanges.rows[turn->owner].socket;
            struct member *member = &members[thread];
            member->socket = member->serves && member->socket != socket ? NONE : socket;
            member->serves = true;
            addresses[thread] = root_of(
                tiers, g_array_index(graph->recording->sockets, struct recorded_socket, socket).address);
            kind_homes[graph->threads.rows[thread].kind] =
                member->home ?: kind_homes[graph->threads.rows[thread].kind];
        }
    }
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL), works = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 1; i < graph->threads.count; i++) {
        const struct recorded_thread *thread =
            &g_array_index(graph->recording->threads, struct recorded_thread, i);
        if (!members[i].serves)
            continue;
        /* A peer has no stacks, and a group for each process. */
        uint32_t work = thread->role == THREAD_CANDIDATE
                            ? pair_number(works, thread->group,
                                          members[i].home ?: kind_homes[graph->threads.rows[i].kind])
                            : NONE;
        struct pool *pool = pair_row(&graph->visits.pools, numbers, work, addresses[i]);
        pool->address = addresses[i];
        pool->per_connection = members[i].socket != NONE && (pool->per_connection || !pool->threads);
        serving->seat_of[i] = pool->threads;
        pool->thread = pool->threads++ ? pool->thread : i;
        pool->stack = pool->stack ?: members[i].stack;
        serving->pool_of[i] = pool - graph->visits.pools.rows;
    }
}

/* As the workers of nginx and memcached are: a request waits for its own, though another is free. */
static void find_bound(const struct serving *serving)
{
    struct visits *visits = &serving->graph->visits;
    auto_free uint32_t *last_sockets = zeroed(uint32_t, serving->graph->threads.count);
    auto_free bool *shares = zeroed(bool, visits->pools.count);
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    auto_free TABLE(uint32_t) servers = {0}; /* by pool and socket */
    table_foreach(served, &serving->slices) {
        table_foreach(turn, &served->turns) {
            uint32_t thread = lane_of(served->slice, turn->first)->thread, pool = serving->pool_of[thread];
            uint32_t socket = served->exchanges.rows[turn->owner].socket;
            uint32_t *server = pair_row(&servers, numbers, pool, socket);
            shares[pool] |= *server && *server != thread;
            visits->pools.rows[pool].bound |= *server == thread && last_sockets[thread] != socket;
            *server = thread;
            last_sockets[thread] = socket;
        }
    }
    for (uint32_t i = 0; i < visits->pools.count; i++)
        visits->pools.rows[i].bound &= !shares[i] && visits->pools.rows[i].threads > 1;
}

static void measure_wakes(const struct serving *serving)
{
    struct visits *visits = &serving->graph->visits;
    auto_free struct sum *delays = zeroed(struct sum, visits->pools.count);
    table_foreach(served, &serving->slices) {
        table_foreach(turn, &served->turns) {
            struct sum *sum = &delays[serving->pool_of[lane_of(served->slice, turn->first)->thread]];
            visits->pools.rows[sum - delays].turns++;
            if (turn->woken)
                *sum = (struct sum){sum->total + (double)(turn->start_ns - turn->idled_ns), sum->count + 1};
        }
    }
    for (uint32_t i = 0; i < visits->pools.count; i++)
        visits->pools.rows[i].wake_ns = (float)(fmax(delays[i].total, 0) / fmax(delays[i].count, 1));
}

void pools_find(struct serving *serving)
{
    serving->pool_of = zeroed(uint32_t, serving->graph->threads.count);
    serving->seat_of = zeroed(uint32_t, serving->graph->threads.count);
    group_threads(serving);
    lives_count(serving);
    find_bound(serving);
    measure_wakes(serving);
}
