/* What happened to single requests as they were recorded, across tiers. */
#include "analysis/served.h"

#include "base/json.h"

#include <math.h>

#define ROUNDING_NS 1000 /* a leg's times are floats */

struct teller {
    const struct forecaster *forecaster;
    const struct site *sites;
    GArray *spans;
};

static const struct profile_path *path_at(const struct replayable *run, uint32_t stack)
{
    return stack ? run->run->recording->paths->pdata[stack - 1] : NULL;
}

/* Boyer and Moore's vote, by function. */
static const struct profile_path *most_sampled(const struct replayable *run, const struct visit_leg *leg)
{
    const GArray *functions = run->graph->recording->stacks;
    uint32_t stack = 0, lead = 0;
    for (uint32_t i = leg->first_sample; i < leg->first_sample + leg->sample_count; i++) {
        uint32_t own = run->graph->samples.rows[run->graph->visits.samples.rows[i]].stack;
        stack = lead ? stack : own;
        lead += g_array_index(functions, uint32_t, own) == g_array_index(functions, uint32_t, stack) ? 1 : -1;
    }
    return path_at(run, stack);
}

/* Adds one from the end of the last up to a time, unless that has passed. */
static void reach(struct teller *teller, struct service_span *like, enum spending spending, double end_ns,
                  const struct profile_path *path)
{
    if (end_ns <= like->end_ns)
        return;
    like->start_ns = like->end_ns;
    like->end_ns = end_ns;
    like->spending = spending;
    like->path = path;
    g_array_append_val(teller->spans, *like);
}

/* A tier that idles while a call is under way waits for that, which has a span of its own. */
static double calls_end_ns(const struct visits *visits, const struct visit *visit, double before_ns)
{
    double end_ns = 0;
    for (uint32_t i = visit->first_call; i < visit->first_call + visit->call_count; i++) {
        double at_ns = (double)(visits->calls.rows[i].at_ns - visit->at_ns);
        end_ns = at_ns < before_ns ? fmax(end_ns, at_ns + visits->calls.rows[i].took_ns) : end_ns;
    }
    return fmin(end_ns, before_ns);
}

static void tell_leg(struct teller *teller, struct visit_at at, const struct visit_leg *leg,
                     struct service_span *like, double start_ns)
{
    const struct replayable *run = forecaster_run(teller->forecaster, at.site);
    const struct visit *visit = site_visit(teller->sites, at);
    const struct visit_leg *legs = run->graph->visits.legs.rows + visit->first_leg;
    double last_ns = start_ns + visit->took_ns, begin_ns = fmin(start_ns + leg->start_ns, last_ns);
    like->tier = resources_pool_name(teller->forecaster, at.site, leg->pool);
    const struct profile_path *timer =
        path_at(run, leg->timer_count ? run->graph->visits.timers.rows[leg->first_timer].stack : 0);
    like->holds = !leg->begins;
    if (leg->call != NONE) {
        const struct call *call = &run->graph->visits.calls.rows[leg->call];
        like->end_ns = fmax(like->end_ns, start_ns + (double)(call->at_ns - visit->at_ns) +
                                              (leg->end == REPLY_LAST ? call->took_ns : call->first_ns));
    } else if (leg->begins && leg->after == NONE) {
        reach(teller, like, timer ? SPENT_ASLEEP : SPENT_QUEUED, fmin(start_ns + leg->delay_ns, begin_ns),
              timer);
    } else if (leg->begins) {
        double ready_ns = legs[leg->after].end_ns + leg->delay_ns;
        like->end_ns = fmax(like->end_ns, start_ns + calls_end_ns(&run->graph->visits, visit, ready_ns));
        reach(teller, like, SPENT_ASLEEP, fmin(start_ns + ready_ns, begin_ns), timer);
    } else if (leg->after == NONE) {
        reach(teller, like, leg->locked_ns > 0 ? SPENT_LOCKED : SPENT_ASLEEP, begin_ns,
              path_at(run, leg->stack));
    }
    reach(teller, like, leg->begins && !leg->woken ? SPENT_QUEUED : SPENT_READY, begin_ns, NULL);
    like->holds = true;
    reach(teller, like, SPENT_READY, fmin(start_ns + leg->end_ns - leg->run_ns - leg->recorder_ns, last_ns),
          NULL);
    reach(teller, like, SPENT_RUNNING, fmin(start_ns + leg->end_ns, last_ns), most_sampled(run, leg));
}

COMPARATOR(by_start, struct visit_leg *, ORDER(a->start_ns, b->start_ns) ?: ORDER(a, b));

COMPARATOR(last_ending_first, struct service_span *, ORDER(b->end_ns, a->end_ns) ?: ORDER(a, b));

/* A stretch of a request's time. */
struct window {
    double start_ns, end_ns;
};

/* Goes back through the window, each time to the start of the span that had only just ended. Returns by span,
 * from `first` on, the part that it so held the request up for. Free it. */
static struct window *find_awaited(GArray *spans, guint first, struct window window)
{
    struct service_span *own = &g_array_index(spans, struct service_span, first);
    struct window *awaited = g_new0(struct window, spans->len - first + 1);
    g_autoptr(GPtrArray) order = g_ptr_array_new(), open = g_ptr_array_new();
    for (guint i = 0; i < spans->len - first; i++)
        g_ptr_array_add(order, &own[i]);
    g_ptr_array_sort(order, last_ending_first);
    for (guint next = 0; window.end_ns > window.start_ns && (next < order->len || open->len);) {
        while (next < order->len &&
               (!open->len ||
                ((struct service_span *)order->pdata[next])->end_ns + ROUNDING_NS >= window.end_ns))
            g_ptr_array_add(open, order->pdata[next++]);
        struct service_span *span = open->pdata[open->len - 1];
        struct window part = {fmax(span->start_ns, window.start_ns), fmin(span->end_ns, window.end_ns)};
        const struct service_span *earlier = next < order->len ? order->pdata[next] : NULL;
        /* A thread may lose its CPU to the tier that it calls, and could not have gone on before the reply.
         */
        if (span->spending == SPENT_READY && earlier && earlier->end_ns > part.start_ns &&
            earlier->end_ns < part.end_ns)
            part.start_ns = earlier->end_ns;
        else
            g_ptr_array_remove_index(open, open->len - 1);
        if (part.end_ns <= part.start_ns)
            continue;
        awaited[span - own] = part;
        span->awaited_ns += part.end_ns - part.start_ns;
        window.end_ns = part.start_ns;
    }
    return awaited;
}

static void tell_call(struct teller *teller, struct visit_at at, const struct call *call,
                      struct service_span like, double start_ns)
{
    const struct replayable *run = forecaster_run(teller->forecaster, at.site);
    const struct profile_recording *recording = run->run->recording;
    const struct visit *visit = site_visit(teller->sites, at);
    like.end_ns = start_ns + (double)(call->at_ns - visit->at_ns);
    like.tier = resources_pool_name(teller->forecaster, at.site,
                                    run->graph->visits.legs.rows[visit->first_leg + call->send_leg].pool);
    like.label =
        call->label ? ((const struct profile_label *)recording->labels->pdata[call->label - 1])->name : NULL;
    like.address = recording->addresses->pdata[site_address(&teller->sites[at.site], call->socket) - 1];
    reach(teller, &like, SPENT_CALLING, like.end_ns + fmax(call->took_ns, 1), path_at(run, call->stack));
}

/* `like` has the visit's place among the calls, and its start as its end. */
static void tell_visit(struct teller *teller, struct visit_at at, struct service_span like,
                       struct window window)
{
    const struct replayable *run = forecaster_run(teller->forecaster, at.site);
    const struct visits *visits = &run->graph->visits;
    const struct visit *visit = site_visit(teller->sites, at);
    const struct call *calls = visits->calls.rows + visit->first_call;
    double start_ns = like.end_ns;
    guint first = teller->spans->len;
    like.host = json_member_text(run->run->header, "host");
    like.in_target = visit->candidate;
    g_autoptr(GPtrArray) legs = g_ptr_array_new();
    g_autofree bool *blocks = g_new0(bool, visit->call_count + 1);
    for (uint32_t i = visit->first_leg; i < visit->first_leg + visit->leg_count; i++) {
        const struct visit_leg *leg = &visits->legs.rows[i];
        g_ptr_array_add(legs, (void *)leg);
        if (leg->call != NONE)
            blocks[leg->call - visit->first_call] = !leg->begins;
    }
    g_ptr_array_sort(legs, by_start);
    ptr_array_foreach(const struct visit_leg, leg, legs)
        tell_leg(teller, at, leg, &like, start_ns);
    guint first_call = teller->spans->len;
    for (uint32_t i = 0; i < visit->call_count; i++) {
        like.holds = blocks[i];
        tell_call(teller, at, &calls[i], like, start_ns);
    }
    g_autofree struct window *awaited = find_awaited(teller->spans, first, window);
    for (uint32_t i = 0; i < visit->call_count && like.depth + 1 < CALLS_MOST_DEEP; i++) {
        struct visit_at served = teller->sites[at.site].served[visit->first_call + i];
        if (served.visit == NONE || !site_visit(teller->sites, served)->whole)
            continue;
        double way_ns = fmax(calls[i].took_ns - site_visit(teller->sites, served)->took_ns, 0) / 2;
        struct service_span within = {
            .end_ns = g_array_index(teller->spans, struct service_span, first_call + i).start_ns + way_ns,
            .depth = like.depth + 1,
            .parent = (int)(first_call + i)};
        tell_visit(teller, served, within, awaited[first_call - first + i]);
    }
}

static struct visit_at like_of(const struct site *sites, const struct served *request)
{
    return (struct visit_at){request->site, sites[request->site].likes[request->visit]};
}

/* One that its slice cut short is told as the one that is like it, stretched to its own length. */
static void tell_request(struct teller *teller, const struct served *request)
{
    struct visit_at like = like_of(teller->sites, request);
    if (like.visit == NONE) {
        const json_t *header = forecaster_run(teller->forecaster, like.site)->run->header;
        struct service_span span = {
            .parent = -1, .awaited_ns = request->took_ns, .host = json_member_text(header, "host")};
        reach(teller, &span, SPENT_UNSEEN, request->took_ns, NULL);
        return;
    }
    double like_ns = site_visit(teller->sites, like)->took_ns,
           stretch = (request->took_ns + 1) / (like_ns + 1);
    tell_visit(teller, like, (struct service_span){.parent = -1}, (struct window){0, like_ns});
    array_foreach(struct service_span, span, teller->spans) {
        span->start_ns *= stretch;
        span->end_ns *= stretch;
        span->awaited_ns *= stretch;
    }
}

COMPARATOR(earliest_first, struct service_span *, ORDER(a->start_ns, b->start_ns) ?: ORDER(a, b));

GArray *service_spans(const struct forecaster *forecaster, const struct served *request)
{
    g_autoptr(GArray) told = g_array_new(false, false, sizeof(struct service_span));
    tell_request(&(struct teller){forecaster, service_parts(forecaster)->sites, told}, request);
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    array_foreach(struct service_span, span, told)
        g_ptr_array_add(order, span);
    g_ptr_array_sort(order, earliest_first);
    GArray *sorted = g_array_new(false, false, sizeof(struct service_span));
    g_autofree int *places = g_new(int, told->len + 1);
    ptr_array_foreach(struct service_span, span, order) {
        places[span - (struct service_span *)(void *)told->data] = (int)sorted->len;
        span->parent = span->parent < 0 ? -1 : places[span->parent];
        g_array_append_val(sorted, *span);
    }
    return sorted;
}

/* `caller` is NULL once the visit lies within its call. */
static void count_samples(const struct forecaster *forecaster, struct visit_at at,
                          const struct profile_path *caller, unsigned depth, double *samples, double *run_ns)
{
    const struct site *sites = service_parts(forecaster)->sites;
    const struct replayable *run = forecaster_run(forecaster, at.site);
    const struct visits *visits = &run->graph->visits;
    const struct visit *visit = site_visit(sites, at);
    for (uint32_t i = visit->first_leg; !caller && i < visit->first_leg + visit->leg_count; i++) {
        const struct visit_leg *leg = &visits->legs.rows[i];
        run_ns[at.site] += leg->run_ns;
        for (uint32_t j = leg->first_sample; j < leg->first_sample + leg->sample_count; j++)
            samples[run->first_path - 1 + run->graph->samples.rows[visits->samples.rows[j]].stack]++;
    }
    for (uint32_t i = visit->first_call; depth < CALLS_MOST_DEEP && i < visit->first_call + visit->call_count;
         i++)
        if (sites[at.site].served[i].visit != NONE)
            count_samples(forecaster, sites[at.site].served[i],
                          path_at(run, visits->calls.rows[i].stack) == caller ? NULL : caller, depth + 1,
                          samples, run_ns);
}

double *service_samples(const struct forecaster *forecaster, const struct endpoint *endpoint,
                        const struct profile_path *caller)
{
    double *samples = g_new0(double, forecaster->paths->len + 1);
    g_autofree double *run_ns = g_new0(double, forecaster->runs->len);
    array_foreach(const struct served, request, endpoint->requests)
        count_samples(forecaster, (struct visit_at){request->site, request->visit}, caller, 0, samples,
                      run_ns);
    g_autofree double *counts = g_new0(double, forecaster->runs->len);
    double all = 0, all_ns = 0;
    for (guint i = 0; i < forecaster->runs->len; i++) {
        const struct replayable *run = forecaster_run(forecaster, i);
        for (guint j = 0; j < run->run->recording->paths->len; j++)
            counts[i] += samples[run->first_path + j];
        all += counts[i];
        all_ns += counts[i] > 0 ? run_ns[i] : 0;
    }
    for (guint i = 0; all_ns > 0 && i < forecaster->runs->len; i++) {
        const struct replayable *run = forecaster_run(forecaster, i);
        for (guint j = 0; counts[i] > 0 && j < run->run->recording->paths->len; j++)
            samples[run->first_path + j] *= run_ns[i] / counts[i] * all / all_ns;
    }
    return samples;
}
