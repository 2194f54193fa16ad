/* Decides when the work of a slice counts as done. Lanes that wait for each other form a team. It is done
 * when those that lead are, and when those that follow have caught up as often as they did. */
#include "model/graph/stages.h"

static bool leads(const struct graph *graph, const struct graph_slice *slice, uint32_t lane)
{
    for (guint i = 0; i < graph->recording->points->len; i++)
        if (graph_progress(graph, slice, lane, i) > 0)
            return true;
    return false;
}

/* The last of a lane's steps that its team must have done, or NO_STEP. */
static uint32_t last_needed(const struct graph *graph, const struct graph_slice *slice, uint32_t lane)
{
    const struct lane_facts *facts = &slice->lanes.rows[lane];
    uint32_t step = facts->last_step;
    if (leads(graph, slice, lane))
        return step;
    /* A job that has ended did not wait for a peer to catch up, such as the causalctl that launched it. */
    if (graph_executor(graph, slice, lane)->part == PART_BACKGROUND ||
        (graph->recording->whole && !facts->candidate))
        return NO_STEP;
    /* One that is asleep or gone at the end has caught up then. A job is not done before its threads are. */
    if (step != NO_STEP &&
        (!facts->alive || facts_at(slice, step)->to || (graph->recording->whole && facts->candidate)))
        return step;
    while (step != NO_STEP &&
           (facts_at(slice, step)->waker == NO_STEP || step_at(slice, step)->action == STEP_INPUT))
        step = facts_at(slice, step)->before;
    return step;
}

static void form_teams(const struct graph *graph, struct graph_slice *slice)
{
    struct script_slice *script = &slice->script;
    auto_free uint32_t *roots = roots_new(script->lanes.count);
    for (uint32_t i = 0; i < script->steps.count; i++) {
        const struct step *step = step_at(slice, i);
        /* Threads that were only started by the same one, and go on, are independent. */
        if (step->action == STEP_WAIT && graph_executor(graph, slice, step->lane)->part != PART_BACKGROUND &&
            !(facts_at(slice, i)->birth && lane_of(slice, i)->alive))
            roots[root_of(roots, step->lane)] = root_of(roots, step_at(slice, step->link)->lane);
    }
    for (uint32_t i = 0; i < script->lanes.count; i++)
        if (root_of(roots, i) == i)
            script->lanes.rows[i].team = table_add(&script->teams, .rest_ns = (float)slice->length_ns);
    for (uint32_t i = 0; i < script->lanes.count; i++)
        script->lanes.rows[i].team = script->lanes.rows[root_of(roots, i)].team;
}

/* Its last step in each piece is a milestone. Returns the time that it did not sleep. */
static double set_milestones(struct graph_slice *slice, uint32_t last, bool follows)
{
    double awake_ns = (double)facts_at(slice, last)->at_ns;
    for (uint32_t step = last, later = UINT32_MAX; step != NO_STEP; step = facts_at(slice, step)->before) {
        int64_t at_ns = facts_at(slice, step)->at_ns;
        awake_ns -= step_at(slice, step)->slept_ns;
        if (piece_at(slice, at_ns) < later)
            table_add(&slice->script.milestones, slice->script.lanes.rows[step_at(slice, step)->lane].team,
                      later = piece_at(slice, at_ns), slice_note_step(slice, step), follows, (double)at_ns);
    }
    return fmax(awake_ns, 0);
}

/* Such a team gets no more work for being faster. That it is done sooner with the slice's last input would
 * pass for a gain. */
static void find_paced(const struct graph *graph, struct script_slice *script)
{
    auto_free bool *shortened = zeroed(bool, script->steps.count);
    table_foreach(shortening, &script->shortenings)
        shortened[shortening->step] = true;
    table_foreach(step, &script->steps) {
        for (unsigned i = 0;
             step->action == STEP_INPUT && !shortened[step - script->steps.rows] && i < READINGS; i++)
            if (graph->script.sources.rows[script->inputs.rows[step->link].source].timings[i] == TIMING_OPEN)
                script->teams.rows[script->lanes.rows[step->lane].team].paced |= 1U << i;
    }
}

COMPARATOR(by_team_and_piece, struct milestone, ORDER(a.team, b.team) ?: ORDER(a.piece, b.piece) ?: ORDER(a.cell, b.cell));

void teams_find(const struct graph *graph, struct graph_slice *slice)
{
    struct script_slice *script = &slice->script;
    guint points = graph->recording->points->len;
    form_teams(graph, slice);
    if (!graph->recording->whole)
        find_paced(graph, script);
    table_fill(&script->weights, script->teams.count * points);
    for (uint32_t i = 0; i < script->lanes.count; i++) {
        struct lane *lane = &script->lanes.rows[i];
        uint32_t last = last_needed(graph, slice, i);
        if (last == NO_STEP)
            continue;
        double awake_ns = set_milestones(slice, last, !leads(graph, slice, i));
        script->teams.rows[lane->team].rival =
            script->teams.rows[lane->team].rival ?: graph_executor(graph, slice, i)->rival;
        float *rest_ns = &script->teams.rows[lane->team].rest_ns;
        *rest_ns = slice->lanes.rows[i].alive
                       ? fminf(*rest_ns, (float)(slice->length_ns - facts_at(slice, last)->at_ns))
                       : 0;
        lane->lasts = slice->lanes.rows[i].alive;
        script->teams.rows[lane->team].lasting += lane->lasts;
        script->teams.rows[lane->team].runnable +=
            (float)(lane->lasts * awake_ns / (double)(slice->length_ns + 1));
        for (guint j = 0; j < points; j++)
            script->weights.rows[lane->team * points + j] += graph_progress(graph, slice, i, j);
    }
    table_sort(&script->milestones, by_team_and_piece);
}
