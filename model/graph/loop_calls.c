/* Lists the calls of event loops, for the programs whose work is not requests. */
#include "model/graph/serving.h"

static bool is_loop_call(const struct graph *graph, const struct served_slice *served,
                         const struct exchange *call)
{
    const struct graph_slice *slice = served->slice;
    uint32_t receipt = transfer_at(served, call->replies[REPLY_FIRST])->step;
    uint32_t before = facts_at(slice, receipt)->before, sender = step_at(slice, receipt)->link;
    bool blocked = before != NO_STEP && facts_at(slice, before)->slept &&
                   wait_call_at(graph->recording, facts_at(slice, before)->stack) != WAIT_POLL;
    return !blocked && lane_of(slice, receipt)->candidate &&
           !(step_at(slice, receipt)->action == STEP_WAIT && lane_of(slice, sender)->candidate);
}

void loop_calls_find(struct graph *graph, const struct served_slice *served)
{
    const struct graph_slice *slice = served->slice;
    auto_free int64_t *last_ns = zeroed(int64_t, slice->lanes.count);
    table_foreach(transfer, &slice->transfers) {
        uint32_t index = transfer - slice->transfers.rows, lane = step_at(slice, transfer->step)->lane;
        if (served->exchange_of[index] == NONE)
            continue;
        const struct exchange *call = &served->exchanges.rows[served->exchange_of[index]];
        bool sends = !call->served && call->first == index;
        if (sends && call->whole && is_loop_call(graph, served, call))
            table_add(&graph->visits.loop_calls, slice->start_ns + last_ns[lane],
                      slice->start_ns + call->start_ns,
                      (float)(call->replied_ns[REPLY_LAST] - call->start_ns),
                      (float)(call->end_ns - call->replied_ns[REPLY_LAST]), slice->lanes.rows[lane].thread,
                      call->label, call->stack);
        last_ns[lane] = transfer->at_ns;
    }
}
