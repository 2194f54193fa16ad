#include "analysis/latencies.h"

#include "model/replay/tunables.h"

#include <math.h>

#define PIECES 16 /* of one recording */
#define BEYOND 0.01

struct timed_request {
    double at_ns, took_ns;
    guint piece;
};

/* As replayed with nothing changed, and so without the recorder's cost. Returns the CPU time meanwhile. */
static double add_requests(const struct replayable *run, const struct profile_point *point, GArray *all)
{
    guint index;
    if (!g_ptr_array_find(run->run->recording->points, point, &index))
        return 0;
    double probed_ns = 0;
    table_foreach(slice, &run->graph->slices) {
        const double *cells = forecast_cells(run->forecast, slice - run->graph->slices.rows);
        const struct step *steps = slice->script.steps.rows;
        probed_ns += slice->probed * (double)slice->length_ns;
        table_foreach(request, &slice->script.requests) {
            double begin_ns = cells[steps[request->begin].cell];
            struct timed_request served = {(double)slice->start_ns + begin_ns,
                                           fmax(cells[steps[request->end].cell] - begin_ns, 0), 0};
            if (request->point == index)
                g_array_append_val(all, served);
        }
    }
    return replayable_facts(run)->busy_cpus * probed_ns;
}

/* Into so many spans of the same length. */
static void cut(struct timed_request *requests, size_t count, guint first_piece, guint pieces)
{
    double from_ns = INFINITY, to_ns = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        from_ns = fmin(from_ns, requests[i].at_ns);
        to_ns = fmax(to_ns, requests[i].at_ns);
    }
    for (size_t i = 0; i < count; i++) {
        double part = (requests[i].at_ns - from_ns) / (to_ns - from_ns + 1);
        requests[i].piece = first_piece + (guint)fmin(fmax(pieces * part, 0), pieces - 1);
    }
}

static int fastest_first(const void *left, const void *right)
{
    double a = ((const struct timed_request *)left)->took_ns,
           b = ((const struct timed_request *)right)->took_ns;
    return (a > b) - (a < b);
}

static double percentile(const GArray *sorted, double part)
{
    return g_array_index(sorted, struct timed_request, (guint)CLAMP(part * sorted->len, 0, sorted->len - 1))
        .took_ns;
}

/* Woodruff's interval: that of the share of the requests beyond the percentile, read off their order. */
static struct tail find_tail(GArray *all, const GArray *pieces)
{
    if (all->len < TAIL_MIN_REQUESTS)
        return (struct tail){NAN, NAN, NAN};
    g_array_sort(all, fastest_first);
    g_autofree double *beyond = g_new0(double, pieces->len);
    for (guint i = (guint)((1 - BEYOND) * all->len); i < all->len; i++)
        beyond[g_array_index(all, struct timed_request, i).piece]++;
    double squares = 0, n = 0;
    for (guint i = 0; i < pieces->len; i++) {
        double count = g_array_index(pieces, struct estimate_trial, i).count;
        squares += pow((beyond[i] - BEYOND * count) / all->len, 2);
        n += count > 0;
    }
    if (n < ESTIMATE_MIN_TRIALS)
        return (struct tail){percentile(all, 1 - BEYOND), NAN, NAN};
    double reach = estimate_t95(n - 1) * sqrt(fmax(squares * n / (n - 1), BEYOND * (1 - BEYOND) / all->len));
    return (struct tail){percentile(all, 1 - BEYOND), percentile(all, 1 - BEYOND - reach),
                         percentile(all, 1 - BEYOND + reach)};
}

struct latencies latencies_find(const struct forecaster *forecaster, const struct profile_point *point)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct timed_request));
    guint runs = forecaster && point->latency ? forecaster->runs->len : 0;
    guint each = runs >= ESTIMATE_MIN_TRIALS ? 1 : PIECES; /* runs differ by more than their pieces */
    double cpu_ns = 0;
    for (guint i = 0, first = 0; i < runs; i++, first = all->len) {
        cpu_ns += add_requests(forecaster_run(forecaster, i), point, all);
        if (all->len > first)
            cut(&g_array_index(all, struct timed_request, first), all->len - first, i * each, each);
    }
    GArray *pieces = g_array_set_size(g_array_new(false, true, sizeof(struct estimate_trial)), runs * each);
    for (guint i = 0; i < all->len; i++) {
        const struct timed_request *served = &g_array_index(all, struct timed_request, i);
        g_array_index(pieces, struct estimate_trial, served->piece).time += served->took_ns;
        g_array_index(pieces, struct estimate_trial, served->piece).count++;
    }
    struct latencies latencies = {pieces, find_tail(all, pieces), all->len ? cpu_ns / all->len : NAN};
    for (guint i = pieces->len; i-- > 0;)
        if (g_array_index(pieces, struct estimate_trial, i).count == 0)
            g_array_remove_index(pieces, i);
    return latencies;
}

/* The two errors are independent, and add in quadrature as factors. */
struct estimate latencies_tail_gain(struct tail before, struct tail after)
{
    double ratio = after.ns / before.ns;
    double up = hypot(log(after.high_ns / after.ns), log(before.ns / before.low_ns));
    double down = hypot(log(after.ns / after.low_ns), log(before.high_ns / before.ns));
    return (struct estimate){100 * (1 - ratio), 100 * (1 - ratio * exp(up)), 100 * (1 - ratio / exp(down)),
                             0};
}
