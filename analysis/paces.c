#include "analysis/paces.h"

#include <math.h>

#define PIECES 16

/* A stretch in which the point was counted. */
struct piece {
    double start_ns, end_ns, count;
    double cost_ns; /* what the recorder took from it */
};

static const struct slice *slice_at(const struct recording *model, guint index)
{
    return &g_array_index(model->slices, struct slice, index);
}

static double span_ns(const struct recording *model)
{
    return (double)(slice_at(model, model->slices->len - 1)->end_ns - slice_at(model, 0)->start_ns);
}

/* A short slice stays one piece, since its parts would only repeat each other. */
static void cut_slice(const struct recording *model, const struct graph_slice *slice, uint32_t counter,
                      GArray *pieces)
{
    double length_ns = (double)slice->length_ns, all_ns = 0, busiest_ns = 0;
    guint first = pieces->len, parts = (guint)CLAMP(round(PIECES * length_ns / span_ns(model)), 1, PIECES);
    for (guint i = 0; i < parts; i++)
        g_array_append_val(pieces,
                           ((struct piece){.start_ns = (double)slice->start_ns + length_ns * i / parts,
                                           .end_ns = (double)slice->start_ns + length_ns * (i + 1) / parts}));
    struct piece *own = &g_array_index(pieces, struct piece, first);
    table_foreach(pass, &slice->passes)
        own[(size_t)fmin((double)pass->at_ns * parts / length_ns, parts - 1)].count +=
            pass->counter == counter;
    table_foreach(lane, &slice->lanes) {
        all_ns += lane->recorder_ns;
        busiest_ns = fmax(busiest_ns, lane->recorder_ns);
    }
    double counted = 0;
    for (guint i = 0; i < parts; i++)
        counted += own[i].count;
    for (guint i = 0; counted > 0 && i < parts; i++)
        own[i].cost_ns = fmax(busiest_ns, all_ns / model->cpus) * own[i].count / counted;
}

COMPARATOR(earliest_first, struct piece, ORDER(a.start_ns, b.start_ns));

/* Each piece stands for the time that is nearer to it than to any other, since slices are shorter where the
 * load is higher. The true rate lies between the one that was seen, if the recorder held nothing up, and the
 * one without its cost, if all of that did. The replay's `unit_ns` tells where. Returns the doubt. */
static double add_pieces(const struct graph *graph, uint32_t counter, double unit_ns, GArray *list)
{
    const struct recording *model = graph->recording;
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(struct piece));
    double replayed_ns = graph->script.facts.paused_ns, seen = 0, unslowed = 0;
    for (int replayed = 0; replayed <= 1; replayed++) {
        table_foreach(slice, replayed ? &graph->slices : &graph->counted) {
            if (!slice->probed || !slice->length_ns)
                continue;
            cut_slice(model, slice, counter, pieces);
            replayed_ns += replayed * (double)slice->length_ns;
        }
    }
    g_array_sort(pieces, earliest_first);
    guint first = list->len;
    double from_ns = (double)slice_at(model, 0)->start_ns, last_ns = from_ns + span_ns(model);
    for (guint i = 0; i < pieces->len; i++) {
        const struct piece *piece = &g_array_index(pieces, struct piece, i);
        double to_ns = i + 1 < pieces->len ? (piece->end_ns + piece[1].start_ns) / 2 : last_ns;
        double length_ns = piece->end_ns - piece->start_ns, stands_ns = to_ns - from_ns;
        double own_ns = fmax(length_ns - piece->cost_ns, ESTIMATE_COST_DOUBT * piece->cost_ns);
        g_array_append_val(list, ((struct estimate_trial){stands_ns, stands_ns * piece->count / own_ns}));
        seen += stands_ns * piece->count / length_ns;
        unslowed += stands_ns * piece->count / own_ns;
        from_ns = to_ns;
    }
    if (seen <= 0) {
        g_array_set_size(list, first);
        return 0;
    }
    /* A replay of nearly all the time needs no such bounds, and it leaves out the target's pauses. */
    double count = span_ns(model) / unit_ns;
    if (replayed_ns < (1 - 1.0 / PIECES) * span_ns(model))
        count = CLAMP(count, seen, unslowed);
    for (guint i = first; i < list->len; i++)
        g_array_index(list, struct estimate_trial, i).count *= count / unslowed;
    return ESTIMATE_COST_DOUBT * (unslowed / seen - 1);
}

static GArray *list_pieces(const struct forecaster *forecaster, const struct profile_point *point,
                           double *doubt)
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
            unit_ns = span_ns(model);
        if (!(unit_ns > 0))
            continue;
        if (rule->latency || rule->uncounted)
            g_array_append_val(list, ((struct estimate_trial){unit_ns, 1}));
        else
            *doubt = fmax(*doubt, add_pieces(run->graph, rule->counter, unit_ns, list));
    }
    return list;
}

GArray *paces_list(const struct forecaster *forecaster, const struct profile_point *point)
{
    return list_pieces(forecaster, point, &(double){0});
}

double paces_doubt(const struct forecaster *forecaster, const struct profile_point *point)
{
    double doubt = 0;
    g_array_unref(list_pieces(forecaster, point, &doubt));
    return doubt;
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
        const struct script_facts *facts = replayable_facts(forecaster_run(forecaster, i));
        cpu_ns += facts->busy_cpus * facts->replayed_ns;
        replayed_ns += facts->replayed_ns;
    }
    return paces_cost_ns(forecaster, point) * cpu_ns / replayed_ns;
}
