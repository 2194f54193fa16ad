#include "analysis/latencies.h"

#include "model/replay/tunables.h"

#include <math.h>

#define PIECES 16 /* of one recording */

struct timed {
    double at_ns, took_ns, weight;
    guint run, piece;
};

/* As replayed with nothing changed, and so without the recorder's cost. Returns for how long they were seen.
 */
static double add_requests(const struct replayable *run, guint number, guint point, GArray *all)
{
    double probed_ns = 0;
    table_foreach(slice, &run->graph->slices) {
        const double *cells = forecast_cells(run->forecast, slice - run->graph->slices.rows);
        const struct step *steps = slice->script.steps.rows;
        probed_ns += slice->probed * (double)slice->length_ns;
        table_foreach(request, &slice->script.requests) {
            double begin_ns = cells[steps[request->begin].cell];
            struct timed timed = {(double)slice->start_ns + begin_ns,
                                  fmax(cells[steps[request->end].cell] - begin_ns, 0), 1, number, 0};
            if (request->point == point)
                g_array_append_val(all, timed);
        }
    }
    return probed_ns;
}

/* One run's requests, into so many spans of the same length. Those without a request make no piece. */
static void cut_run(struct timed *requests, size_t count, guint spans, GArray *pieces)
{
    double from_ns = INFINITY, to_ns = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        from_ns = fmin(from_ns, requests[i].at_ns);
        to_ns = fmax(to_ns, requests[i].at_ns);
    }
    guint ends[PIECES] = {0}; /* of the pieces, just after a span's was added */
    for (struct timed *request = requests; request < requests + count; request++) {
        double part = (request->at_ns - from_ns) / (to_ns - from_ns + 1);
        guint *end = &ends[(guint)fmin(fmax(spans * part, 0), spans - 1)];
        *end = *end ?: g_array_set_size(pieces, pieces->len + 1)->len;
        request->piece = *end - 1;
        struct estimate_trial *piece = &g_array_index(pieces, struct estimate_trial, request->piece);
        piece->time += request->weight * request->took_ns;
        piece->count += request->weight;
    }
}

static GArray *cut(struct timed *requests, guint count)
{
    GArray *pieces = g_array_new(false, true, sizeof(struct estimate_trial));
    guint runs = 0;
    for (guint i = 0; i < count; i++)
        runs += i == 0 || requests[i].run != requests[i - 1].run;
    guint spans = runs >= ESTIMATE_MIN_TRIALS ? 1 : PIECES; /* runs differ by more than their pieces */
    for (guint first = 0, end = 1; end <= count; end++)
        if (end == count || requests[end].run != requests[first].run) {
            cut_run(requests + first, end - first, spans, pieces);
            first = end;
        }
    return pieces;
}

COMPARATOR(fastest_first, struct timed, ORDER(a.took_ns, b.took_ns));

/* The request that so many come before. */
static const struct timed *ranked(const GArray *sorted, double before)
{
    const struct timed *request = (const void *)sorted->data, *last = request + sorted->len - 1;
    while (request < last && (before -= request->weight) >= 0)
        request++;
    return request;
}

/* Woodruff's interval: that of the share of the requests beyond the percentile, read off their order. */
static struct percentile find_percentile(const GArray *sorted, const struct latencies *all, double part)
{
    if (!sorted->len)
        return (struct percentile){NAN, NAN, NAN};
    const struct timed *found = ranked(sorted, part * all->count);
    double n = all->pieces->len, squares = 0, beyond_all = 0;
    if (n < ESTIMATE_MIN_TRIALS || (1 - part) * all->count < 0.01 * TAIL_MIN_REQUESTS)
        return (struct percentile){found->took_ns, NAN, NAN};
    g_autofree double *beyond = g_new0(double, all->pieces->len);
    for (const struct timed *slow = found; slow < (const struct timed *)(void *)sorted->data + sorted->len;
         slow++) {
        beyond[slow->piece] += slow->weight;
        beyond_all += slow->weight;
    }
    for (guint i = 0; i < all->pieces->len; i++) {
        double share = g_array_index(all->pieces, struct estimate_trial, i).count / all->count;
        squares += pow((beyond[i] - share * beyond_all) / all->count, 2);
    }
    double reach = estimate_t95(n - 1) * sqrt(fmax(squares * n / (n - 1), part * (1 - part) / all->count));
    return (struct percentile){found->took_ns, ranked(sorted, (part - reach) * all->count)->took_ns,
                               ranked(sorted, (part + reach) * all->count)->took_ns};
}

static struct latencies summarise(GArray *all)
{
    struct latencies latencies = {.pieces = cut((struct timed *)(void *)all->data, all->len)};
    array_foreach(const struct timed, request, all)
        latencies.count += request->weight;
    g_array_sort(all, fastest_first);
    latencies.p50 = find_percentile(all, &latencies, 0.5);
    latencies.p99 = find_percentile(all, &latencies, 0.99);
    return latencies;
}

struct latencies latencies_find(const struct forecaster *forecaster, const struct profile_point *point)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct timed));
    double cpu_ns = 0, seen_ns = 0;
    for (guint i = 0, index; forecaster && point->latency && i < forecaster->runs->len; i++) {
        const struct replayable *run = forecaster_run(forecaster, i);
        if (!g_ptr_array_find(run->run->recording->points, point, &index))
            continue;
        double probed_ns = add_requests(run, i, index, all);
        cpu_ns += replayable_facts(run)->busy_cpus * probed_ns;
        seen_ns += probed_ns;
    }
    struct latencies latencies = summarise(all);
    latencies.per_second = all->len ? NS_PER_S * latencies.count / seen_ns : NAN;
    latencies.cpu_ns = all->len ? cpu_ns / latencies.count : NAN;
    if (all->len < TAIL_MIN_REQUESTS)
        latencies.p99.ns = NAN;
    return latencies;
}

struct latencies latencies_of_endpoint(const struct endpoint *endpoint)
{
    double count = 0, weight = 0;
    array_foreach(const struct served, served, endpoint->requests) {
        count += served->count;
        weight += served->weight;
    }
    g_autoptr(GArray) all = g_array_sized_new(false, false, sizeof(struct timed), endpoint->requests->len);
    array_foreach(const struct served, served, endpoint->requests)
        g_array_append_val(all, ((struct timed){served->at_ns, served->took_ns,
                                                served->weight * count / weight, served->run, 0}));
    struct latencies latencies = summarise(all);
    latencies.per_second = endpoint->per_second;
    latencies.cpu_ns = endpoint->cpu_ns;
    return latencies;
}

struct estimate latencies_mean_gain(const struct latencies *before, const struct latencies *after)
{
    struct estimate gain = estimate_gain_unpaired((void *)after->pieces->data, after->pieces->len,
                                                  (void *)before->pieces->data, before->pieces->len);
    double left = 100 - gain.gain, factor = exp((gain.gain - gain.low) / left);
    return (struct estimate){gain.gain, 100 - left * factor, 100 - left / factor, gain.trials};
}

/* The two errors are independent, and add in quadrature as factors. */
struct estimate latencies_gain(struct percentile before, struct percentile after)
{
    double ratio = after.ns / before.ns;
    double up = sqrt(pow(log(after.high_ns / after.ns), 2) + pow(log(before.ns / before.low_ns), 2));
    double down = sqrt(pow(log(after.ns / after.low_ns), 2) + pow(log(before.high_ns / before.ns), 2));
    return (struct estimate){100 * (1 - ratio), 100 * (1 - ratio * exp(up)), 100 * (1 - ratio / exp(down)),
                             0};
}
