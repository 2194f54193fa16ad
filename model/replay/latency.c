#include "model/replay/latency.h"

#include <math.h>

/* Puts the value of that rank in its place, with none larger before it and none smaller after. */
static double select_rank(double *values, long first, long end, long rank)
{
    for (long last = end - 1; first < last;) {
        double pivot = values[rank];
        long low = first, high = last;
        while (low <= high) {
            while (values[low] < pivot)
                low++;
            while (values[high] > pivot)
                high--;
            if (low > high)
                break;
            double swapped = values[low];
            values[low++] = values[high];
            values[high--] = swapped;
        }
        first = high < rank ? low : first;
        last = low > rank ? high : last;
    }
    return values[rank];
}

/* A percentile of few requests jumps from one to the next, so the 99th is the mean of those around it. */
static void read_off(doubles *took_ns, double *figures)
{
    long count = took_ns->count, middle = count / 2;
    double rank = 0.99 * (double)count, reach = sqrt(0.99 * 0.01 * (double)count), sum_ns = 0;
    long low = (long)fmax(rank - 2 * reach, (double)middle),
         high = (long)fmin(rank + 2 * reach, (double)count - 1);
    for (unsigned i = LATENCY_PIECES; i < LATENCY_FIGURES; i++)
        figures[LATENCY_MEAN] += figures[i] /= (double)count;
    figures[LATENCY_P50] = select_rank(took_ns->rows, 0, count, middle);
    figures[LATENCY_P99_LOW] = select_rank(took_ns->rows, middle, count, low);
    qsort(took_ns->rows + low, count - low, sizeof(double), doubles_ascending);
    figures[LATENCY_P99_HIGH] = took_ns->rows[high];
    long first = (long)fmax(rank - reach, (double)low), last = (long)fmin(rank + reach, (double)high);
    for (long i = first; i <= last; i++)
        sum_ns += took_ns->rows[i];
    figures[LATENCY_P99] = sum_ns / (double)(last - first + 1);
}

void latency_find(const struct traffic *traffic, const struct traffic_change *change, double load,
                  double most, double *figures)
{
    auto_setup setup = headroom_setup(traffic, change, OUTLOOK_LIKELY, load ?: 1);
    setup.clients = load ? 0 : traffic->clients;
    setup.pauses = true;
    /* Threads are misplaced only while a CPU is idle, and at the capacity none is. */
    setup.unevenness *= load > 1 ? (most - load) / (most - 1) : 1;
    auto_free double *took_ns = queueing_play(traffic, &setup).took_ns;
    auto_free doubles *all = zeroed(doubles, traffic->endpoints.count);
    for (uint32_t i = 0; i < traffic->arrivals.count; i++) {
        const struct arrival *arrival = &traffic->arrivals.rows[i];
        size_t piece = (size_t)i * TRAFFIC_PIECES / traffic->arrivals.count;
        /* Those of one batch count once, since they take the same time. */
        for (uint32_t j = 0; j < arrival->order_count; j++) {
            size_t endpoint = traffic->orders.rows[arrival->first_order + j].endpoint;
            figures[endpoint * LATENCY_FIGURES + LATENCY_PIECES + piece] += took_ns[i];
            table_add(&all[endpoint], took_ns[i]);
        }
    }
    for (size_t i = 0; i < traffic->endpoints.count; i++) {
        if (all[i].count)
            read_off(&all[i], figures + i * LATENCY_FIGURES);
        free(all[i].rows);
    }
}
