/* Tells a leader's own work from the flush that it made for its batch. Its own is as much as the followers do
 * on either side of their wait. */
#include "model/graph/serving.h"

/* The first and the last of a visit's legs that have some part in a batch, or NULL. */
struct ends {
    struct visit_leg *first, *last;
};

static struct ends ends_of(const struct visits *visits, const struct visit *visit, enum batching part)
{
    struct ends ends = {0};
    for (uint32_t i = visit->first_leg; i < visit->first_leg + visit->leg_count; i++)
        if (visits->legs.rows[i].batching == part)
            ends = (struct ends){ends.first ?: &visits->legs.rows[i], &visits->legs.rows[i]};
    return ends;
}

static bool leads(const struct visits *visits, const struct visit *visit)
{
    return visit->batch && visit->leader == visit - visits->visits.rows;
}

/* The leg that one comes after, or NULL. */
static struct visit_leg *before(const struct visits *visits, const struct visit *visit, struct visit_leg *leg)
{
    return !leg->begins         ? leg - 1
           : leg->after == NONE ? NULL
                                : &visits->legs.rows[visit->first_leg + leg->after];
}

/* The CPU times of the followers with one label. */
struct own_work {
    doubles before, after;
    float before_ns, after_ns; /* their medians */
};

/* All but `own_ns` at one end of the leg is the flush's, with the samples that fell in that time. */
static void share(const struct graph *graph, const struct visit *visit, struct visit_leg *leg, float own_ns,
                  bool at_start)
{
    leg->flush_ns = fmaxf(leg->run_ns - own_ns, 0);
    double own = (leg->end_ns - leg->start_ns) * (1 - leg->flush_ns / (leg->run_ns + 1));
    uint32_t *samples = graph->visits.samples.rows + leg->first_sample;
    for (uint32_t i = 0; i < leg->sample_count; i++) {
        uint32_t sample = samples[i];
        double at_ns = (double)(graph->samples.rows[sample].time_ns - visit->at_ns);
        if (own_ns > 0 && (at_start ? at_ns - leg->start_ns : leg->end_ns - at_ns) < own)
            continue;
        samples[i] = samples[leg->flush_samples];
        samples[leg->flush_samples++] = sample;
    }
}

static void split_leader(const struct graph *graph, struct visit *visit, const struct own_work *own)
{
    const struct visits *visits = &graph->visits;
    struct ends naps = ends_of(visits, visit, BATCH_LEADS);
    if (!naps.first)
        return;
    struct visit_leg *start = naps.first - 1;
    bool serves =
        start->pool == visits->batches.rows[visit->batch - 1].pool; /* unlike a thread that only flushes */
    share(graph, visit, start, serves && !start->batching ? own->before_ns : 0, true);
    visit->flush.run_ns = start->flush_ns;
    for (struct visit_leg *leg = naps.first; leg <= naps.last; leg++) {
        share(graph, visit, leg, serves && leg == naps.last ? own->after_ns : 0, false);
        visit->flush =
            (struct flush_times){visit->flush.run_ns + leg->flush_ns, visit->flush.nap_ns + leg->delay_ns};
    }
}

static void find_join(const struct visits *visits, struct visit *visit)
{
    struct visit_leg *legs = visits->legs.rows + visit->first_leg, *last = NULL, *first;
    for (struct visit_leg *leg = legs; leg < legs + visit->leg_count; leg++)
        last = leg->batching && (!last || leg->start_ns >= last->start_ns) ? leg : last;
    for (struct visit_leg *leg = first = last; leg && !leg->begins;)
        first = (--leg)->batching ? leg : first;
    struct visit_leg *joins = first ? before(visits, visit, first) : NULL;
    /* An event loop's flush may have gone to the first visit that it answered. */
    if (joins && joins->begins && joins->flush_ns > 0 && before(visits, visit, joins))
        joins = before(visits, visit, joins);
    visit->batch = joins ? visit->batch : 0;
    visit->join_leg = joins ? joins - legs : NONE;
    visit->served_leg = joins ? last - legs : NONE;
}

static void name_leaders(const struct served_slice *served, struct visits *visits)
{
    table_foreach(exchange, &served->exchanges) {
        const struct exchange *leader = exchange->batch ? &served->exchanges.rows[exchange->leader] : NULL;
        if (!leader || leader->batch != exchange->batch || leader->leader != exchange->leader)
            continue;
        visits->visits.rows[exchange->number].batch = exchange->batch;
        visits->visits.rows[exchange->number].leader = leader->number;
    }
}

static void find_stalls(struct visits *visits)
{
    auto_free doubles *times_ns = zeroed(doubles, 2 * (size_t)visits->batches.count);
    table_foreach(visit, &visits->visits) {
        if (!leads(visits, visit))
            continue;
        table_add(&times_ns[2 * visit->batch - 2], visit->flush.run_ns);
        table_add(&times_ns[2 * visit->batch - 1], visit->flush.nap_ns);
    }
    for (size_t i = 0; i < visits->batches.count; i++) {
        visits->batches.rows[i].most =
            (struct flush_times){stall_limit(&times_ns[2 * i]), stall_limit(&times_ns[2 * i + 1])};
        free(times_ns[2 * i].rows);
        free(times_ns[2 * i + 1].rows);
    }
}

void flushes_split(struct serving *serving)
{
    struct visits *visits = &serving->graph->visits;
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    auto_free TABLE(struct own_work) all = {0};
    table_foreach(served, &serving->slices)
        name_leaders(served, visits);
    table_foreach(visit, &visits->visits) {
        if (!visit->batch || leads(visits, visit))
            continue;
        struct ends waits = ends_of(visits, visit, BATCH_FOLLOWS);
        if (!waits.first)
            continue;
        struct own_work *own =
            pair_row(&all, numbers, visit->batch, visits->asks.rows[visit->first_ask].label);
        const struct visit_leg *joins = before(visits, visit, waits.first);
        table_add(&own->before, joins ? joins->run_ns : 0);
        table_add(&own->after, waits.last->run_ns);
        visits->batches.rows[visit->batch - 1].in_loop += waits.last->begins ? 1 : -1;
    }
    table_foreach(own, &all) {
        own->before_ns = (float)median_of(&own->before);
        own->after_ns = (float)median_of(&own->after);
        free(own->before.rows);
        free(own->after.rows);
    }
    table_foreach(visit, &visits->visits) {
        if (leads(visits, visit))
            split_leader(serving->graph, visit,
                         pair_row(&all, numbers, visit->batch, visits->asks.rows[visit->first_ask].label));
        if (visit->batch)
            find_join(visits, visit);
    }
    find_stalls(visits);
}
