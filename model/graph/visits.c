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

COMPARATOR(by_socket_and_time, struct late_reply, ORDER(a.socket, b.socket) ?: ORDER(a.asked_ns, b.asked_ns));

/* The reply's request was last read between the visit's arrival and the end of its slice. */
static int place_of_reply(const void *key, const void *row)
{
    const struct visit *visit = key;
    const struct late_reply *reply = row;
    return ORDER(visit->socket, reply->socket)
               ?: (reply->asked_ns < visit->at_ns) -
                      ((float)(reply->asked_ns - visit->at_ns) > visit->open_ns);
}

static void add_late_replies(struct graph *graph)
{
    g_autoptr(GArray) replies = g_array_copy(graph->recording->replies);
    g_array_sort(replies, by_socket_and_time);
    table_foreach(visit, &graph->visits.visits) {
        const struct late_reply *reply =
            visit->followed && replies->len
                ? bsearch(visit, replies->data, replies->len, sizeof(*reply), place_of_reply)
                : NULL;
        if (!reply)
            continue;
        visit->took_ns = visit->first_ns = (float)(reply->replied_ns - visit->at_ns);
        visit->open_ns = 0;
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
        loop_calls_find(graph, &serving.slices.rows[i]);
    }
    owners_find(&serving);
    pools_find(&serving);
    batches_find(&serving);
    warmth_measure(&serving);
    sections_find(&serving);
    legs_write(&serving);
    flushes_split(&serving);
    complete_stacks(&graph->visits);
    add_late_replies(graph);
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
    free(visits->timers.rows);
    free(visits->loop_calls.rows);
    free(visits->pools.rows);
    free(visits->locks.rows);
    free(visits->batches.rows);
}
