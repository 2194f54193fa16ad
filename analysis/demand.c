#include "analysis/demand.h"

#include <math.h>

#define LEAST_CHANGE 2.0 /* percent; two runs of a load generator differ by this much */

/* Nothing tells how much one endpoint's request weighs on what another queues for, so each way is tried. */
enum weighing {
    BY_COUNT,
    BY_CPU,
    BY_LATENCY,
    WEIGHINGS
};

/* For each second, and how many equal requests would make it as sure. */
struct amount {
    double sum, seen;
};

struct rates rates_compare(double before, double seen_before, double after, double seen_after)
{
    double ratio = after / before, reach = exp(1.96 * sqrt(1 / seen_before + 1 / seen_after));
    struct rates rates = {
        before, after, 100 * (ratio - 1), 100 * (ratio / reach - 1), 100 * (ratio * reach - 1), false};
    rates.differs = fabs(rates.change) > LEAST_CHANGE && (rates.low > 0 || rates.high < 0);
    return rates;
}

const struct endpoint *demand_endpoint(const struct forecaster *forecaster, const char *name)
{
    if (forecaster && forecaster->service)
        array_foreach(const struct endpoint, endpoint, forecaster->service->endpoints)
            if (g_str_equal(endpoint->point->name, name))
                return endpoint;
    return NULL;
}

/* By Kish's rule. */
double demand_seen(const struct endpoint *endpoint)
{
    double sum = 0, squares = 0;
    array_foreach(const struct served, request, endpoint->requests) {
        sum += request->weight;
        squares += request->weight * request->weight;
    }
    return squares > 0 ? sum * sum / squares : 1;
}

/* A request weighs what it did in `scale`, so that slower code does not count as more load. */
static struct amount weigh(const struct service *service, const struct forecaster *scale,
                           enum weighing weighing)
{
    double sum = 0, variance = 0;
    array_foreach(const struct endpoint, endpoint, service->endpoints) {
        const struct endpoint *like = demand_endpoint(scale, endpoint->point->name) ?: endpoint;
        double part = endpoint->per_second * (double[WEIGHINGS]){1, like->cpu_ns, like->mean_ns}[weighing];
        sum += part;
        variance += part * part / demand_seen(endpoint);
    }
    return (struct amount){sum, sum * sum / variance};
}

static struct rates compare_amounts(struct amount before, struct amount after)
{
    return rates_compare(before.sum, before.seen, after.sum, after.seen);
}

static struct answer *ask(const struct forecaster *before, const struct forecaster *after, double factor)
{
    struct inquiry inquiry = {.load = fmin(factor, 1 / factor)};
    forecaster_ask(factor < 1 ? before : after, &inquiry, 1);
    return inquiry.answers;
}

struct demand demand_compare(const struct forecaster *before, const struct forecaster *after)
{
    if (!before || !after || !before->service || !after->service)
        return (struct demand){0};
    const struct service *old = before->service, *new = after->service;
    struct demand demand = {.requests =
                                compare_amounts(weigh(old, before, BY_COUNT), weigh(new, before, BY_COUNT)),
                            .closed = old->saturated && new->saturated,
                            .mix = {1, 1}};
    double count = demand.requests.after / demand.requests.before;
    for (enum weighing weighing = 0; weighing < WEIGHINGS; weighing++) {
        struct amount from = weigh(old, before, weighing), to = weigh(new, before, weighing);
        demand.mix[0] = fmin(demand.mix[0], to.sum / from.sum / count);
        demand.mix[1] = fmax(demand.mix[1], to.sum / from.sum / count);
        to.sum /= demand.closed ? count : 1; /* that rate is the service's doing */
        demand.differs |= compare_amounts(from, to).differs;
    }
    if (demand.closed) { /* by Little's law. Clients that turn round slowly make it seem more than it is. */
        struct rates waiting = compare_amounts(weigh(old, NULL, BY_LATENCY), weigh(new, NULL, BY_LATENCY));
        demand.differs |= waiting.differs;
        demand.least = fmin(1, waiting.after / waiting.before) * demand.mix[0];
        demand.most = fmax(1, waiting.after / waiting.before) * demand.mix[1];
    } else if (demand.differs) {
        demand.answers[0] = ask(before, after, demand.least = count * demand.mix[0]);
        demand.answers[1] = ask(before, after, demand.most = count * demand.mix[1]);
    }
    return demand;
}

void demand_free_answers(struct demand *demand)
{
    g_free(demand->answers[0]);
    g_free(demand->answers[1]);
}

static struct percentile as_factor(struct estimate gain)
{
    return (struct percentile){1 - gain.gain / 100, fmax(1 - gain.high / 100, 0), 1 - gain.low / 100};
}

/* How many times as long the later load alone would make it take, by the least or the most of it. */
static struct percentile slowing(const struct demand *demand, const struct profile_point *before,
                                 const struct profile_point *after, enum figure figure, int end)
{
    double factor = !before->latency ? demand->mix[end] : end ? demand->most : demand->least;
    if (!before->latency || demand->closed)
        return (struct percentile){factor, factor, factor};
    const struct answer *answer = &demand->answers[end][(factor < 1 ? before : after)->index];
    struct percentile lighter =
        as_factor((struct estimate[FIGURES]){answer->gain, answer->p50, answer->p99}[figure]);
    return factor < 1 ? lighter
                      : (struct percentile){1 / lighter.ns, 1 / lighter.high_ns, 1 / lighter.low_ns};
}

struct estimate demand_discount(const struct demand *demand, const struct profile_point *before,
                                const struct profile_point *after, enum figure figure,
                                struct estimate measured)
{
    struct estimate one = latencies_gain(slowing(demand, before, after, figure, 0), as_factor(measured)),
                    other = latencies_gain(slowing(demand, before, after, figure, 1), as_factor(measured));
    bool known = !isnan(one.low + other.low);
    return (struct estimate){(one.gain + other.gain) / 2, known ? fmin(one.low, other.low) : NAN,
                             known ? fmax(one.high, other.high) : NAN, measured.trials};
}
