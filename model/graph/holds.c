/* A wait for a thread in the background does not fix an order: a faster program would not wait for that
 * thread's next tick. So it becomes an interruption, which lasts for as long as the other thread's steps did.
 */
#include "model/graph/stages.h"

/* Of a lane's steps so far, the last that was done by then; or NO_STEP. */
static uint32_t step_before(const struct graph_slice *slice, const GArray *steps, int64_t at_ns)
{
    guint low = 0, high = steps->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (facts_at(slice, g_array_index(steps, uint32_t, middle))->at_ns <= at_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? g_array_index(steps, uint32_t, low - 1) : NO_STEP;
}

static bool is_interrupted(const struct graph *graph, const struct graph_slice *slice, uint32_t index)
{
    const struct step *step = step_at(slice, index);
    return step->action == STEP_WAIT && !step->message && !facts_at(slice, index)->birth &&
           graph_executor(graph, slice, step->lane)->part != PART_BACKGROUND &&
           graph_executor(graph, slice, step_at(slice, step->link)->lane)->part == PART_BACKGROUND;
}

void holds_find(const struct graph *graph, struct graph_slice *slice)
{
    g_autoptr(GPtrArray) lanes = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (uint32_t i = 0; i < slice->lanes.count; i++)
        g_ptr_array_add(lanes, g_array_new(false, false, sizeof(uint32_t)));
    for (uint32_t i = 0; i < slice->facts.count; i++) {
        g_array_append_val(lanes->pdata[step_at(slice, i)->lane], i);
        if (!is_interrupted(graph, slice, i))
            continue;
        uint32_t waker = facts_at(slice, i)->waker;
        step_at(slice, i)->action = STEP_PLAIN;
        if (waker == NO_STEP)
            continue;
        uint32_t before = step_before(slice, lanes->pdata[step_at(slice, waker)->lane], asleep_at(slice, i));
        table_add(&slice->script.holds, i,
                  before == NO_STEP || before < waker ? before : facts_at(slice, waker)->before, waker);
        slice_await_input(slice, i, SOURCE_INTERRUPTIONS, NO_STEP);
    }
}
