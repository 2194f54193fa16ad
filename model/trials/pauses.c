#include "model/trials/pauses.h"

#include <math.h>

typedef double figure_fn(const struct measurement *trial); /* NAN to leave the trial out */

static double count_of(const struct measurement *trial)
{
    return trial->count;
}

static double cost_of(const struct measurement *trial)
{
    return trial->count > 0 ? trial->virtual_ns / trial->count : INFINITY;
}

static double baseline_cost_of(const struct measurement *trial)
{
    return trial->speedup ? NAN : cost_of(trial);
}

/* What a baseline would cost if all of the speedup had been a gain. */
static double unsped_cost_of(const struct measurement *trial)
{
    return trial->speedup < 100 ? cost_of(trial) * 100 / (100 - trial->speedup) : INFINITY;
}

static double work_of(const struct measurement *trial)
{
    return trial->samples / fmax(trial->count, 1);
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median(const struct measurement *trials, size_t count, figure_fn *figure)
{
    g_autofree double *values = g_new(double, count);
    size_t known = 0;
    for (size_t i = 0; i < count; i++) {
        values[known] = figure(&trials[i]);
        known += !isnan(values[known]);
    }
    qsort(values, known, sizeof(*values), compare_doubles);
    return known ? values[(known - 1) / 2] : NAN;
}

/* Large gains must not make the baselines look slow, nor may a few paused baselines set the standard. */
static double usual_cost(const struct measurement *trials, size_t count)
{
    return fmin(fmax(median(trials, count, baseline_cost_of), median(trials, count, cost_of)),
                median(trials, count, unsped_cost_of));
}

struct suspect {
    double slowness; /* first, for compare_doubles() */
    size_t trial;
    enum pause pause; /* what it is if it stands apart */
};

enum pause *pauses_find(const struct measurement *trials, size_t count)
{
    enum pause *pauses = g_new0(enum pause, count);
    double cost = count >= PAUSE_ONE_IN ? usual_cost(trials, count) : 0;
    if (!(cost > 0) || isinf(cost))
        return pauses;

    double least_count = fmax(PAUSE_LEAST_COUNT * median(trials, count, count_of), 1);
    double work = median(trials, count, work_of);
    g_autofree struct suspect *suspects = g_new(struct suspect, count);
    for (size_t i = 0; i < count; i++) {
        double units = fmax(trials[i].count, least_count);
        bool busy = work > 0 && trials[i].samples > PAUSE_BUSY_SAMPLES * work * units;
        suspects[i] = (struct suspect){fmax(trials[i].virtual_ns / (cost * units), 1), i, PAUSE_NONE};
        if (trials[i].virtual_ns - cost * trials[i].count >= PAUSE_MIN_NS)
            suspects[i].pause = busy ? PAUSE_BUSY : PAUSE_IDLE;
    }
    qsort(suspects, count, sizeof(*suspects), compare_doubles);

    /* From the slowest down, to the last gap that has few enough above it. */
    size_t busy = 0, marked = count;
    for (size_t i = count - 1; count - i <= MIN(PAUSE_MOST, count / PAUSE_ONE_IN); i--) {
        busy += suspects[i].pause == PAUSE_BUSY;
        if (busy <= PAUSE_MOST_BUSY && suspects[i].slowness >= PAUSE_GAP * suspects[i - 1].slowness)
            marked = i;
    }
    for (size_t i = marked; i < count; i++)
        pauses[suspects[i].trial] = suspects[i].pause;
    return pauses;
}

static int compare_series(const void *left, const void *right)
{
    const struct measurement *a = left, *b = right;
    return a->point != b->point ? (int)a->point - (int)b->point : (int)a->run - (int)b->run;
}

GArray *pauses_remove(GArray *trials)
{
    GArray *removed = g_array_new(false, false, sizeof(struct measurement));
    g_array_sort(trials, compare_series);
    struct measurement *all = (struct measurement *)trials->data;
    guint kept = 0;
    for (size_t first = 0, end = 0; first < trials->len; first = end) {
        while (end < trials->len && compare_series(all + first, all + end) == 0)
            end++;
        g_autofree enum pause *pauses = pauses_find(all + first, end - first);
        for (size_t i = first; i < end; i++)
            if (pauses[i - first] == PAUSE_NONE)
                all[kept++] = all[i];
            else
                g_array_append_val(removed, all[i]);
    }
    g_array_set_size(trials, kept);
    return removed;
}

void pause_totals_add(struct pause_totals *totals, const struct measurement *trial)
{
    (trial->speedup ? &totals->sped_up : &totals->baseline)->count += trial->count;
    (trial->speedup ? &totals->sped_up : &totals->baseline)->real_ns += trial->real_ns;
}

static struct pause_totals totals_up_to(const struct pause_watch *watch, size_t end)
{
    g_autofree enum pause *pauses = pauses_find(watch->latest, watch->count);
    struct pause_totals totals = watch->earlier;
    for (size_t i = 0; i < end; i++) {
        const struct measurement *trial = &watch->latest[i];
        if (pauses[i] == PAUSE_NONE)
            pause_totals_add(&totals, trial);
        else
            totals.paused_ns += trial->real_ns;
    }
    return totals;
}

enum pause pause_watch_add(struct pause_watch *watch, struct measurement trial)
{
    if (watch->count == PAUSE_MEMORY) {
        watch->earlier = totals_up_to(watch, PAUSE_MEMORY / 2);
        watch->count = PAUSE_MEMORY / 2;
        memcpy(watch->latest, watch->latest + watch->count, watch->count * sizeof(trial));
    }
    watch->latest[watch->count++] = trial;
    g_autofree enum pause *pauses = pauses_find(watch->latest, watch->count);
    return pauses[watch->count - 1];
}

struct pause_totals pause_watch_totals(const struct pause_watch *watch)
{
    return totals_up_to(watch, watch->count);
}
