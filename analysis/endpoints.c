/* A request's endpoint is its label. Where that says too little, or there is none, its handler tells it from
 * the others. */
#include "analysis/served.h"

#include <math.h>

#define OTHER_ENDPOINTS "other endpoints"

struct named {
    const char *name;
    uint32_t number;
    double rate, took_ns; /* of all; and summed over those of known latency, which weigh so much: */
    double weight, seen, longest_ns;
    double outlasting, open_ns; /* those never seen answered that had taken longer, and the longest of them */
    double unseen, unseen_ns;   /* those of known latency that none seen whole is like, and their time */
};

struct namer {
    struct service_parts *parts;
    GHashTable *numbers; /* by name, plus 1 */
    GArray *names;
};

static uint32_t number_of(struct namer *namer, const char *name, const char *handler)
{
    g_autofree char *both = handler ? g_strdup_printf("%s (%s)", name, handler) : NULL;
    char *kept = g_string_chunk_insert_const(namer->parts->strings, both ?: name);
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(namer->numbers, kept));
    if (!number) {
        number = g_array_append_val(namer->names, ((struct named){kept, .number = namer->names->len}))->len;
        g_hash_table_insert(namer->numbers, kept, GUINT_TO_POINTER(number));
    }
    return number - 1;
}

static const struct profile_label *label_at(const struct replayable *run, uint32_t label)
{
    return label ? run->run->recording->labels->pdata[label - 1] : NULL;
}

static const char *plain_name(const struct replayable *run, const struct site *site,
                              const struct visit *visit, uint32_t ask)
{
    const struct profile_label *label = label_at(run, run->graph->visits.asks.rows[ask].label);
    return label ? label->name : run->run->recording->addresses->pdata[site_address(site, visit->socket) - 1];
}

/* The requests with one opaque label have one handler, also those in which no sample fell. */
static void agree_by_label(const struct visits *all, const GArray *visits, const char **handlers)
{
    struct vote {
        const char *handler;
        unsigned lead;
    };
    g_autoptr(GHashTable) votes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < 2 * visits->len; i++) {
        const struct visit *visit = &all->visits.rows[g_array_index(visits, uint32_t, i % visits->len)];
        void *label = GUINT_TO_POINTER(all->asks.rows[visit->first_ask].label);
        struct vote *vote = g_hash_table_lookup(votes, label);
        if (!vote)
            g_hash_table_insert(votes, label, vote = g_new0(struct vote, 1));
        if (i >= visits->len && label) {
            handlers[i - visits->len] = vote->handler;
        } else if (i < visits->len && handlers[i]) {
            vote->handler = vote->lead ? vote->handler : handlers[i];
            vote->lead += vote->handler == handlers[i] ? 1 : -1;
        }
    }
}

static void count_request(struct named *named, const struct visit *visit, double weight, bool unseen)
{
    named->rate += weight;
    if (isnan(visit->took_ns))
        return;
    named->weight += weight;
    named->took_ns += weight * (visit->took_ns + 1.0);
    named->seen++;
    named->longest_ns = MAX(named->longest_ns, visit->took_ns);
    named->unseen += unseen;
    named->unseen_ns += unseen * weight * (visit->took_ns + 1.0);
}

static uint32_t *name_run(struct namer *namer, const struct replayable *run, const struct site *site)
{
    const struct visits *all = &run->graph->visits;
    uint32_t *endpoints = g_new0(uint32_t, all->asks.count + 1);
    g_autofree uint32_t *by_label = g_new0(uint32_t, run->run->recording->labels->len + 1); /* plus 1 */
    g_autoptr(GArray) vague = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < all->visits.count; i++) {
        const struct visit *visit = &all->visits.rows[i];
        for (uint32_t j = visit->first_ask; site->enters[i] && j < visit->first_ask + visit->ask_count; j++) {
            uint32_t id = all->asks.rows[j].label;
            if (j == visit->first_ask && (!id || label_at(run, id)->opaque)) {
                g_array_append_val(vague, i);
                continue;
            }
            by_label[id] = by_label[id] ?: number_of(namer, plain_name(run, site, visit, j), NULL) + 1;
            endpoints[j] = by_label[id] - 1;
        }
    }
    g_autofree const char **handlers = handlers_find(run, vague);
    agree_by_label(all, vague, handlers);
    for (guint i = 0; i < vague->len; i++) {
        const struct visit *visit = &all->visits.rows[g_array_index(vague, uint32_t, i)];
        endpoints[visit->first_ask] =
            number_of(namer, plain_name(run, site, visit, visit->first_ask), handlers[i]);
    }
    return endpoints;
}

static void count_run(GArray *names, const struct site *site, const uint32_t *endpoints)
{
    const struct visits *all = &site->graph->visits;
    double length_ns = (double)recording_length_ns(site->graph->recording);
    for (uint32_t i = 0; i < all->visits.count; i++) {
        const struct visit *visit = &all->visits.rows[i];
        for (uint32_t j = visit->first_ask; site->enters[i] && j < visit->first_ask + visit->ask_count; j++)
            count_request(&g_array_index(names, struct named, endpoints[j]), visit,
                          all->asks.rows[j].count * visit->stands_for / length_ns, site->likes[i] == NONE);
    }
}

static void count_outlasting(GArray *names, const struct site *site, const uint32_t *endpoints)
{
    const struct visits *all = &site->graph->visits;
    for (uint32_t i = 0; i < all->visits.count; i++) {
        const struct visit *visit = &all->visits.rows[i];
        struct named *named =
            site->enters[i] ? &g_array_index(names, struct named, endpoints[visit->first_ask]) : NULL;
        if (!named || visit->open_ns <= named->longest_ns)
            continue;
        named->outlasting++;
        named->open_ns = MAX(named->open_ns, visit->open_ns);
    }
}

/* One may be cut off by the recording's end alone. Fewer than one in a hundred leave the p99 as it is. */
static void note_outlasting(const struct named *named, GPtrArray *warnings)
{
    if (named->outlasting < 2 || 100 * named->outlasting < named->seen || warnings->len >= MOST_ENDPOINTS)
        return;
    g_ptr_array_add(
        warnings,
        g_strdup_printf(
            "%.0f of %.0f requests for %s were still unanswered when their slice of the recording "
            "ended, after up to %.0f ms. %s",
            named->outlasting, named->outlasting + named->seen, named->name, named->open_ns / NS_PER_MS,
            named->seen ? "Its latency leaves them out, and is too low."
                        : "It is left out of the endpoints, and may be the slowest."));
}

/* Their part widens the intervals, which then tell little. */
static void note_unseen(const struct named *named, GPtrArray *warnings)
{
    if (2 * named->unseen_ns <= named->took_ns || warnings->len >= MOST_ENDPOINTS)
        return;
    g_ptr_array_add(
        warnings,
        g_strdup_printf(
            "%.0f of %.0f requests for %s took up to %.0f ms, too long for a slice of the recording. "
            "Their latency is measured, but not what they did.",
            named->unseen, named->seen, named->name, named->longest_ns / NS_PER_MS));
}

static double users_time(const struct named *named)
{
    return named->weight > 0 ? named->rate * named->took_ns / named->weight : 0;
}

COMPARATOR(costliest_first, struct named, ORDER(users_time(&b), users_time(&a)) ?: strcmp(a.name, b.name));

GPtrArray *endpoints_name(const struct forecaster *forecaster, struct service_parts *parts)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct named));
    struct namer namer = {parts, numbers, all};
    parts->endpoints = g_new0(uint32_t *, parts->count);
    for (guint i = 0; i < parts->count; i++)
        parts->endpoints[i] = name_run(&namer, forecaster_run(forecaster, i), &parts->sites[i]);
    g_autoptr(GPtrArray) unsorted = g_ptr_array_new();
    array_foreach(const struct named, named, all)
        g_ptr_array_add(unsorted, (char *)named->name);
    held_take_out(forecaster, parts, unsorted);
    for (guint i = 0; i < parts->count; i++)
        count_run(all, &parts->sites[i], parts->endpoints[i]);
    for (guint i = 0; i < parts->count; i++)
        count_outlasting(all, &parts->sites[i], parts->endpoints[i]);
    g_array_sort(all, costliest_first);
    GPtrArray *names = g_ptr_array_new();
    g_autofree uint32_t *ranks = g_new0(uint32_t, all->len + 1);
    array_foreach(const struct named, named, all) {
        if (named->took_ns > 0 && names->len <= MOST_ENDPOINTS)
            g_ptr_array_add(names, names->len < MOST_ENDPOINTS ? (char *)named->name : OTHER_ENDPOINTS);
        note_outlasting(named, parts->cut_warnings);
        note_unseen(named, parts->cut_warnings);
        /* One that was never seen answered has no latency to show. */
        ranks[named->number] = named->took_ns > 0 ? names->len - 1 : NONE;
    }
    for (guint i = 0; i < parts->count; i++)
        for (uint32_t j = 0; j < parts->sites[i].graph->visits.asks.count; j++)
            parts->endpoints[i][j] = ranks[parts->endpoints[i][j]];
    return names;
}
