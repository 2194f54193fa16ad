#include "model/graph/stages.h"

uint32_t slice_add_lane(struct graph_slice *slice, uint32_t thread, bool candidate)
{
    table_grow(&slice->script.lanes);
    return table_add(&slice->lanes, .thread = thread, .first_step = NO_STEP, .last_step = NO_STEP,
                     .candidate = candidate, .alive = true);
}

uint32_t slice_add_step(struct graph_slice *slice, uint32_t lane, enum step_action action, int64_t at_ns)
{
    struct lane_facts *facts = &slice->lanes.rows[lane];
    uint32_t index = table_add(&slice->script.steps, .lane = lane, .next = NO_STEP, .link = NO_STEP,
                               .cell = NO_CELL, .action = action, .depth = DEPTHS);
    table_add(&slice->facts, .at_ns = at_ns, .before = facts->last_step, .waker = NO_STEP,
              .last_sample = NO_SAMPLE);
    *(facts->last_step == NO_STEP ? &facts->first_step : &step_at(slice, facts->last_step)->next) = index;
    return facts->last_step = index;
}

uint32_t slice_add_arrival(struct graph_slice *slice, uint32_t socket, int64_t at_ns)
{
    void *known;
    if (!g_hash_table_lookup_extended(slice->senders, GUINT_TO_POINTER(socket), NULL, &known))
        g_hash_table_insert(slice->senders, GUINT_TO_POINTER(socket),
                            known = GUINT_TO_POINTER(slice_add_lane(slice, 0, false)));
    uint32_t lane = GPOINTER_TO_UINT(known), last = slice->lanes.rows[lane].last_step;
    int64_t since_ns = last == NO_STEP ? 0 : MIN(facts_at(slice, last)->at_ns, at_ns);
    uint32_t nap = slice_add_step(slice, lane, STEP_NAP, at_ns);
    facts_at(slice, nap)->woken_ns = step_at(slice, nap)->slept_ns = (float)(at_ns - since_ns);
    facts_at(slice, nap)->end = ENDED_BY_OUTSIDER;
    uint32_t emit = slice_add_step(slice, lane, STEP_EMIT, at_ns);
    step_at(slice, emit)->message = true;
    return emit;
}

uint32_t slice_note_step(struct graph_slice *slice, uint32_t step)
{
    if (step_at(slice, step)->cell == NO_CELL)
        step_at(slice, step)->cell = slice->script.cell_count++;
    return step_at(slice, step)->cell;
}

void slice_await_input(struct graph_slice *slice, uint32_t step, uint32_t source, uint32_t after)
{
    struct step_facts *facts = facts_at(slice, step);
    if (after != NO_STEP) {
        slice_note_step(slice, after);
        facts->woken_ns = step_at(slice, step)->slept_ns =
            (float)(facts->at_ns - facts_at(slice, after)->at_ns);
    }
    step_at(slice, step)->action = STEP_INPUT;
    step_at(slice, step)->link = table_add(&slice->script.inputs, source, after, (float)facts->at_ns);
}
