/* A call and a visit are the same exchange if their bytes have the same numbers. Busy hosts are recorded in
 * slices, though, which need not coincide. So a match also shows which *listener* serves the called address,
 * and a call without a match *borrows* a visit of that listener with the same label and about its length. */
#include "model/service/sites.h"

#include "model/graph/stages.h"

#define CLOCKS_APART_S 60   /* at most, for recordings that have no exchange in common */
#define ALIKE 1.25          /* a request that a slice cut short borrows only one within this factor of it */
#define CONNECTIONS_TRIED 8 /* of each address that is still unknown then */

struct loan {
    uint32_t label;
    float took_ns;
    uint32_t visit;
};

struct listener {
    uint32_t site;
    TABLE(struct loan) loans; /* by label and length */
    double visits, calls;     /* a second */
    bool called;              /* for a request */
};

/* An address that a site calls. */
struct callee {
    uint32_t listener; /* plus 1 */
    doubles beyond_ns; /* by how much its calls were longer than their visits */
    double usual_ns;   /* the median of that */
};

/* The bytes that a site saw of one connection. */
struct range {
    struct exchange_bytes first, last;
    bool seen, joined;
};

struct joiner {
    struct site *sites;
    uint32_t count;
    GHashTable *listener_numbers, *callee_numbers;
    TABLE(struct listener) listeners;
    TABLE(struct callee) callees;
    struct range **ranges; /* by site and socket */
};

static struct listener *listener_at(struct joiner *joiner, uint32_t site, uint32_t socket)
{
    struct listener *listener = pair_row(&joiner->listeners, joiner->listener_numbers, site,
                                         site_address(&joiner->sites[site], socket));
    listener->site = site;
    return listener;
}

static struct callee *callee_at(struct joiner *joiner, uint32_t site, uint32_t socket)
{
    return pair_row(&joiner->callees, joiner->callee_numbers, site,
                    site_address(&joiner->sites[site], socket));
}

static void note_bytes(struct range *range, struct exchange_bytes bytes)
{
    if (bytes.request && bytes.reply)
        *range = (struct range){.first = range->seen ? range->first : bytes, .last = bytes, .seen = true};
}

static double per_second(const struct site *site)
{
    return 1e9 / (site->graph->script.facts.replayed_ns + 1);
}

/* Returns the visits by their bytes, each as its site and its number plus 1. */
static GHashTable *take_stock(struct joiner *joiner)
{
    GHashTable *by_bytes = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < joiner->count; i++) {
        struct site *site = &joiner->sites[i];
        const struct visits *visits = &site->graph->visits;
        joiner->ranges[i] = zeroed(struct range, site->graph->recording->sockets->len);
        site->served = zeroed(struct visit_at, visits->calls.count);
        site->kept = zeroed(double, visits->pools.count);
        site->enters = zeroed(bool, visits->visits.count);
        site->likes = zeroed(uint32_t, visits->visits.count);
        table_foreach(visit, &visits->visits) {
            uint32_t index = visit - visits->visits.rows;
            struct listener *listener = listener_at(joiner, i, visit->socket);
            listener->visits += per_second(site);
            if (visit->whole)
                table_add(&listener->loans, site->labels[visits->asks.rows[visit->first_ask].label],
                          visit->took_ns, index);
            note_bytes(&joiner->ranges[i][visit->socket], visit->bytes);
            if (joiner->count + visits->calls.count > 1 && visit->bytes.request && visit->bytes.reply)
                g_hash_table_insert(by_bytes, pair_key(visit->bytes.request, visit->bytes.reply),
                                    GSIZE_TO_POINTER((size_t)i << 32 | (index + 1)));
        }
        table_foreach(call, &visits->calls)
            note_bytes(&joiner->ranges[i][call->socket], call->bytes);
    }
    return by_bytes;
}

static void match_calls(struct joiner *joiner, uint32_t index, GHashTable *by_bytes)
{
    struct site *site = &joiner->sites[index];
    table_foreach(call, &site->graph->visits.calls) {
        size_t found =
            GPOINTER_TO_SIZE(g_hash_table_lookup(by_bytes, pair_key(call->bytes.request, call->bytes.reply)));
        struct visit_at at = found ? (struct visit_at){found >> 32, (uint32_t)found - 1}
                                   : (struct visit_at){index, call->served};
        site->served[call - site->graph->visits.calls.rows] = at;
        if (at.visit == NONE)
            continue;
        const struct visit *visit = site_visit(joiner->sites, at);
        uint32_t listener = listener_at(joiner, at.site, visit->socket) - joiner->listeners.rows;
        struct callee *callee = callee_at(joiner, index, call->socket);
        callee->listener = listener + 1;
        joiner->ranges[at.site][visit->socket].joined = true;
        if (visit->whole)
            table_add(&callee->beyond_ns, call->took_ns - visit->took_ns);
    }
}

/* Sequence numbers wrap around. */
static bool overlap(uint32_t first, uint32_t last, uint32_t other_first, uint32_t other_last)
{
    return other_first - first <= last - first || first - other_first <= other_last - other_first;
}

/* The listener that has the same connection, plus 1; or 0. */
static uint32_t find_connection(struct joiner *joiner, uint32_t index, const struct range *own)
{
    const struct site *site = &joiner->sites[index];
    for (uint32_t i = 0; i < joiner->count; i++) {
        const struct site *other = &joiner->sites[i];
        const GArray *sockets = other->graph->recording->sockets;
        if (i == index || other->from_s > site->to_s + CLOCKS_APART_S ||
            site->from_s > other->to_s + CLOCKS_APART_S)
            continue;
        for (uint32_t j = 0; j < sockets->len; j++) {
            const struct range *range = &joiner->ranges[i][j];
            if (range->seen && g_array_index(sockets, struct recorded_socket, j).accepted &&
                overlap(own->first.request, own->last.request, range->first.request, range->last.request) &&
                overlap(own->first.reply, own->last.reply, range->first.reply, range->last.reply)) {
                uint32_t listener = listener_at(joiner, i, j) - joiner->listeners.rows;
                return listener + 1;
            }
        }
    }
    return 0;
}

/* For the listener of one address. */
struct search {
    uint32_t socket, tried, found, listener;
};

/* Slices that never coincide still show connections that last. Chance may match one, but not most. */
static void match_connections(struct joiner *joiner, uint32_t index)
{
    const GArray *sockets = joiner->sites[index].graph->recording->sockets;
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    auto_free TABLE(struct search) addresses = {0};
    for (uint32_t i = 0; i < sockets->len; i++) {
        const struct recorded_socket *socket = &g_array_index(sockets, struct recorded_socket, i);
        if (!joiner->ranges[index][i].seen || socket->accepted || callee_at(joiner, index, i)->listener)
            continue;
        struct search *address = pair_row(&addresses, numbers, 0, socket->address);
        if (address->tried == CONNECTIONS_TRIED)
            continue;
        uint32_t listener = find_connection(joiner, index, &joiner->ranges[index][i]);
        address->socket = i;
        address->tried++;
        address->found += listener != 0;
        address->listener = listener ?: address->listener;
    }
    table_foreach(address, &addresses)
        if (2 * address->found > address->tried)
            callee_at(joiner, index, address->socket)->listener = address->listener;
}

COMPARATOR(by_label_and_length, struct loan, ORDER(a.label, b.label) ?: ORDER(a.took_ns, b.took_ns));

static uint32_t borrow(const struct listener *listener, struct loan wanted)
{
    const struct loan *loans = listener->loans.rows, *best = NULL;
    uint32_t low = 0;
    for (uint32_t high = listener->loans.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (by_label_and_length(&loans[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (uint32_t i = low - (low > 0); i <= low && i < listener->loans.count; i++)
        if (loans[i].label == wanted.label &&
            (!best || fabsf(loans[i].took_ns - wanted.took_ns) < fabsf(best->took_ns - wanted.took_ns)))
            best = &loans[i];
    return best ? best->visit : NONE;
}

/* Returns whether a listener was newly found to be called. A peer's calls count only once it is called
 * itself, since a proxy in front of the target is no part of its requests. */
static bool follow_calls(struct joiner *joiner, uint32_t index, uint32_t *roots)
{
    struct site *site = &joiner->sites[index];
    const struct visits *visits = &site->graph->visits;
    bool any = false;
    table_foreach(visit, &visits->visits) {
        if (!visit->call_count || !(visit->candidate || listener_at(joiner, index, visit->socket)->called))
            continue;
        for (uint32_t i = visit->first_call; i < visit->first_call + visit->call_count; i++) {
            const struct call *call = &visits->calls.rows[i];
            struct visit_at *at = &site->served[i];
            const struct callee *callee = callee_at(joiner, index, call->socket);
            if (!callee->listener)
                continue;
            struct listener *listener =
                at->visit == NONE ? &joiner->listeners.rows[callee->listener - 1]
                                  : listener_at(joiner, at->site, site_visit(joiner->sites, *at)->socket);
            any |= !listener->called;
            listener->called = true;
            listener->calls += per_second(site);
            uint32_t one = root_of(roots, index), other = root_of(roots, listener->site);
            roots[MAX(one, other)] = MIN(one, other);
            if (at->visit == NONE || !site_visit(joiner->sites, *at)->whole)
                *at = (struct visit_at){
                    listener->site,
                    borrow(listener, (struct loan){site->labels[call->label],
                                                   call->took_ns - (float)callee->usual_ns, 0})};
        }
    }
    return any;
}

static uint32_t find_like(const struct site *site, const struct listener *listener, const struct visit *visit)
{
    const struct visits *visits = &site->graph->visits;
    if (visit->whole)
        return visit - visits->visits.rows;
    uint32_t like =
        isnan(visit->took_ns)
            ? NONE
            : borrow(listener, (struct loan){site->labels[visits->asks.rows[visit->first_ask].label],
                                             visit->took_ns, 0});
    return like != NONE &&
                   fabs(log((visits->visits.rows[like].took_ns + 1.0) / (visit->took_ns + 1.0))) <= log(ALIKE)
               ? like
               : NONE;
}

/* A visit to a called listener may have been called between its caller's slices. So those on other
 * connections are requests only if the calls leave most of the visits unexplained. */
static void find_entries(struct joiner *joiner, uint32_t index)
{
    struct site *site = &joiner->sites[index];
    table_foreach(visit, &site->graph->visits.visits) {
        const struct listener *listener = listener_at(joiner, index, visit->socket);
        site->likes[visit - site->graph->visits.visits.rows] = find_like(site, listener, visit);
        site->enters[visit - site->graph->visits.visits.rows] =
            visit->candidate && (!listener->called || (listener->calls < ROUNDS_SHARE * listener->visits &&
                                                       !joiner->ranges[index][visit->socket].joined));
    }
}

void sites_join(struct site *sites, uint32_t count)
{
    g_autoptr(GHashTable) listeners = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) callees = g_hash_table_new(NULL, NULL);
    auto_free struct range **ranges = zeroed(struct range *, count);
    auto_free uint32_t *roots = roots_new(count);
    struct joiner joiner = {sites, count, listeners, callees, .ranges = ranges};
    g_autoptr(GHashTable) by_bytes = take_stock(&joiner);
    for (uint32_t i = 0; i < count; i++) {
        match_calls(&joiner, i, by_bytes);
        match_connections(&joiner, i);
    }
    table_foreach(listener, &joiner.listeners)
        table_sort(&listener->loans, by_label_and_length);
    table_foreach(callee, &joiner.callees)
        callee->usual_ns = median_of(&callee->beyond_ns);
    for (bool more = true; more;) {
        more = false;
        table_foreach(listener, &joiner.listeners)
            listener->calls = 0;
        for (uint32_t i = 0; i < count; i++)
            more |= follow_calls(&joiner, i, roots);
    }
    for (uint32_t i = 0; i < count; i++) {
        find_entries(&joiner, i);
        sites[i].group = root_of(roots, i);
        free(ranges[i]);
    }
    table_foreach(listener, &joiner.listeners)
        free(listener->loans.rows);
    table_foreach(callee, &joiner.callees)
        free(callee->beyond_ns.rows);
    free(joiner.listeners.rows);
    free(joiner.callees.rows);
}

void site_clear(struct site *site)
{
    free(site->served);
    free(site->enters);
    free(site->likes);
    free(site->kept);
}
