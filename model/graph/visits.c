#include "model/graph/serving.h"

/* Only some calls have their stacks walked. The others get that of the latest with the same label, from a
 * visit with the same label. The second round serves those before the first that has one. */
static void complete_stacks(struct visits *visits)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    auto_free TABLE(uint32_t) stacks = {0};
    for (uint32_t i = 0; i < 2 * visits->visits.count; i++) {
        const struct visit *visit = &visits->visits.rows[i % visits->visits.count];
        for (uint32_t j = 0; j < visit->call_count; j++) {
            struct call *call = &visits->calls.rows[visit->first_call + j];
            uint32_t *stack =
                pair_row(&stacks, numbers, visits->asks.rows[visit->first_ask].label, call->label);
            *stack = call->stack = call->stack ?: *stack;
        }
    }
}

void visits_find(struct graph *graph)
{
    struct serving serving = {.graph = graph};
    if (graph->recording->sockets->len <= 1)
        return;
    table_fill(&serving.slices, graph->slices.count);
    for (uint32_t i = 0; i < graph->slices.count; i++) {
        serving.slices.rows[i].slice = &graph->slices.rows[i];
        exchanges_find(graph, &serving.slices.rows[i]);
        callers_find(&serving.slices.rows[i]);
    }
    owners_find(&serving);
    pools_find(&serving);
    sections_find(&serving);
    legs_write(&serving);
    complete_stacks(&graph->visits);
    table_foreach(served, &serving.slices) {
        free(served->exchanges.rows);
        free(served->asks.rows);
        free(served->exchange_of);
        free(served->uses);
        free(served->turns.rows);
    }
    free(serving.slices.rows);
    free(serving.pool_of);
    free(serving.seat_of);
}

void visits_clear(struct visits *visits)
{
    free(visits->visits.rows);
    free(visits->asks.rows);
    free(visits->calls.rows);
    free(visits->legs.rows);
    free(visits->samples.rows);
    free(visits->pools.rows);
    free(visits->locks.rows);
}
