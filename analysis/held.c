/* Finds the requests that are meant to wait, and takes them out of the service's: long polls, which wait for
 * another client, and streams, whose reply goes on. docs/requests.md has the rules. */
#include "analysis/served.h"

#include "model/graph/stages.h"

#define MOST_TESTED 64             /* waits of an endpoint */
#define SLACK_NS (2.0 * NS_PER_MS) /* a loop's timer may be that late, and then rings with whatever comes */
#define MARGIN 2                   /* on the coincidences that chance explains */
#define RARE 1e-4                  /* so seldom may chance bring as many */
#define RARE_IF_MOST 1e-2          /* if most of the waits ended so */

/* A request's longest wait in which neither a thread nor another tier worked for it. */
struct stand {
    double from_ns, ready_ns, resumed_ns;
};

/* From a request's first work to its last. */
struct activity {
    double start_ns, end_ns;
    double sum_ns; /* of the lengths of those before it */
};

/* One endpoint in one site. */
struct kind {
    TABLE(struct stand) stands;
    TABLE(struct activity) activities;
    double going_on_ns, ended_ns; /* the time of its replies */
    const struct profile_label *label;
};

static const struct visit_leg *legs_of(const struct site *sites, struct visit_at at)
{
    return sites[at.site].graph->visits.legs.rows + site_visit(sites, at)->first_leg;
}

static uint32_t label_of(const struct site *sites, struct visit_at at)
{
    return sites[at.site].graph->visits.asks.rows[site_visit(sites, at)->first_ask].label;
}

/* The visit behind all proxies, whose arrival `at_ns` then is. */
static struct visit_at innermost(const struct site *sites, struct visit_at at, double *at_ns)
{
    *at_ns = (double)site_visit(sites, at)->at_ns;
    for (int depth = 0; depth < CALLS_MOST_DEEP && site_visit(sites, at)->call_count == 1; depth++) {
        const struct visit *visit = site_visit(sites, at);
        const struct call *call = &sites[at.site].graph->visits.calls.rows[visit->first_call];
        struct visit_at next = sites[at.site].served[visit->first_call];
        if (next.visit == NONE || !site_visit(sites, next)->whole || call->label != label_of(sites, at))
            break;
        *at_ns +=
            (double)(call->at_ns - visit->at_ns) + (call->took_ns - site_visit(sites, next)->took_ns) / 2;
        at = next;
    }
    return at;
}

/* Of a timer, a file or a lock, it is known that no other request ends it. */
static bool may_await_others(const struct site *site, const struct visit_leg *leg)
{
    enum wait_call call = wait_call_at(site->graph->recording, leg->stack);
    return call == WAIT_UNKNOWN || call == WAIT_THREAD || call == WAIT_POLL || call == WAIT_PIPE;
}

static struct stand stand_of(const struct site *sites, struct visit_at at, double at_ns)
{
    const struct visit_leg *legs = legs_of(sites, at);
    const struct visit *visit = site_visit(sites, at);
    /* The send of its reply may have been taken for another's work. */
    double worked_ns = visit->leg_count ? at_ns + legs[visit->leg_count - 1].end_ns : NAN,
           end_ns = at_ns + visit->took_ns;
    struct stand longest = worked_ns < end_ns - SLACK_NS
                               ? (struct stand){worked_ns, end_ns - SLACK_NS, end_ns}
                               : (struct stand){0};
    for (uint32_t i = 1; i < visit->leg_count; i++) {
        const struct visit_leg *leg = &legs[i];
        if (leg->call != NONE || leg->begins != (leg->after != NONE) ||
            !may_await_others(&sites[at.site], leg))
            continue;
        double from_ns = at_ns + legs[leg->begins ? leg->after : i - 1].end_ns;
        if (leg->delay_ns > longest.ready_ns - longest.from_ns)
            longest = (struct stand){from_ns, from_ns + leg->delay_ns, at_ns + leg->start_ns};
    }
    return longest;
}

/* Of one that outlasted its slice, only the time in the slice of its reply can be tested. */
static struct stand late_stand(const struct graph *graph, const struct visit *visit)
{
    double replied_ns = (double)visit->at_ns + visit->took_ns;
    table_foreach(slice, &graph->slices)
        if (replied_ns >= (double)slice->start_ns &&
            replied_ns <= (double)(slice->start_ns + slice->length_ns))
            return (struct stand){(double)slice->start_ns, replied_ns - SLACK_NS, replied_ns};
    return (struct stand){0};
}

static void note_request(struct kind *kind, const struct site *sites, struct visit_at entry)
{
    const struct visit *visit = site_visit(sites, entry);
    double at_ns;
    struct visit_at at = innermost(sites, entry, &at_ns);
    struct stand stand = visit->whole ? stand_of(sites, at, at_ns) : late_stand(sites[at.site].graph, visit);
    /* A group commit waits for later requests too, but to save time. */
    if (stand.ready_ns - stand.from_ns > SLACK_NS && !site_visit(sites, at)->batch)
        table_add(&kind->stands, stand.from_ns, stand.ready_ns, stand.resumed_ns);
    uint32_t legs = site_visit(sites, at)->leg_count;
    if (!legs)
        return;
    *(visit->goes_on ? &kind->going_on_ns : &kind->ended_ns) += visit->took_ns;
    table_add(&kind->activities, at_ns + legs_of(sites, at)->start_ns,
              at_ns + legs_of(sites, at)[legs - 1].end_ns, 0);
}

COMPARATOR(by_start, struct activity, ORDER(a.start_ns, b.start_ns));

/* It ends them with one that never starts. */
static void sum_activities(struct kind *kind)
{
    table_sort(&kind->activities, by_start);
    table_add(&kind->activities, .start_ns = INFINITY);
    for (uint32_t i = 1; i < kind->activities.count; i++) {
        struct activity *next = &kind->activities.rows[i];
        next->sum_ns = next[-1].sum_ns + next[-1].end_ns - next[-1].start_ns;
    }
}

static const struct activity *first_after(const struct kind *kind, double at_ns)
{
    uint32_t low = 0;
    for (uint32_t high = kind->activities.count - 1; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (kind->activities.rows[middle].start_ns <= at_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return &kind->activities.rows[low];
}

/* Whether the waits end while a request that came during them is served, far more often than if those had
 * come at random. A lock's holder came before the wait, and a timer rings at any time. */
static bool is_ended_by(const struct kind *waiter, const struct kind *other)
{
    double tested = 0, ended = 0, by_chance = 0;
    for (uint32_t i = 0; i < waiter->stands.count; i += waiter->stands.count / MOST_TESTED + 1) {
        const struct stand *stand = &waiter->stands.rows[i];
        const struct activity *first = first_after(other, stand->from_ns),
                              *end = first_after(other, stand->resumed_ns);
        tested++;
        if (end <= first)
            continue;
        double reach_ns = fmax(stand->resumed_ns - stand->ready_ns, 0) + SLACK_NS;
        ended += end[-1].end_ns >= stand->ready_ns;
        by_chance += MARGIN * fmin((end->sum_ns - first->sum_ns + (double)(end - first) * reach_ns) /
                                       (stand->resumed_ns - stand->from_ns),
                                   1);
    }
    return ended > by_chance && exp(ended * log(by_chance) - by_chance - lgamma(ended + 1)) <
                                    (2 * ended > tested ? RARE_IF_MOST : RARE);
}

static bool speaks(const struct profile_label *label, const char *protocol)
{
    return label && g_str_equal(label->protocol, protocol);
}

static bool blocks(const struct profile_label *label)
{
    static const char *const commands[] = {"BLMOVE",     "BLMPOP",     "BLPOP",    "BRPOP",
                                           "BRPOPLPUSH", "BZMPOP",     "BZPOPMAX", "BZPOPMIN",
                                           "XREAD",      "XREADGROUP", NULL};
    return speaks(label, "Redis") && g_strv_contains(commands, label->name);
}

static bool subscribes(const struct profile_label *label)
{
    static const char *const commands[] = {"MONITOR",   "PSUBSCRIBE", "PSYNC", "SSUBSCRIBE",
                                           "SUBSCRIBE", "SYNC",       NULL};
    return speaks(label, "WebSocket") || (speaks(label, "Redis") && g_strv_contains(commands, label->name));
}

/* What a statement waits for in another session is a lock. */
static void judge(const struct kind *kinds, guint count, guint index, const char *const *names,
                  struct held *held)
{
    const struct kind *kind = &kinds[index];
    if (subscribes(kind->label) || kind->going_on_ns > kind->ended_ns)
        held->holding = MAX(held->holding, HELD_STREAM);
    else if (blocks(kind->label))
        held->holding = HELD_POLL;
    if (speaks(kind->label, "PostgreSQL") || speaks(kind->label, "MySQL"))
        return;
    for (guint i = 0; kind->stands.count && !held->ended_by && i < count; i++)
        if (i != index && is_ended_by(kind, &kinds[i]))
            *held = (struct held){.holding = held->holding ?: HELD_POLL, .ended_by = names[i]};
}

static void judge_site(const struct service_parts *parts, const struct replayable *run, uint32_t site,
                       const GPtrArray *names, struct held *held)
{
    const struct visits *visits = &run->graph->visits;
    g_autofree struct kind *kinds = g_new0(struct kind, names->len + 1);
    for (uint32_t i = 0; i < visits->visits.count; i++) {
        if (!parts->sites[site].enters[i])
            continue;
        struct kind *kind = &kinds[parts->endpoints[site][visits->visits.rows[i].first_ask]];
        uint32_t label = label_of(parts->sites, (struct visit_at){site, i});
        kind->label = label ? run->run->recording->labels->pdata[label - 1] : NULL;
        note_request(kind, parts->sites, (struct visit_at){site, i});
    }
    for (guint i = 0; i < names->len; i++)
        sum_activities(&kinds[i]);
    for (guint i = 0; i < names->len; i++)
        judge(kinds, names->len, i, (const char *const *)names->pdata, &held[i]);
    for (guint i = 0; i < names->len; i++) {
        free(kinds[i].stands.rows);
        free(kinds[i].activities.rows);
    }
}

/* One that is answered at once, as a poll that finds work, is a request like any other. */
static bool is_held(const struct site *sites, struct visit_at entry, bool to_its_first_byte)
{
    const struct visit *visit = site_visit(sites, entry);
    double at_ns;
    struct visit_at at = innermost(sites, entry, &at_ns);
    struct stand stand = stand_of(sites, at, at_ns);
    return visit->goes_on || visit->lull_ns > 0 ||
           (to_its_first_byte && (!visit->whole || stand.ready_ns > stand.from_ns));
}

/* The threads that it blocks serve no other request. */
static void take_out(struct site *sites, struct visit_at entry)
{
    double at_ns;
    struct visit_at at = innermost(sites, entry, &at_ns);
    const struct visit_leg *legs = legs_of(sites, at);
    sites[entry.site].enters[entry.visit] = false;
    for (uint32_t i = 0; i < site_visit(sites, at)->leg_count; i++)
        if (!legs[i].begins)
            sites[at.site].kept[legs[i].pool] +=
                legs[i].delay_ns / sites[at.site].graph->script.facts.replayed_ns;
}

/* A WebSocket begins with a request of HTTP, whose reply is all that the server then sends by itself. Returns
 * by socket how many more of its visits are such messages than are nameless. Free it. */
static int *find_websockets(const struct replayable *run)
{
    const struct profile_recording *recording = run->run->recording;
    int *sockets = g_new0(int, recording->model->sockets->len);
    table_foreach(visit, &run->graph->visits.visits) {
        uint32_t label = run->graph->visits.asks.rows[visit->first_ask].label;
        sockets[visit->socket] += label ? speaks(recording->labels->pdata[label - 1], "WebSocket") : -1;
    }
    return sockets;
}

void held_take_out(const struct forecaster *forecaster, struct service_parts *parts, const GPtrArray *names)
{
    g_autofree struct held *all = g_new0(struct held, names->len + 1);
    for (guint i = 0; i < parts->count; i++)
        judge_site(parts, forecaster_run(forecaster, i), i, names, all);
    for (guint i = 0; i < parts->count; i++) {
        const struct visits *visits = &parts->sites[i].graph->visits;
        g_autofree int *websockets = find_websockets(forecaster_run(forecaster, i));
        for (uint32_t j = 0; j < visits->visits.count; j++) {
            const struct visit *visit = &visits->visits.rows[j];
            struct held *held = &all[parts->endpoints[i][visit->first_ask]];
            if (!parts->sites[i].enters[j] || !(held->holding || websockets[visit->socket] > 0) ||
                !is_held(parts->sites, (struct visit_at){i, j},
                         held->holding == HELD_POLL || websockets[visit->socket] > 0))
                continue;
            take_out(parts->sites, (struct visit_at){i, j});
            held->holding = held->holding ?: HELD_STREAM;
            held->count++;
        }
    }
    for (guint i = 0; i < names->len; i++) {
        all[i].name = names->pdata[i];
        g_array_append_vals(parts->service.held, &all[i], all[i].count > 0);
    }
}
