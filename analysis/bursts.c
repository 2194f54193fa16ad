#include "analysis/bursts.h"

#include <math.h>

#define BURST_FACTOR 3.0
#define LEAST_TRIALS 8
#define LEAST_COUNT 5.0 /* a few times less than this comes by chance */

static int by_series(const void *left, const void *right)
{
    const struct measurement *a = left, *b = right;
    return (int)a->run - (int)b->run ?: (int)a->point - (int)b->point;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double quantile(GArray *values, double part)
{
    g_array_sort(values, ascending);
    return values->len ? g_array_index(values, double, (guint)(part * (values->len - 1))) : 0;
}

struct usual {
    double count, rate; /* the rate is in real time, where no speedup can raise it */
};

/* At most a quarter of the trials lie above it, and it is never below that of the baselines. */
static struct usual find_usual(const struct measurement *trials, size_t count)
{
    g_autoptr(GArray) counts = g_array_new(false, false, sizeof(double));
    g_autoptr(GArray) rates = g_array_new(false, false, sizeof(double));
    g_autoptr(GArray) base_rates = g_array_new(false, false, sizeof(double));
    for (const struct measurement *trial = trials; trial < trials + count; trial++) {
        double rate = trial->count / fmax(trial->real_ns, 1);
        g_array_append_val(counts, trial->count);
        g_array_append_val(rates, rate);
        g_array_append_vals(base_rates, &rate, trial->speedup == 0);
    }
    /* Where most trials see nothing, bursts are all the progress that there is. */
    if (count < LEAST_TRIALS || quantile(counts, 0.5) == 0)
        return (struct usual){INFINITY, INFINITY};
    return (struct usual){fmax(quantile(counts, 0.5), LEAST_COUNT),
                          fmax(quantile(rates, 0.75), quantile(base_rates, 0.5))};
}

static void warn(struct profile *profile, const struct measurement *trial, size_t bursts, double most)
{
    const struct profile_run *run = profile->runs->pdata[trial->run];
    const struct profile_point *point = profile->points.rows->pdata[trial->point];
    profile_warn(
        profile, "bursts",
        "Left out %zu %s of %s in which %s was passed up to %.0f times as often as usual. That is a phase "
        "of its own, such as a start-up, and the gains hold for the rest of the time. To study that "
        "phase, give it a progress point of its own.",
        bursts, bursts == 1 ? "trial" : "trials", run->source, point->label, most);
}

void bursts_leave_out(struct profile *profile)
{
    g_array_sort(profile->trials, by_series);
    struct measurement *all = (struct measurement *)profile->trials->data;
    guint kept = 0;
    for (size_t first = 0, end = 0; first < profile->trials->len; first = end) {
        while (end < profile->trials->len && by_series(all + first, all + end) == 0)
            end++;
        struct measurement series = all[first];
        struct usual usual = find_usual(all + first, end - first);
        size_t bursts = 0;
        double most = 0;
        for (size_t i = first; i < end; i++) {
            double factor = all[i].count / fmax(usual.count, usual.rate * fmax(all[i].real_ns, 1));
            most = fmax(most, factor);
            if (factor >= BURST_FACTOR)
                bursts++;
            else
                all[kept++] = all[i];
        }
        if (bursts)
            warn(profile, &series, bursts, most);
    }
    g_array_set_size(profile->trials, kept);
}
