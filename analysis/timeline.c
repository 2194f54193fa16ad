/* A lane's steps tell when it slept and what it ran, and its queueings when it had no CPU in between. */
#include "analysis/timeline.h"

/* One lane, as far as it has been laid out. */
struct layout {
    GArray *spans;
    GQueue queueings; /* that are still to come */
    int64_t at_ns;
    uint32_t process;
};

static void extend(struct layout *layout, int64_t until_ns, enum span_state state, uint32_t what,
                   uint32_t cause)
{
    if (until_ns < layout->at_ns + (cause == NO_LANE))
        return;
    g_array_append_val(
        layout->spans,
        ((struct span){
            .start_ns = layout->at_ns,
            .what = what,
            .cause = cause,
            .process = state == SPAN_RUNS || (state == SPAN_ASLEEP && cause == NO_LANE) ? layout->process : 0,
            .state = state}));
    layout->at_ns = until_ns;
}

static void stay_awake(struct layout *layout, int64_t until_ns, uint32_t sort)
{
    for (const struct queueing *next;
         (next = g_queue_peek_head(&layout->queueings)) && next->start_ns < until_ns;) {
        extend(layout, next->start_ns, SPAN_RUNS, sort, NO_LANE);
        extend(layout, next->end_ns, SPAN_READY, 0, next->giver);
        g_queue_pop_head(&layout->queueings);
    }
    extend(layout, until_ns, SPAN_RUNS, sort, NO_LANE);
}

/* As in a replay, a wait for the background is like one for a timer. */
static uint32_t cause_of(const struct graph *graph, const struct graph_slice *slice,
                         const struct step_facts *facts)
{
    uint32_t lane = facts->waker == NO_STEP ? NO_LANE : slice->script.steps.rows[facts->waker].lane;
    return lane != NO_LANE && (facts->birth || graph_executor(graph, slice, lane)->part != PART_BACKGROUND)
               ? lane
               : NO_LANE;
}

struct timeline timeline_new(const struct graph *graph, const struct graph_slice *slice)
{
    struct timeline timeline = {slice, g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                                slice->length_ns};
    auto_free struct layout *layouts = zeroed(struct layout, slice->lanes.count);
    for (uint32_t i = 0; i < slice->lanes.count; i++) {
        g_ptr_array_add(timeline.lanes, layouts[i].spans = g_array_new(false, false, sizeof(struct span)));
        layouts[i].process = slice->script.lanes.rows[i].process;
    }
    table_foreach(queueing, &slice->queueings)
        g_queue_push_tail(&layouts[queueing->lane].queueings, queueing);
    table_foreach(facts, &slice->facts) {
        const struct step *step = &slice->script.steps.rows[facts - slice->facts.rows];
        struct layout *layout = &layouts[step->lane];
        int64_t asleep_ns =
            facts->slept || facts->waker != NO_STEP ? facts->at_ns - (int64_t)step->slept_ns : facts->at_ns;
        if (!slice->lanes.rows[step->lane].thread)
            continue;
        /* Only a GPU has steps that take no CPU time, and gaps between them. */
        if (!facts->birth && step->run_ns + step->recorder_ns != 0)
            stay_awake(layout, asleep_ns, step->sort);
        extend(layout, facts->at_ns - (int64_t)(step->slept_ns - facts->woken_ns),
               facts->birth ? SPAN_ABSENT : SPAN_ASLEEP, facts->stack, cause_of(graph, slice, facts));
        extend(layout, facts->at_ns, SPAN_READY, 0, NO_LANE);
    }
    for (uint32_t i = 0; i < slice->lanes.count; i++) {
        const struct lane_facts *lane = &slice->lanes.rows[i];
        if (layouts[i].queueings.length)
            stay_awake(&layouts[i], ((struct queueing *)layouts[i].queueings.tail->data)->end_ns, 0);
        extend(&layouts[i], slice->length_ns, lane->alive && lane->cpu_ns > 0 ? SPAN_ASLEEP : SPAN_ABSENT, 0,
               NO_LANE);
        extend(&layouts[i], layouts[i].at_ns + 1, SPAN_ABSENT, 0, NO_LANE);
    }
    return timeline;
}

void timeline_clear(void *timeline)
{
    g_ptr_array_unref(((struct timeline *)timeline)->lanes);
}

struct span *timeline_before(const struct timeline *timeline, uint32_t lane, int64_t at_ns)
{
    struct span *low = timeline_first(timeline, lane), *high = timeline_end(timeline, lane);
    while (low + 1 < high) {
        struct span *middle = low + (high - low) / 2;
        *(middle->start_ns < at_ns ? &low : &high) = middle;
    }
    return low;
}
