#include "analysis/parties.h"

static struct party party_of(const struct graph *graph, uint32_t kind)
{
    struct party party = {0};
    for (uint32_t thread = graph->threads.count; thread-- > 1;)
        if (graph->threads.rows[thread].kind == kind)
            party = (struct party){thread, party.count + 1};
    return party;
}

static uint32_t largest(const double *values, uint32_t count)
{
    uint32_t best = 0;
    for (uint32_t i = 1; i < count; i++)
        best = values[i] > values[best] ? i : best;
    return best;
}

struct parties parties_find(const struct limiting *limiting, const struct presence *presence, bool of_wait)
{
    const struct graph *graph = limiting->graph;
    uint32_t count = graph->kind_count, nobody = count;
    g_autofree double *own_ns = g_new0(double, count), *all_ns = g_new0(double, count);
    ptr_array_foreach(const struct span_tally, tally, limiting->tallies) {
        own_ns[tally->kind] += presence_in(presence, &tally->like) * tally->ns;
        all_ns[tally->kind] += tally->ns;
    }
    uint32_t own = largest(own_ns, count);

    /* First its waits for each party and for nobody, and then each party's for it. */
    g_autofree double *shares = g_new0(double, 2 * count + 1);
    ptr_array_foreach(const struct span_tally, tally, limiting->tallies) {
        double share = tally->like.state == SPAN_ASLEEP ? tally->ns / all_ns[tally->kind] : 0;
        uint32_t waker = MIN(tally->like.cause, nobody);
        if (tally->kind == own)
            shares[waker] += share * (of_wait ? presence_in(presence, &tally->like) : waker != nobody);
        else if (waker == own && !of_wait)
            shares[nobody + 1 + tally->kind] += share;
    }
    uint32_t best = largest(shares, 2 * count + 1);
    return (struct parties){party_of(graph, own), party_of(graph, best > nobody ? best - nobody - 1 : own),
                            party_of(graph, best > nobody ? own : best), shares[best]};
}
