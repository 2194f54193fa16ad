#include "analysis/wild.h"

#include "model/table.h"

#include <math.h>

#define WILD_FACTOR 3.0
#define LEAST_TRIALS 4
#define LEAST_COUNT 5.0 /* a few times more or less than this comes by chance */
#define HABIT_ONE_IN 10 /* more slow trials are how the program works */
#define DELAY_ERROR 0.1 /* of a trial's length */

typedef double figure_fn(const struct measurement *trial);

static double count_of(const struct measurement *trial)
{
    return trial->count;
}

/* In real time, where no speedup can raise it. */
static double rate_of(const struct measurement *trial)
{
    return trial->count / fmax(trial->real_ns, 1);
}

static double cost_of(const struct measurement *trial)
{
    return trial->virtual_ns / trial->count;
}

/* Of the trials with at most that speedup; NAN if there is none. */
static double quantile(struct trial_span span, unsigned speedup, figure_fn *figure, double part)
{
    g_autofree double *values = g_new(double, span.count);
    size_t count = 0;
    for (size_t i = 0; i < span.count; i++) {
        values[count] = figure(&span.trials[i]);
        count += span.trials[i].speedup <= speedup && !isnan(values[count]);
    }
    qsort(values, count, sizeof(*values), doubles_ascending);
    return count ? values[(size_t)(part * (double)(count - 1))] : NAN;
}

/* At most a quarter of the trials lie above it, and half of the baselines. */
static double usual(struct trial_span span, figure_fn *figure)
{
    return fmax(quantile(span, 100, figure, 0.75), quantile(span, 0, figure, 0.5));
}

/* How many times too fast, or too slow, a trial is. */
struct wildness {
    double fast, slow;
};

/* Where most trials see nothing, bursts are all the progress that there is. */
static void find_bursts(struct trial_span series, struct wildness *found)
{
    double count = quantile(series, 100, count_of, 0.5), rate = usual(series, rate_of);
    for (size_t i = 0; i < series.count && series.count >= LEAST_TRIALS && count > 0; i++)
        found[i].fast =
            series.trials[i].count / fmax(fmax(count, LEAST_COUNT), rate * fmax(series.trials[i].real_ns, 1));
}

/* Under Coz all trials of a line share its baselines, so one wild baseline moves the whole curve. A line may
 * run only in a slow phase, and is judged by its own trials. No speedup saves more than its part of the time.
 */
static void find_strays(struct trial_span line, struct wildness *found)
{
    double cost = usual(line, cost_of),
           least = fmin(quantile(line, 0, cost_of, 0.5), quantile(line, 100, cost_of, 0.5));
    for (size_t i = 0; i < line.count && line.count >= LEAST_TRIALS && cost > 0 && isfinite(cost); i++) {
        const struct measurement *trial = &line.trials[i];
        double left = 1 - DELAY_ERROR - trial->speedup / 100.0;
        found[i].slow = trial->virtual_ns / (cost * fmax(trial->count + 2 * sqrt(trial->count), LEAST_COUNT));
        found[i].fast =
            fmax(found[i].fast, fmax(left, 0) * trial->count / fmax(trial->virtual_ns / least, LEAST_COUNT));
    }
}

COMPARATOR(by_series, struct measurement, (int)a.run - (int)b.run ?: (int)a.point - (int)b.point);

static int by_block(const void *left, const void *right)
{
    const struct measurement *a = left, *b = right;
    return by_series(a, b) ?: (int)a->block - (int)b->block;
}

/* Those from `first` on that are like it. */
static struct trial_span take(struct trial_span all, size_t first, GCompareFunc compare)
{
    struct trial_span span = {all.trials + first, 1};
    while (first + span.count < all.count && compare(span.trials, span.trials + span.count) == 0)
        span.count++;
    return span;
}

static void warn(struct profile *profile, const struct measurement *trial, size_t wild, const char *how)
{
    const struct profile_run *run = profile->runs->pdata[trial->run];
    const struct profile_point *point = profile->points.rows->pdata[trial->point];
    if (wild)
        profile_warn(
            profile, "wild-trials",
            "Left out %zu %s of %s in which %s was passed far %s often than in the rest. The gains hold "
            "outside that phase, which may be a start-up. To study it, profile it alone.",
            wild, wild == 1 ? "trial" : "trials", run->source, point->label, how);
}

/* Moves the trials that count down to `kept`, and returns the place after them. */
static struct measurement *keep_tame(struct profile *profile, struct trial_span series,
                                     struct measurement *kept)
{
    g_autofree struct wildness *found = g_new0(struct wildness, series.count);
    bool sifted = ((const struct profile_run *)profile->runs->pdata[series.trials->run])->sifted;
    bool by_line = !sifted && series.trials->unpaired && !series.trials->latency;
    if (!sifted)
        find_bursts(series, found);
    for (size_t first = 0; by_line && first < series.count;) {
        struct trial_span line = take(series, first, by_block);
        find_strays(line, found + first);
        first += line.count;
    }
    size_t fast = 0, slow = 0;
    for (size_t i = 0; i < series.count; i++) {
        fast += found[i].fast >= WILD_FACTOR;
        slow += found[i].slow >= WILD_FACTOR;
    }
    slow = slow * HABIT_ONE_IN > series.count ? 0 : slow;
    warn(profile, series.trials, fast, "more");
    warn(profile, series.trials, slow, "less");
    for (size_t i = 0; i < series.count; i++)
        if (!(found[i].fast >= WILD_FACTOR || (slow && found[i].slow >= WILD_FACTOR)))
            *kept++ = series.trials[i];
    return kept;
}

void wild_leave_out(struct profile *profile)
{
    g_array_sort(profile->trials, by_block);
    struct measurement *kept = (struct measurement *)profile->trials->data;
    struct trial_span all = {kept, profile->trials->len};
    for (size_t first = 0; first < all.count;) {
        struct trial_span series = take(all, first, by_series);
        kept = keep_tame(profile, series, kept);
        first += series.count;
    }
    g_array_set_size(profile->trials, kept - all.trials);
}
