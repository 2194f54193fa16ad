#include "analysis/outlays.h"

#include "analysis/demand.h"

#define LEAST_PART 0.01    /* of an endpoint's latency */
#define LEAST_SAMPLES 50   /* so many differ by a fifth between two profiles */
#define MOST_REQUESTS 2000 /* of one endpoint, whose waits are read */

double outlays_sum(const double *by_path, const struct subject *subject)
{
    double sum = 0;
    array_foreach(const uint32_t, path, subject->paths)
        sum += by_path[*path];
    return sum;
}

/* By path, for one request. `places` has each path's index, plus one. The last is the time that it ran. */
static double *time_spans(const struct forecaster *forecaster, const struct endpoint *endpoint,
                          GHashTable *places)
{
    guint ran = forecaster->paths->len;
    double *ns = g_new0(double, ran + 1), count = 0;
    for (guint i = 0; i < endpoint->requests->len; i += 1 + endpoint->requests->len / MOST_REQUESTS) {
        const struct served *request = &g_array_index(endpoint->requests, struct served, i);
        g_autoptr(GArray) spans = service_spans(forecaster, request);
        count += request->count;
        array_foreach(const struct service_span, span, spans) {
            gsize place = GPOINTER_TO_SIZE(g_hash_table_lookup(places, span->path));
            if (span->spending == SPENT_RUNNING)
                ns[ran] += span->end_ns - span->start_ns;
            else if (place && span->spending >= SPENT_LOCKED)
                ns[place - 1] += span->end_ns - span->start_ns;
        }
    }
    for (guint i = 0; count > 0 && i <= ran; i++)
        ns[i] /= count;
    return ns;
}

static void add_endpoint(GArray *outlays, const struct forecaster *forecaster,
                         const struct endpoint *endpoint, double per_second, GHashTable *places)
{
    g_autofree double *samples = service_samples(forecaster, endpoint, NULL);
    g_autofree double *times = time_spans(forecaster, endpoint, places);
    double all = 0;
    for (guint i = 0; i < forecaster->paths->len; i++)
        all += samples[i];
    array_foreach(struct outlay, outlay, outlays) {
        bool wait = subject_is_wait(outlay->subject);
        double own = outlays_sum(wait ? times : samples, outlay->subject);
        double ns = wait || own == 0 ? own : times[forecaster->paths->len] * own / all;
        outlay->ns += per_second * ns;
        outlay->measurable |= ns >= LEAST_PART * endpoint->mean_ns && (wait || own >= LEAST_SAMPLES);
    }
}

GArray *outlays_find(const struct forecaster *forecaster, const struct forecaster *before,
                     const struct forecaster *after)
{
    if (!before || !after || !before->service || !after->service)
        return NULL;
    GArray *outlays = g_array_new(false, false, sizeof(struct outlay));
    ptr_array_foreach(const struct subject, subject, forecaster->subjects)
        g_array_append_val(outlays, ((struct outlay){.subject = subject}));
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    for (gsize i = 0; i < forecaster->paths->len; i++)
        g_hash_table_insert(places, forecaster->paths->pdata[i], GSIZE_TO_POINTER(i + 1));
    array_foreach(const struct endpoint, old, before->service->endpoints)
        if (demand_endpoint(after, old->point->name))
            add_endpoint(outlays, forecaster, demand_endpoint(forecaster, old->point->name), old->per_second,
                         places);
    return outlays;
}

double *outlays_serving(const struct forecaster *forecaster, const struct subject *wait)
{
    double *sum = g_new0(double, forecaster->paths->len);
    array_foreach(const struct endpoint, endpoint, forecaster->service->endpoints)
        array_foreach(const uint32_t, path, wait->paths) {
            g_autofree double *samples =
                service_samples(forecaster, endpoint, forecaster->paths->pdata[*path]);
            for (guint i = 0; i < forecaster->paths->len; i++)
                sum[i] += samples[i];
        }
    return sum;
}
