#include "analysis/limits.h"

#include "analysis/loops.h"
#include "analysis/tasks.h"

#include <math.h>

#define THROTTLED_PERCENT 5 /* below it, the quota is a row of the ranking and no more */

static void find_quota(struct limits *limits, const struct forecaster *forecaster)
{
    const struct profile_recording *named = NULL;
    for (guint i = 0; i < forecaster->runs->len; i++) {
        const struct script_facts *facts = replayable_facts(forecaster_run(forecaster, i));
        limits->throttled += 100 * facts->throttled * facts->replayed_ns / forecaster->replayed_ns;
        named = facts->throttled > 0 ? forecaster_run(forecaster, i)->run->recording : named;
    }
    if (limits->throttled < THROTTLED_PERCENT)
        return;
    struct inquiry inquiry = {.unthrottled = true};
    forecaster_ask(forecaster, &inquiry, 1);
    limits->quota = named;
    limits->unthrottled = inquiry.answers;
}

struct limits limits_find(const struct forecaster *forecaster)
{
    struct limits limits = {.cpus = forecaster_run(forecaster, 0)->run->recording->model->cpus};
    for (guint i = 0; i < forecaster->runs->len; i++)
        if (forecaster_run(forecaster, i)->run->recording->model->cpus != limits.cpus)
            limits.cpus = 0;
    struct inquiry inquiry = {.cpus = 2 * limits.cpus};
    forecaster_ask(forecaster, &inquiry, limits.cpus > 0);
    limits.doubled = inquiry.answers;
    find_quota(&limits, forecaster);
    return limits;
}

void limits_clear(struct limits *limits)
{
    g_clear_pointer(&limits->doubled, g_free);
    g_clear_pointer(&limits->unthrottled, g_free);
}

/* The mean of a fact over the runs that have it, each weighted by its length. */
static double mean_of(const struct forecaster *forecaster, const struct profile_point *point,
                      double (*fact)(const struct forecast_facts *facts, guint point))
{
    double sum = 0, weight = 0;
    for (guint i = 0, index; forecaster && i < forecaster->runs->len; i++) {
        const struct forecast_facts *facts = forecast_facts(forecaster_run(forecaster, i)->forecast);
        if (!g_ptr_array_find(forecaster_run(forecaster, i)->run->recording->points, point, &index) ||
            !isfinite(fact(facts, index)))
            continue;
        double replayed_ns = replayable_facts(forecaster_run(forecaster, i))->replayed_ns;
        sum += fact(facts, index) * replayed_ns;
        weight += replayed_ns;
    }
    return weight > 0 ? sum / weight : NAN;
}

static double is_open(const struct forecast_facts *facts, guint point)
{
    return facts->open[point];
}

static double p99_ns(const struct forecast_facts *facts, guint point)
{
    return facts->p99_ns[point];
}

bool limits_load_is_open(const struct forecaster *forecaster, const struct profile_point *point)
{
    return !point->capacity && mean_of(forecaster, point, is_open) > 0.5 && !loops_set_pace(forecaster) &&
           !(forecaster->tasks && forecaster->tasks->limiting);
}

double limits_p99_ns(const struct forecaster *forecaster, const struct profile_point *point)
{
    if (point->endpoint)
        return service_endpoint(forecaster, point)->p99_ns;
    return point->latency ? mean_of(forecaster, point, p99_ns) : NAN;
}
