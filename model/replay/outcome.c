#include "model/replay/outcome.h"

#include "model/graph/waits.h"
#include "model/replay/tunables.h"

#include <math.h>

double *outcome_replay(const struct scene *scene, const struct change *change)
{
    const struct script *script = &scene->script;
    g_autofree struct replay_entry *entries =
        g_new(struct replay_entry, 2 * (size_t)script->strand_count + script->task_count + 1);
    g_autofree struct replay_strand *strands = g_new(struct replay_strand, script->strand_count);
    g_autofree uint32_t *numbers =
        g_new(uint32_t, (size_t)script->team_count + script->task_count + script->step_count + 1);
    struct replay_room room = {entries, strands, numbers, g_new0(double, script->cell_count)};
    g_autofree struct step_change *steps = change->waits ? waits_shorten(scene, change->waits) : NULL;
    struct capacity capacity = capacity_asked(&scene->capacity, change->more_cpus, change->unthrottled);
    replay(script, &(struct replay_changes){change->code, steps, &capacity, change->as_recorded}, &room);
    g_free(capacity.running);
    return room.cells;
}

/* Each team's rate rises as its time falls, and the rates add up. */
static void add_throughput(const struct scene *scene, const double *before, const double *after, size_t point,
                           size_t points, double *outcome)
{
    double progress = 0, faster_progress = 0, length_ns = 0;
    for (uint32_t team = 0; team < scene->script.team_count; team++)
        progress += scene->weights[team * points + point];
    if (!scene->milestones->len)
        return;
    const struct milestone *milestone = (const struct milestone *)(void *)scene->milestones->data;
    for (const struct milestone *end = milestone + scene->milestones->len; progress > 0 && milestone < end;) {
        uint32_t team = milestone->team;
        double weight = scene->weights[team * points + point] / progress, before_ns = 0, after_ns = 0;
        for (; milestone < end && milestone->team == team; milestone++) {
            outcome[OUTCOME_PIECES + milestone->piece] += weight * fmax(after[milestone->cell] - after_ns, 0);
            after_ns = fmax(after_ns, after[milestone->cell]);
            before_ns = fmax(before_ns, before[milestone->cell]);
        }
        length_ns += weight * before_ns;
        faster_progress += weight * (before_ns + 1) / (after_ns + 1);
    }
    outcome[OUTCOME_TOTAL] += faster_progress > 0 ? length_ns / faster_progress : 0;
}

static void add_latency(const struct scene *scene, const double *cells, uint32_t counter, GArray *latencies,
                        double *outcome)
{
    for (guint i = 0; i < scene->requests->len; i++) {
        const struct request *request = &g_array_index(scene->requests, struct request, i);
        if (request->counter != counter)
            continue;
        double latency_ns = fmax(cells[request->end_cell] - cells[request->begin_cell], 0);
        outcome[OUTCOME_TOTAL] += latency_ns;
        outcome[OUTCOME_PIECES + request->piece] += latency_ns;
        g_array_append_val(latencies, latency_ns);
    }
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void set_tail(GArray *latencies, double *outcome)
{
    double count = latencies->len, rank = 0.99 * count, reach = 2 * sqrt(0.99 * 0.01 * count);
    if (count < TAIL_MIN_REQUESTS)
        return;
    g_array_sort(latencies, ascending);
    outcome[OUTCOME_P99] = g_array_index(latencies, double, (guint)rank);
    outcome[OUTCOME_P99_LOW] = g_array_index(latencies, double, (guint)(rank - reach));
    outcome[OUTCOME_P99_HIGH] = g_array_index(latencies, double, (guint)fmin(rank + reach, count - 1));
}

double *outcome_new(const struct stage *stage, const struct change *change)
{
    const GArray *points = stage->cast.recording->points;
    double *outcome = g_new0(double, outcome_size(stage));
    g_autoptr(GPtrArray) latencies = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < points->len; i++)
        g_ptr_array_add(latencies, g_array_new(false, false, sizeof(double)));
    for (guint i = 0; i < stage->scenes->len; i++) {
        const struct scene *scene = &g_array_index(stage->scenes, struct scene, i);
        g_autofree double *replayed = change ? outcome_replay(scene, change) : NULL;
        const double *cells = change ? replayed : stage->baselines[i];
        for (guint j = 0; j < points->len; j++) {
            const struct recorded_point *point = &g_array_index(points, struct recorded_point, j);
            double *own = outcome + j * outcome_width(stage);
            if (point->latency)
                add_latency(scene, cells, point->counter + 1, latencies->pdata[j], own);
            else
                add_throughput(scene, stage->baselines[i], cells, j, points->len, own);
        }
    }
    for (guint i = 0; i < points->len; i++)
        set_tail(latencies->pdata[i], outcome + i * outcome_width(stage));
    return outcome;
}
