#include "daemon/worker/progress/rates.h"

#include "model/estimate.h"

#include <math.h>

void rate_add(struct rate *rate, struct rate_window window)
{
    double w = rate->dear ? window.cpu_ns : window.length_ns;
    if (w <= 0)
        return;
    double cost_ns = rate->dear ? window.cost_ns : 0, least_ns = ESTIMATE_COST_DOUBT * cost_ns;
    double own_ns = fmax(w - cost_ns, least_ns), r = window.passes / own_ns;
    rate->windows++;
    rate->w += w;
    rate->wr += w * r;
    rate->ww += w * w;
    rate->wwr += w * w * r;
    rate->wwrr += w * w * r * r;
    rate->w_doubt += w * r * least_ns / (own_ns + least_ns);
    rate->wr_swamped += own_ns > least_ns ? 0 : w * r;
}

struct rate_estimate rate_estimate(const struct rate *rate, double busy_cpus)
{
    if (rate->wr <= 0)
        return (struct rate_estimate){0, 0, INFINITY};
    double mean = rate->wr / rate->w, per_s = 1e9 * (rate->dear ? busy_cpus : 1);
    double squares = fmax(rate->wwrr - 2 * mean * rate->wwr + mean * mean * rate->ww, 0);
    double chance = rate->windows < 2 ? INFINITY
                                      : estimate_t95(rate->windows - 1) *
                                            sqrt(squares * rate->windows / (rate->windows - 1)) / rate->w;
    /* An error in the cost is the same in each window, and a part d of it too much leaves 1 - d of the rate.
     */
    double doubt = rate->w_doubt / rate->wr;
    double high = 2 * rate->wr_swamped > rate->wr || doubt >= 0.5
                      ? INFINITY
                      : mean + hypot(chance, mean * doubt / (1 - 2 * doubt));
    return (struct rate_estimate){per_s * mean, per_s * fmax(mean - hypot(chance, mean * doubt), 0),
                                  per_s * high};
}
