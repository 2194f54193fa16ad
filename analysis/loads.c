#include "analysis/loads.h"

#include <math.h>

#define CURVE_STEPS 12 /* at most, and at least half as many */

static double after(double ns, struct estimate gain, struct estimate otherwise)
{
    return ns * (1 - (isfinite(gain.gain) ? gain : otherwise).gain / 100);
}

struct latency loads_latency(const struct endpoint *endpoint, const struct inquiry *inquiry)
{
    const struct answer *answer = &inquiry->answers[endpoint->point->index];
    return (struct latency){after(endpoint->mean_ns, answer->gain, answer->gain),
                            after(endpoint->p50_ns, answer->p50, answer->gain),
                            after(endpoint->p99_ns, answer->p99, answer->gain)};
}

static void inquiry_clear(void *inquiry)
{
    g_free(((struct inquiry *)inquiry)->answers);
}

static double round_step(double least)
{
    double power = pow(10, floor(log10(least))), steps[] = {1, 2, 2.5, 5};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        if (steps[i] * power >= least)
            return steps[i] * power;
    return 10 * power;
}

static void add_load(GArray *curve, struct inquiry inquiry, double load)
{
    inquiry.load = load;
    g_array_append_val(curve, inquiry);
}

static GArray *curve_up_to(const struct forecaster *forecaster, const struct inquiry *changes,
                           double per_second)
{
    GArray *curve = g_array_new(false, false, sizeof(struct inquiry));
    double most = per_second / forecaster->service->per_second;
    double step = isfinite(most) && most > 0 ? round_step(most / CURVE_STEPS) : 0;
    for (int i = 1; step > 0 && i * step < most; i++) {
        double load = round(i * step * 1e6) / 1e6;
        if (load > 1 && round((load - step) * 1e6) < 1e6)
            add_load(curve, *changes, 1);
        add_load(curve, *changes, load);
    }
    forecaster_ask(forecaster, (void *)curve->data, curve->len);
    g_array_set_clear_func(curve, inquiry_clear);
    return curve;
}

bool loads_changes_service(const struct inquiry *inquiry)
{
    return inquiry->count || inquiry->cpus || inquiry->pool_count;
}

struct load_curves loads_curves(const struct forecaster *forecaster, const struct inquiry *changes)
{
    if (!forecaster->service)
        return (struct load_curves){0};
    bool changed = changes && loads_changes_service(changes);
    double most = fmax(forecaster->service->headroom.per_second, changed ? changes->headroom.per_second : 0);
    return (struct load_curves){curve_up_to(forecaster, &(struct inquiry){0}, most),
                                changed ? curve_up_to(forecaster, changes, most) : NULL};
}

void load_curves_clear(struct load_curves *curves)
{
    g_clear_pointer(&curves->before, g_array_unref);
    g_clear_pointer(&curves->after, g_array_unref);
}
