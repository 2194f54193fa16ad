#include "analysis/comparison.h"

#include "analysis/outlays.h"
#include "analysis/paces.h"

#include "profile/labels.h"

#include <math.h>

#define LEAST_SHARE 1.0    /* below it, a change in the samples is mostly chance */
#define LEAST_SPEEDUP 10.0 /* two runs of one build may differ by this much */
#define LEAST_OUTLAY 30.0  /* the same for the few requests of one endpoint, whose waits include queueing */
#define LEAST_ALONG 50.0   /* a smaller speedup of code may only come from warmer caches */
#define TOLERANCE 2.0      /* in points of gain: the error of a prediction beyond its interval */

/* One profile, as one progress point saw it. */
struct side {
    const struct analysis *analysis;
    const struct profile_point *point;
    GArray *baselines;   /* of struct estimate_trial */
    GHashTable *samples; /* a location's key -> its samples */
    double samples_per_unit, cost_ns;
    struct latencies latencies;
    double doubt;                    /* see paces_doubt() */
    GHashTable *pairs;               /* from labels_pair() */
    const struct endpoint *endpoint; /* or NULL */
    GHashTable *outlays;             /* of a service's points: a location's key -> struct outlay */
};

/* The same in two builds, wherever they were made. */
static char *key_of(const struct side *side, const struct profile_location *location)
{
    location = g_hash_table_lookup(side->pairs, location) ?: location;
    const char *slash = location->file ? strrchr(location->file, '/') : NULL;
    return g_strjoin("\n", labels_plain(location->name), slash ? slash + 1 : location->file, NULL);
}

static double sample_period_ns(const struct profile *profile)
{
    double count = 0, cpu_ns = 0;
    for (size_t i = 0; i < profile->stacks.rows->len; i++) {
        const struct profile_stack *stack = profile->stacks.rows->pdata[i];
        count += stack->count;
        cpu_ns += stack->cpu_ns;
    }
    return cpu_ns > 0 ? cpu_ns / count : NAN;
}

static struct side side_open(const struct analysis *analysis, const struct profile_point *point,
                             GHashTable *pairs, const GArray *outlays)
{
    const struct profile *profile = analysis->profile;
    const struct endpoint *endpoint = demand_endpoint(analysis->forecaster, point->name);
    struct side side = {analysis,
                        point,
                        g_array_new(FALSE, FALSE, sizeof(struct estimate_trial)),
                        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        NAN,
                        baselines_cost_ns(analysis->baselines, point->index),
                        .latencies = endpoint ? latencies_of_endpoint(endpoint)
                                              : latencies_find(analysis->forecaster, point),
                        .pairs = pairs,
                        .endpoint = endpoint};
    if (outlays && (endpoint || analysis->forecaster->service->point == point)) {
        side.outlays = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        array_foreach(struct outlay, outlay, outlays)
            g_hash_table_insert(side.outlays, key_of(&side, outlay->subject->location), outlay);
    }
    double samples = 0, count = 0;
    for (size_t i = 0; i < profile->trials->len; i++) {
        const struct measurement *trial = &g_array_index(profile->trials, struct measurement, i);
        if (trial->speedup || trial->point != point->index)
            continue;
        struct estimate_trial value = {trial->virtual_ns, trial->count};
        g_array_append_val(side.baselines, value);
        samples += trial->samples;
        count += trial->count;
    }
    if (samples > 0 && count > 0)
        side.samples_per_unit = samples / count;
    for (size_t i = 0; i < profile->locations.rows->len; i++) {
        struct profile_location *location = profile->locations.rows->pdata[i];
        g_hash_table_insert(side.samples, key_of(&side, location), &location->samples);
    }
    return side;
}

static void side_use_recordings(struct side *side)
{
    const struct analysis *analysis = side->analysis;
    double cost_ns = side->endpoint  ? side->endpoint->mean_ns
                     : side->outlays ? NS_PER_S / analysis->forecaster->service->headroom.per_second
                                     : paces_cost_ns(analysis->forecaster, side->point);
    if (isnan(cost_ns))
        return;
    g_array_unref(side->baselines);
    side->baselines = side->point->latency ? g_array_ref(side->latencies.pieces)
                                           : paces_list(analysis->forecaster, side->point);
    side->cost_ns = cost_ns;
    if (side->outlays)
        return;
    side->doubt = paces_doubt(analysis->forecaster, side->point);
    double cpu_ns =
        side->point->latency ? side->latencies.cpu_ns : paces_cpu_ns(analysis->forecaster, side->point);
    side->samples_per_unit = cpu_ns / sample_period_ns(analysis->profile);
}

static void side_close(struct side *side)
{
    g_array_unref(side->baselines);
    g_array_unref(side->latencies.pieces);
    g_hash_table_unref(side->samples);
    g_clear_pointer(&side->outlays, g_hash_table_unref);
}

static double share_of(const struct side *side, const char *key)
{
    const double *samples = g_hash_table_lookup(side->samples, key);
    double total = side->analysis->profile->samples;
    return samples && total > 0 ? 100 * *samples / total : 0;
}

/* The whole target's CPU time for a unit of progress, after over before; NAN for Coz's profiles. */
static double cpu_ratio(const struct side *before, const struct side *after)
{
    double periods = sample_period_ns(after->analysis->profile) / sample_period_ns(before->analysis->profile);
    return after->samples_per_unit / before->samples_per_unit * (isnan(periods) ? 1 : periods);
}

static double speedup_of(const struct change *change, double cpu)
{
    if (isnan(cpu)) /* Take all other code to cost what it did. */
        cpu = (100 - change->share_before) / (100 - change->share_after);
    double speedup = 100 * (1 - cpu * change->share_after / change->share_before);
    return change->share_before >= LEAST_SHARE && isfinite(speedup) ? speedup : NAN;
}

/* For a unit of progress. */
static double waited_ns(const struct side *side, const struct result *result)
{
    return result && result->subject ? result->subject->waited_ns * side->cost_ns / NS_PER_S : 0;
}

static bool is_wait(const struct change *change)
{
    return g_str_equal(change->location->kind, "wait");
}

static void time_waits(GArray *changes, const struct side *before, const struct side *after)
{
    for (guint i = 0; i < changes->len; i++) {
        struct change *change = &g_array_index(changes, struct change, i);
        double before_ns = waited_ns(before, change->before);
        if (is_wait(change))
            change->speedup = before_ns > LEAST_SHARE / 100 * before->cost_ns && after->analysis->forecaster
                                  ? 100 * (1 - waited_ns(after, change->after) / before_ns)
                                  : NAN;
    }
}

/* What a service spends on a location for the same requests. */
static void time_outlays(GArray *changes, const struct side *before, const struct side *after)
{
    array_foreach(struct change, change, changes) {
        g_autofree char *key = key_of(change->before ? before : after, change->location);
        const struct outlay *old = g_hash_table_lookup(before->outlays, key),
                            *new = g_hash_table_lookup(after->outlays, key);
        change->speedup = old && old->ns > 0 && (old->measurable || (new &&new->measurable))
                              ? 100 * (1 - (new ? new->ns : 0) / old->ns)
                              : NAN;
    }
}

static GArray *list_changes(const struct side *before, const struct side *after)
{
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(struct change));
    g_autoptr(GHashTable) rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    double cpu = cpu_ratio(before, after);
    const struct side *sides[] = {before, after};
    for (size_t which = 0; which < G_N_ELEMENTS(sides); which++) {
        const GPtrArray *results = sides[which]->analysis->results;
        for (size_t i = 0; i < results->len; i++) {
            const struct result *result = results->pdata[i];
            if (result->point != sides[which]->point)
                continue;
            g_autofree char *key = key_of(sides[which], result->location);
            if (!g_hash_table_contains(rows, key)) {
                struct change change = {.location = result->location,
                                        .share_before = share_of(before, key),
                                        .share_after = share_of(after, key)};
                change.speedup = after->analysis->profile->samples > 0 ? speedup_of(&change, cpu) : NAN;
                g_hash_table_insert(rows, g_strdup(key), GUINT_TO_POINTER(changes->len));
                g_array_append_val(changes, change);
            }
            struct change *row =
                &g_array_index(changes, struct change, GPOINTER_TO_UINT(g_hash_table_lookup(rows, key)));
            const struct result **slot = which == 0 ? &row->before : &row->after;
            *slot = *slot ? *slot : result;
        }
    }
    (before->outlays && after->outlays ? time_outlays : time_waits)(changes, before, after);
    return changes;
}

static bool remains(const struct change *change)
{
    return change->share_after > 0 || is_wait(change);
}

/* Of the locations that sped up most, the one that promised most. */
static const struct change *guess_changed(const GArray *changes, double least, bool allow_vanished)
{
    const struct change *all = (const struct change *)changes->data, *best = NULL;
    for (size_t i = 0; i < changes->len; i++)
        if (all[i].before && (allow_vanished || remains(&all[i])))
            least = fmax(least, all[i].speedup / 2);
    for (size_t i = 0; i < changes->len; i++)
        if (all[i].before && (allow_vanished || remains(&all[i])) && all[i].speedup >= least &&
            (!best || result_gain_at(all[i].before, all[i].speedup).gain >
                          result_gain_at(best->before, best->speedup).gain))
            best = &all[i];
    return best;
}

static const struct change *find_changed(const GArray *changes, double least, const char *name)
{
    if (!name) {
        /* Code that has vanished may only have been renamed, moved or inlined. */
        const struct change *remaining = guess_changed(changes, least, false);
        return remaining ? remaining : guess_changed(changes, least, true);
    }
    for (size_t i = 0; i < changes->len; i++) {
        const struct change *change = &g_array_index(changes, struct change, i);
        if (change->before &&
            (g_str_equal(name, change->location->name) || g_str_equal(name, change->location->label)))
            return change;
    }
    return NULL;
}

static bool is_wait_in(const struct change *wait, const struct change *code)
{
    return is_wait(wait) && !is_wait(code) && !g_strcmp0(wait->location->function, code->location->function);
}

/* What removes a wait removes the code that asks for it too, such as the kernel's part in a flush. Code that
 * served a call is left out, since the wait for that call stands for it. */
static struct estimate predict_together(struct comparison *comparison, const struct forecaster *forecaster)
{
    const struct change *changed = comparison->changed, *wait = is_wait(changed) ? changed : NULL;
    double least = fmax(changed->speedup / 2, LEAST_ALONG);
    array_foreach(const struct change, change, comparison->changes)
        if (!wait && change->before && change->speedup >= least && is_wait_in(change, changed))
            wait = change;
    g_autofree double *served =
        wait && comparison->of_service ? outlays_serving(forecaster, wait->before->subject) : NULL;
    g_autoptr(GArray) together = g_array_new(false, false, sizeof(struct faster));
    array_foreach(const struct change, change, comparison->changes) {
        const struct subject *subject = change->before ? change->before->subject : NULL;
        bool along = wait && subject && !is_wait(change) && change->speedup >= least &&
                     !(served && outlays_sum(served, subject) > subject->samples / 2);
        if (change == changed || change == wait || along)
            g_array_append_val(together, ((struct faster){subject, change->speedup}));
    }
    struct inquiry inquiry = {.changes = (struct faster *)(void *)together->data, .count = together->len};
    forecaster_ask(forecaster, &inquiry, 1);
    g_autofree struct answer *answers = inquiry.answers;
    comparison->along = together->len - 1;
    return answers[comparison->point->index].gain;
}

static void judge_prediction(struct comparison *comparison, const struct forecaster *forecaster)
{
    const struct change *changed = comparison->changed;
    comparison->predicted = (struct estimate){NAN, NAN, NAN, 0};
    if (!changed || !(changed->speedup > 0))
        return;
    bool replayed = is_wait(changed) || comparison->of_service;
    comparison->predicted = replayed ? predict_together(comparison, forecaster)
                                     : result_gain_at(changed->before, changed->speedup);
    comparison->extrapolated =
        !replayed && changed->speedup > result_last_speedup(changed->before) + LEAST_SPEEDUP / 2;
    comparison->outcome = outcome_judge(comparison->predicted, comparison->figures[FIGURE_MEAN].same_load);
}

static const struct result *bottleneck(const struct side *side)
{
    const struct result *leader = analysis_leader(side->analysis, side->point);
    return leader && leader->verdict == VERDICT_GAIN ? leader : NULL;
}

static struct percentile at_capacity(const struct side *side)
{
    struct headroom headroom = side->analysis->forecaster->service->headroom;
    return (struct percentile){NS_PER_S / headroom.per_second, NS_PER_S / headroom.high,
                               NS_PER_S / headroom.low};
}

/* An error in a probe's cost moves both sides the same way, so only the larger doubt counts. */
static struct estimate measure(const struct side *before, const struct side *after)
{
    if (before->outlays && after->outlays)
        return before->endpoint ? latencies_mean_gain(&before->latencies, &after->latencies)
                                : latencies_gain(at_capacity(before), at_capacity(after));
    struct estimate gain =
        estimate_gain_unpaired((struct estimate_trial *)after->baselines->data, after->baselines->len,
                               (struct estimate_trial *)before->baselines->data, before->baselines->len);
    return estimate_within(
        gain, hypot(gain.gain - gain.low, fmax(before->doubt, after->doubt) * (100 - gain.gain)));
}

static struct shift shift_of(struct percentile before, struct percentile after)
{
    return (struct shift){before.ns, after.ns, .measured = latencies_gain(before, after)};
}

static struct comparison *compare(const struct side *before, const struct side *after,
                                  const struct demand *demand, const char *changed)
{
    const struct latencies *old = &before->latencies, *new = &after->latencies;
    struct comparison *comparison = g_new(struct comparison, 1);
    bool of_service = before->outlays && after->outlays;
    *comparison = (struct comparison){
        .point = before->point,
        .of_service = of_service,
        .figures = {{before->cost_ns, after->cost_ns, .measured = measure(before, after)},
                    shift_of(old->p50, new->p50),
                    shift_of(old->p99, new->p99)},
        .pieces =
            of_service && !before->endpoint ? UINT_MAX : MIN(before->baselines->len, after->baselines->len),
        .rates = rates_compare(old->per_second, before->endpoint ? demand_seen(before->endpoint) : old->count,
                               new->per_second, after->endpoint ? demand_seen(after->endpoint) : new->count),
        .open_load = !of_service && limits_load_is_open(after->analysis->forecaster, after->point),
        .changes = list_changes(before, after),
        .bottleneck_before = bottleneck(before),
        .bottleneck_after = bottleneck(after),
    };
    for (enum figure figure = 0; figure < FIGURES; figure++) {
        struct shift *shift = &comparison->figures[figure];
        shift->same_load = of_service && demand->differs
                               ? demand_discount(demand, before->point, after->point, figure, shift->measured)
                               : shift->measured;
    }
    comparison->changed =
        find_changed(comparison->changes, of_service ? LEAST_OUTLAY : LEAST_SPEEDUP, changed);
    judge_prediction(comparison, before->analysis->forecaster);
    if (comparison->bottleneck_before && comparison->bottleneck_after)
        comparison->bottleneck_moved =
            g_array_index(comparison->changes, struct change, 0).after != comparison->bottleneck_after;
    return comparison;
}

static void comparison_free(void *data)
{
    struct comparison *comparison = data;
    g_array_unref(comparison->changes);
    g_free(comparison);
}

static bool lines_of_one_file(const char *a, const char *b)
{
    g_autofree char *both = g_strjoin("\n", a, b, NULL);
    return g_regex_match_simple("^(.+):[0-9]+\n\\1:[0-9]+$", both, 0, 0);
}

/* A lone FILE:LINE matches any other in its file, because an edit moves it. */
static bool points_match(const GPtrArray *before, size_t i, const GPtrArray *after, size_t j)
{
    const struct profile_point *a = before->pdata[i], *b = after->pdata[j];
    const char *one = labels_plain(a->name), *other = labels_plain(b->name);
    bool lone_lines = before->len == 1 && after->len == 1 && lines_of_one_file(one, other);
    return a->latency == b->latency && (lone_lines || g_str_equal(one, other));
}

static GPtrArray *endpoints_only_in(const struct forecaster *one, const struct forecaster *other)
{
    GPtrArray *found = g_ptr_array_new();
    if (one && one->service && other && other->service)
        array_foreach(struct endpoint, endpoint, one->service->endpoints)
            if (!demand_endpoint(other, endpoint->point->name))
                g_ptr_array_add(found, endpoint);
    return found;
}

struct comparisons *comparisons_new(const struct analysis *before, const struct analysis *after,
                                    const char *changed)
{
    struct comparisons *comparisons = g_new(struct comparisons, 1);
    *comparisons = (struct comparisons){g_ptr_array_new_with_free_func(comparison_free),
                                        endpoints_only_in(after->forecaster, before->forecaster),
                                        endpoints_only_in(before->forecaster, after->forecaster),
                                        demand_compare(before->forecaster, after->forecaster)};
    g_autoptr(GArray) old_outlays = outlays_find(before->forecaster, before->forecaster, after->forecaster);
    g_autoptr(GArray) new_outlays = outlays_find(after->forecaster, before->forecaster, after->forecaster);
    g_autoptr(GHashTable) pairs = labels_pair(before->profile, after->profile);
    const GPtrArray *old_points = before->profile->points.rows, *new_points = after->profile->points.rows;
    for (size_t i = 0; i < old_points->len; i++)
        for (size_t j = 0; j < new_points->len; j++) {
            if (!points_match(old_points, i, new_points, j))
                continue;
            struct side old_side = side_open(before, old_points->pdata[i], pairs, old_outlays);
            struct side new_side = side_open(after, new_points->pdata[j], pairs, new_outlays);
            /* Like is set against like where both have it, since trials run with probes in place. */
            if (!old_side.baselines->len || !new_side.baselines->len) {
                side_use_recordings(&old_side);
                side_use_recordings(&new_side);
            }
            g_ptr_array_add(comparisons->points,
                            compare(&old_side, &new_side, &comparisons->demand, changed));
            side_close(&old_side);
            side_close(&new_side);
            break;
        }
    return comparisons;
}

void comparisons_free(struct comparisons *comparisons)
{
    g_ptr_array_unref(comparisons->points);
    g_ptr_array_unref(comparisons->came);
    g_ptr_array_unref(comparisons->went);
    demand_free_answers(&comparisons->demand);
    g_free(comparisons);
}

enum outcome outcome_judge(struct estimate predicted, struct estimate measured)
{
    if (isnan(predicted.gain))
        return OUTCOME_UNKNOWN;
    if (measured.high < predicted.low - TOLERANCE)
        return OUTCOME_FELL_SHORT;
    if (measured.low > predicted.high + TOLERANCE)
        return OUTCOME_EXCEEDED;
    bool both_sure = (measured.low > 0 && predicted.low > 0) || (measured.high < 0 && predicted.high < 0);
    return both_sure && fabs(measured.gain - predicted.gain) < fabs(measured.gain) ? OUTCOME_CAME_TRUE
                                                                                   : OUTCOME_INCONCLUSIVE;
}

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[] = {
        [OUTCOME_UNKNOWN] = "unknown",     [OUTCOME_INCONCLUSIVE] = "inconclusive",
        [OUTCOME_CAME_TRUE] = "came-true", [OUTCOME_FELL_SHORT] = "fell-short",
        [OUTCOME_EXCEEDED] = "exceeded",
    };
    return names[outcome];
}
