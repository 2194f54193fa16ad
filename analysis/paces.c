#include "analysis/paces.h"

#include <math.h>

#define PIECES 16

static const struct slice *slice_at(const struct recording *model, guint index)
{
    return &g_array_index(model->slices, struct slice, index);
}

/* The pieces tell the scatter. Their times are scaled to `unit_ns`, which is free of the probes' cost. */
static void add_pieces(const struct recording *model, uint32_t counter, double unit_ns, GArray *list)
{
    struct estimate_trial pieces[PIECES] = {0}, sum = {0};
    for (guint i = 0; i < model->slices->len; i++)
        sum.time +=
            slice_at(model, i)->probed * (double)(slice_at(model, i)->end_ns - slice_at(model, i)->start_ns);
    double before_ns = 0;
    for (guint i = 0; i < model->slices->len && sum.time > 0; i++) {
        const struct slice *slice = slice_at(model, i);
        for (guint j = 0; slice->probed && j < slice->events->len; j++) {
            const struct event *event = &g_array_index(slice->events, struct event, j);
            if (event->type != EVENT_PROGRESS || event->object != counter)
                continue;
            double part = (before_ns + (double)(event->time_ns - slice->start_ns)) / sum.time;
            pieces[MIN((int)(part * PIECES), PIECES - 1)].count++;
            sum.count++;
        }
        before_ns += slice->probed * (double)(slice->end_ns - slice->start_ns);
    }
    for (size_t i = 0; i < PIECES && sum.count > 0; i++) {
        pieces[i].time = unit_ns * sum.count / PIECES;
        g_array_append_val(list, pieces[i]);
    }
}

GArray *paces_list(const struct forecaster *forecaster, const struct profile_point *point)
{
    GArray *list = g_array_new(false, false, sizeof(struct estimate_trial));
    for (guint i = 0, index; forecaster && i < forecaster->runs->len; i++) {
        const struct replayable *run = &g_array_index(forecaster->runs, struct replayable, i);
        const struct recording *model = run->run->recording->model;
        if (!g_ptr_array_find(run->run->recording->points, point, &index))
            continue;
        const struct recorded_point *rule = &g_array_index(model->points, struct recorded_point, index);
        double unit_ns = forecast_facts(run->forecast)->unit_ns[index];
        if (point->whole_work && model->whole)
            unit_ns =
                (double)(slice_at(model, model->slices->len - 1)->end_ns - slice_at(model, 0)->start_ns);
        if (!(unit_ns > 0))
            continue;
        if (rule->latency || rule->uncounted)
            g_array_append_val(list, ((struct estimate_trial){unit_ns, 1}));
        else
            add_pieces(model, rule->counter, unit_ns, list);
    }
    return list;
}

double paces_cost_ns(const struct forecaster *forecaster, const struct profile_point *point)
{
    g_autoptr(GArray) list = paces_list(forecaster, point);
    struct estimate_trial sum = {0};
    for (guint i = 0; i < list->len; i++) {
        sum.time += g_array_index(list, struct estimate_trial, i).time;
        sum.count += g_array_index(list, struct estimate_trial, i).count;
    }
    return sum.count > 0 ? sum.time / sum.count : NAN;
}

double paces_cpu_ns(const struct forecaster *forecaster, const struct profile_point *point)
{
    if (!forecaster || point->latency)
        return NAN;
    double cpu_ns = 0, replayed_ns = 0;
    for (guint i = 0; i < forecaster->runs->len; i++) {
        const struct forecast_facts *facts =
            forecast_facts(g_array_index(forecaster->runs, struct replayable, i).forecast);
        cpu_ns += facts->busy_cpus * facts->replayed_ns;
        replayed_ns += facts->replayed_ns;
    }
    return paces_cost_ns(forecaster, point) * cpu_ns / replayed_ns;
}
