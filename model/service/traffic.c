#include "model/service/writer.h"

/* A ranking takes hundreds of replays. Beyond so many legs, they play only the first part of each piece of
 * the time. All requests still count for the shares. */
#define MOST_LEGS 120000
/* Beyond these, calls keep their recorded lengths. Only visits that were borrowed in a circle come to so
 * many. */
#define REQUEST_MOST_LEGS 100000
#define ALL_MOST_LEGS 10000000

/* A request, on the time line of all. */
struct entry {
    double at_ns;
    struct visit_at visit;
    double weight; /* for each second; 0 where a site's requests are repeated */
};

typedef TABLE(struct entry) entries;

/* How a visit comes to be part of a request. */
struct context {
    uint32_t endpoint, first_leg;
    double weight;
    unsigned depth;
    uint32_t within, after;
    float delay_ns;
};

static void count_leg(struct traffic_writer *writer, uint32_t site, const struct visit *visit,
                      const struct visit_leg *own, const struct leg *leg, double weight)
{
    struct written_traffic *written = writer->written;
    struct site_state *state = &writer->states[site];
    written->cpu_ns.rows[writer->sorts.rows[leg->bin].endpoint] += weight * own->run_ns;
    *(visit->candidate ? &state->target_cpus : &state->peer_cpus) += weight * own->run_ns / 1e9;
    written->held.rows[leg->pool] +=
        weight * (own->end_ns - (own->begins ? own->start_ns : own[-1].end_ns)) / 1e9;
    bins_count(writer, site, leg->bin, weight * leg->run_ns, own->first_sample + own->flush_samples,
               own->sample_count - own->flush_samples);
}

static void count_wait(struct traffic_writer *writer, uint32_t wait, double took_ns, double weight)
{
    writer->written->waited.rows[wait].count += weight;
    writer->written->waited.rows[wait].ns += weight * took_ns;
}

/* Returns the wait that stands for all of a leg's timers. */
static uint32_t add_timers(struct traffic_writer *writer, uint32_t site, const struct visit_leg *own,
                           struct context context)
{
    struct written_traffic *written = writer->written;
    uint32_t last = context.within;
    for (uint32_t i = own->first_timer; i < own->first_timer + own->timer_count; i++) {
        const struct timer_share *timer = &writer->sites[site].graph->visits.timers.rows[i];
        uint32_t before = last;
        last = pair_number(writer->wait_numbers, before, ~(i * writer->count + site)) + 1;
        if (last == written->traffic.waits.count) {
            table_add(&written->traffic.waits, context.within,
                      writer->sites[site].first_path + timer->stack - 1, before, timer->share);
            table_grow(&written->waited);
        }
        double times = timer->share * fmax(own->timed_ns / (timer->length_ns + 1), 1);
        count_wait(writer, last, own->delay_ns * timer->share / times, context.weight * times);
    }
    return last;
}

static void add_leg(struct traffic_writer *writer, struct visit_at at, uint32_t index, struct context context)
{
    struct traffic *traffic = &writer->written->traffic;
    const struct site_state *state = &writer->states[at.site];
    const struct visit *visit = site_visit(writer->sites, at);
    const struct visit_leg *own = &writer->sites[at.site].graph->visits.legs.rows[visit->first_leg + index];
    bool naps = own->after == NONE && own->delay_ns > 0, first = own->begins && own->after == NONE;
    /* Those that follow wait for the same disk. */
    uint32_t stack = own->batching && visit->batch
                         ? writer->sites[at.site].graph->visits.batches.rows[visit->batch - 1].stack
                         : own->stack;
    struct leg leg = {.run_ns = own->run_ns - own->flush_ns,
                      .cold_ns = own->cold_ns,
                      .ready_ns = fmaxf(own->end_ns - own->start_ns - own->run_ns - own->recorder_ns, 0),
                      .delay_ns = own->delay_ns + (first ? context.delay_ns : 0),
                      .after = first                ? context.after
                               : own->after == NONE ? NO_LEG
                                                    : traffic->legs.count - index + own->after,
                      .bin = bins_sort_leg(writer, at.site, visit, own, context.endpoint),
                      .run_within = context.within,
                      .delay_within = wait_within(writer, context.within, at.site, naps ? stack : 0),
                      .seat = own->seat,
                      .pool = state->first_pool + own->pool,
                      .lock = own->lock == NONE ? NO_LOCK : state->first_lock + own->lock,
                      .begins = own->begins,
                      .ends = index + 1 == visit->leg_count || own[1].begins,
                      .streak = own->streak,
                      .flags = own->takes * LEG_TAKES + own->gives * LEG_GIVES};
    if (context.weight > 0)
        count_leg(writer, at.site, visit, own, &leg, context.weight);
    const struct visit_leg *legs = own - index;
    if (visit->candidate && own->pool != legs->pool && legs[visit->reply_legs[REPLY_LAST]].pool == legs->pool)
        writer->written->awaiting += context.weight * (own->begins ? 0 : own->delay_ns) / 1e9;
    if (own->timer_count)
        leg.delay_within = add_timers(writer, at.site, own, context);
    /* A peer's are like those of a tier that is not recorded. */
    if (visit->candidate && own->begins && own->call == NONE) {
        writer->hidden_ns += own->delay_ns - own->timed_ns;
        writer->written->awaiting += context.weight * own->timed_ns / 1e9;
    }
    if (naps && stack)
        count_wait(writer, leg.delay_within, own->delay_ns, context.weight);
    if (own->locked_ns > 0 && own->lock != NONE)
        count_wait(writer, traffic->resources.rows[leg.lock].within, own->locked_ns, context.weight);
    uint32_t added = table_grow(&traffic->legs);
    traffic->legs.rows[added] = leg;
}

/* What a leg waits for, at each end of a call's reply. */
struct reply {
    uint32_t legs[REPLY_ENDS];
    float delays_ns[REPLY_ENDS];
    uint32_t within;
};

static uint32_t add_visit(struct traffic_writer *writer, struct visit_at at, struct context context);

/* What a call took beyond its visit is the way there and back. */
static struct reply add_call(struct traffic_writer *writer, uint32_t site, uint32_t index,
                             struct context context)
{
    const struct call *call = &writer->sites[site].graph->visits.calls.rows[index];
    struct visit_at served = writer->sites[site].served[index];
    context.depth++;
    context.within = wait_within(writer, context.within, site, call->stack);
    if (call->stack)
        count_wait(writer, context.within, call->took_ns, context.weight);
    const struct visit *visit = served.visit == NONE ? NULL : site_visit(writer->sites, served);
    if (!visit || !visit->whole || writer->sites[served.site].group != writer->group ||
        context.depth >= CALLS_MOST_DEEP ||
        writer->written->traffic.legs.count - context.first_leg >= REQUEST_MOST_LEGS ||
        writer->written->traffic.legs.count >= ALL_MOST_LEGS)
        return (struct reply){
            {context.after, context.after}, {call->first_ns, call->took_ns}, context.within};
    context.delay_ns = fmaxf(call->took_ns - visit->took_ns, 0) / 2;
    uint32_t first = add_visit(writer, served, context);
    return (struct reply){{first + visit->reply_legs[REPLY_FIRST], first + visit->reply_legs[REPLY_LAST]},
                          {context.delay_ns, context.delay_ns},
                          context.within};
}

/* Returns its first leg. */
static uint32_t add_visit(struct traffic_writer *writer, struct visit_at at, struct context context)
{
    struct traffic *traffic = &writer->written->traffic;
    const struct visits *visits = &writer->sites[at.site].graph->visits;
    const struct visit *visit = site_visit(writer->sites, at);
    uint32_t first = traffic->legs.count;
    for (uint32_t i = 0; i < visit->leg_count; i++)
        add_leg(writer, at, i, context);
    if (visit->batch)
        batches_add(writer, at, first, context.endpoint, context.weight);
    auto_free struct reply *replies = visit->call_count ? zeroed(struct reply, visit->call_count) : NULL;
    for (uint32_t i = 0; i < visit->call_count; i++) {
        context.after = first + visits->calls.rows[visit->first_call + i].send_leg;
        replies[i] = add_call(writer, at.site, visit->first_call + i, context);
    }
    for (uint32_t i = 0; replies && i < visit->leg_count; i++) {
        const struct visit_leg *own = &visits->legs.rows[visit->first_leg + i];
        struct leg *leg = &traffic->legs.rows[first + i];
        if (own->call == NONE)
            continue;
        const struct reply *reply = &replies[own->call - visit->first_call];
        leg->after = reply->legs[own->end];
        leg->delay_ns = reply->delays_ns[own->end];
        leg->delay_within = reply->within;
        struct visit_at served = writer->sites[at.site].served[own->call];
        if (visit->candidate && own->begins &&
            (served.visit == NONE || !site_visit(writer->sites, served)->candidate))
            writer->written->awaiting += context.weight * visits->calls.rows[own->call].took_ns / 1e9;
    }
    return first;
}

COMPARATOR(earliest_first, struct entry, ORDER(a.at_ns, b.at_ns) ?: ORDER(a.visit.site, b.visit.site) ?: ORDER(a.visit.visit, b.visit.visit));

/* The time in which those of a site's requests that are replayed come at the rate of all of them, or 0. */
static double span_of(const struct site *site)
{
    double all = 0, whole = 0;
    for (uint32_t i = 0; i < site->graph->visits.visits.count; i++) {
        all += site->enters[i];
        whole += site->enters[i] && site->likes[i] != NONE;
    }
    return whole ? site->graph->script.facts.replayed_ns * whole / all : 0;
}

/* A site that was heard for less time than another has its requests repeated. */
static entries list_entries(struct traffic_writer *writer)
{
    struct traffic *traffic = &writer->written->traffic;
    entries all = {0};
    group_foreach(i, writer) traffic->span_ns = fmax(traffic->span_ns, span_of(&writer->sites[i]));
    group_foreach(i, writer)
    {
        const struct graph *graph = writer->sites[i].graph;
        double span_ns = span_of(&writer->sites[i]);
        for (uint32_t round = 0;
             span_ns > 0 && round * span_ns < traffic->span_ns && (!round || all.count < MOST_LEGS);
             round++) {
            for (uint32_t j = 0; j < graph->visits.visits.count; j++) {
                const struct visit *visit = &graph->visits.visits.rows[j];
                double at_ns = span_ns * (round + visit->heard_ns / (graph->script.facts.replayed_ns + 1));
                if (writer->sites[i].enters[j] && writer->sites[i].likes[j] != NONE &&
                    at_ns <= traffic->span_ns)
                    table_add(&all, at_ns, {i, j}, round ? 0 : 1e9 / span_ns);
            }
        }
    }
    table_sort(&all, earliest_first);
    return all;
}

static void add_request(struct traffic_writer *writer, const struct entry *entry, const uint32_t *endpoints)
{
    struct written_traffic *written = writer->written;
    struct traffic *traffic = &written->traffic;
    const struct visit *visit = site_visit(writer->sites, entry->visit);
    struct context context = {.endpoint = endpoints[visit->first_ask],
                              .first_leg = traffic->legs.count,
                              .weight = entry->weight,
                              .after = NO_LEG};
    writer->hidden_ns = 0;
    struct visit_at like_at = {entry->visit.site, writer->sites[entry->visit.site].likes[entry->visit.visit]};
    const struct visit *like = site_visit(writer->sites, like_at);
    uint32_t reply = add_visit(writer, like_at, context) + like->reply_legs[REPLY_LAST];
    float pause_ns = isnan(visit->pause_ns) ? 0 : visit->pause_ns;
    table_add(&traffic->arrivals, entry->at_ns, pause_ns, context.first_leg,
              traffic->legs.count - context.first_leg, reply, traffic->orders.count, visit->ask_count);
    for (uint32_t i = visit->first_ask; i < visit->first_ask + visit->ask_count; i++)
        table_add(&traffic->orders, endpoints[i], like->took_ns, fminf(writer->hidden_ns, like->took_ns));
    written->per_second += entry->weight;
    written->in_flight += entry->weight * visit->took_ns / 1e9;
    written->pausing += entry->weight * pause_ns / 1e9;
}

/* Requests that are not replayed may each hold a thread, in any pool that has room for them all. */
static void weigh_unseen(struct traffic_writer *writer, uint32_t *const *endpoints)
{
    struct traffic *traffic = &writer->written->traffic;
    auto_free struct sum *all = zeroed(struct sum, 2 * (size_t)traffic->endpoints.count);
    double in_flight = 0;
    group_foreach(i, writer)
    {
        const struct site *site = &writer->sites[i];
        for (uint32_t j = 0; j < site->graph->visits.visits.count; j++) {
            const struct visit *visit = &site->graph->visits.visits.rows[j];
            if (!site->enters[j] || isnan(visit->took_ns))
                continue;
            struct sum *sum = &all[2 * endpoints[i][visit->first_ask] + (site->likes[j] == NONE)];
            *sum = (struct sum){sum->total + visit->took_ns, sum->count + 1};
            in_flight += site->likes[j] == NONE ? visit->took_ns / site->graph->script.facts.replayed_ns : 0;
        }
    }
    for (const struct sum *seen = all; traffic->unseen.count < traffic->endpoints.count; seen += 2)
        table_add(&traffic->unseen, (float)(seen[1].total / (seen->total + seen[1].total + 1)),
                  (float)(seen[1].count / fmax(seen->count + seen[1].count, 1)));
    for (uint32_t i = 0; in_flight > 0 && i < traffic->resources.count; i++) {
        const struct resource *pool = &traffic->resources.rows[i];
        double busy = (writer->written->held.rows[i] + in_flight) / pool->holders;
        if (writer->written->origins.rows[i].pool != NONE && !pool->grows && busy <= 1)
            traffic->lock_busy = fmax(traffic->lock_busy, busy);
    }
}

/* The part of the time in which there were clients, since a benchmark may end while it is recorded. */
static double active_part(const struct traffic_writer *writer, const entries *all)
{
    double active_ns = 1, from_ns = INFINITY;
    for (uint32_t i = all->count; i-- > 0;) {
        const struct visit *visit = site_visit(writer->sites, all->rows[i].visit);
        double start_ns = all->rows[i].at_ns - (isnan(visit->pause_ns) ? 0 : visit->pause_ns);
        active_ns += fmax(fmin(all->rows[i].at_ns + visit->took_ns, from_ns) - start_ns, 0);
        from_ns = fmin(from_ns, start_ns);
    }
    return fmin(active_ns / (writer->written->traffic.span_ns + 1), 1);
}

static void keep_request(struct traffic *traffic, struct arrival arrival, uint32_t *legs, uint32_t *count)
{
    uint32_t shift = arrival.first_leg - *legs;
    for (uint32_t i = 0; i < arrival.leg_count; i++) {
        struct leg *leg = &traffic->legs.rows[*legs + i];
        *leg = leg[shift];
        leg->after -= leg->after == NO_LEG ? 0 : shift;
    }
    arrival.first_leg -= shift;
    arrival.reply_leg -= shift;
    *legs += arrival.leg_count;
    traffic->arrivals.rows[(*count)++] = arrival;
}

/* Each endpoint keeps its first request wherever that is, so that it has an answer. */
static void thin_out(struct traffic *traffic)
{
    double kept = (double)MOST_LEGS / traffic->legs.count, piece_ns = traffic->span_ns / TRAFFIC_PIECES;
    auto_free uint32_t *seen = zeroed(uint32_t, traffic->endpoints.count);
    uint32_t legs = 0, count = 0, orders = 0;
    double last_ns = 0;
    table_foreach(arrival, &traffic->arrivals) {
        double piece = floor(arrival->at_ns / piece_ns), into_ns = arrival->at_ns - piece * piece_ns;
        bool rare = !seen[traffic->orders.rows[arrival->first_order].endpoint]++;
        if (into_ns >= kept * piece_ns && !rare)
            continue;
        last_ns = arrival->at_ns = fmax(piece * kept * piece_ns + fmin(into_ns, kept * piece_ns), last_ns);
        memmove(traffic->orders.rows + orders, traffic->orders.rows + arrival->first_order,
                arrival->order_count * sizeof(struct order));
        arrival->first_order = orders;
        orders += arrival->order_count;
        keep_request(traffic, *arrival, &legs, &count);
    }
    traffic->orders.count = orders;
    traffic->legs.count = legs;
    traffic->arrivals.count = count;
}

void traffic_write(const struct site *sites, uint32_t count, uint32_t group, uint32_t *const *endpoints,
                   uint32_t endpoint_count, bool closed, struct written_traffic *written)
{
    struct traffic *traffic = &written->traffic;
    *written = (struct written_traffic){0};
    auto_free struct site_state *states = zeroed(struct site_state, count);
    g_autoptr(GHashTable) families = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) labels = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) lengths = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) waits = g_hash_table_new(NULL, NULL);
    struct traffic_writer writer = {
        sites, count, group, states, written, {families, labels, lengths}, .wait_numbers = waits};
    table_fill(&traffic->endpoints, endpoint_count);
    table_fill(&written->cpu_ns, endpoint_count);
    table_grow(&traffic->waits);
    table_grow(&written->waited);
    group_foreach(i, &writer) states[i].placed = zeroed(bool, sites[i].graph->samples.count);
    hosts_describe(&writer);
    auto_free entries all = list_entries(&writer);
    table_foreach(entry, &all)
        add_request(&writer, entry, endpoints[entry->visit.site]);
    double active = active_part(&writer, &all);
    weigh_unseen(&writer, endpoints);
    hosts_measure_rest(&writer);
    bins_fill(&writer);
    if (traffic->legs.count > MOST_LEGS)
        thin_out(traffic);
    double span_ns = 1e9 * traffic->arrivals.count / fmax(written->per_second, 1e-9);
    table_foreach(arrival, &traffic->arrivals)
        arrival->at_ns *= span_ns / (traffic->arrivals.rows[traffic->arrivals.count - 1].at_ns + 1);
    traffic->span_ns = span_ns;
    traffic->clients =
        closed ? (uint32_t)fmax(round((written->in_flight + written->pausing) / active), 1) : 0;
    hosts_measure_crowding(traffic);
    group_foreach(i, &writer)
    {
        free(states[i].placed);
        free(states[i].samples.rows);
    }
    free(writer.sorts.rows);
}

void written_traffic_clear(struct written_traffic *written)
{
    traffic_clear(&written->traffic);
    free(written->origins.rows);
    free(written->waited.rows);
    free(written->cpu_ns.rows);
    free(written->held.rows);
}
