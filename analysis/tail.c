#include "analysis/tail.h"

#include "analysis/handovers.h"

#include <math.h>

#define MOST_CAUSES 4
#define LEAST_PART 0.05 /* of the extra time */
#define MOST_ASKED 20   /* slow requests, for what they queued behind */
#define MOST_AHEAD 50   /* requests of each endpoint that are read for one of those */

const char *expense_function(const struct expense *expense)
{
    g_autoptr(GArray) shares = sums_shares(expense->functions);
    return shares->len ? g_array_index(shares, struct portion, 0).key : NULL;
}

static double extra_ns(const struct expense *expense)
{
    return expense->slow.ns - expense->usual.ns;
}

/* Whether their number accounts for most of the extra time. */
static bool makes_more_calls(const struct expense *call)
{
    const struct amount *usual = &call->usual;
    return call->longest.spending == SPENT_CALLING &&
           (usual->count == 0 ||
            (call->slow.count - usual->count) * usual->ns / usual->count > extra_ns(call) / 2);
}

/* A call that was only slower is explained by its parts. Returns the extra time of all the parts. */
static double add_causes(const struct expense *call, GArray *causes)
{
    double sum_ns = 0;
    ptr_array_foreach(const struct expense, part, call->parts) {
        struct cause cause = {part, extra_ns(part), makes_more_calls(part), expense_function(part), NULL, 0};
        sum_ns += cause.extra_ns;
        if (!cause.more_calls)
            cause.extra_ns -= add_causes(part, causes);
        g_array_append_val(causes, cause);
    }
    return sum_ns;
}

COMPARATOR(largest_first, struct cause, ORDER(b.extra_ns, a.extra_ns));

/* How many of the endpoint's requests came before that moment of that run. */
static guint count_before(const struct endpoint *endpoint, unsigned run, double at_ns)
{
    guint low = 0, high = endpoint->requests->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        const struct served *request = &g_array_index(endpoint->requests, struct served, middle);
        if (request->run < run || (request->run == run && request->at_ns < at_ns))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_in_the_way(const struct service_span *other, const struct service_span *wait)
{
    if (g_strcmp0(other->host, wait->host) != 0)
        return false;
    return wait->spending == SPENT_READY ? other->spending == SPENT_RUNNING
                                         : other->holds && g_strcmp0(other->tier, wait->tier) == 0;
}

/* How long an endpoint's requests had what another one waited for. */
static double time_in_the_way(const struct breakdown *theirs, const struct served *waiter,
                              const struct service_span *wait)
{
    const struct endpoint *endpoint = theirs->endpoint;
    double from_ns = waiter->at_ns + wait->start_ns, to_ns = waiter->at_ns + wait->end_ns, sum_ns = 0;
    double longest_ns = theirs->requests->len ? ((struct served *)theirs->requests->pdata[0])->took_ns : 0;
    g_autoptr(GPtrArray) ahead = g_ptr_array_new();
    for (guint i = count_before(endpoint, waiter->run, from_ns - longest_ns),
               end = count_before(endpoint, waiter->run, to_ns);
         i < end; i++) {
        struct served *request = &g_array_index(endpoint->requests, struct served, i);
        if (request != waiter && request->at_ns + request->took_ns > from_ns)
            g_ptr_array_add(ahead, request);
    }
    guint step = ahead->len / MOST_AHEAD + 1;
    for (guint i = 0; i < ahead->len; i += step) {
        const struct served *request = ahead->pdata[i];
        g_autoptr(GArray) spans = service_spans(theirs->forecaster, request);
        array_foreach(const struct service_span, span, spans)
            if (is_in_the_way(span, wait))
                sum_ns += step * fmax(fmin(request->at_ns + span->end_ns, to_ns) -
                                          fmax(request->at_ns + span->start_ns, from_ns),
                                      0);
    }
    return sum_ns;
}

static void find_behind(const struct breakdowns *breakdowns, const GPtrArray *journeys, struct cause *cause)
{
    g_autoptr(GHashTable) sums = sums_new();
    ptr_array_foreach(const struct journey, journey, journeys) {
        const struct expense *wait = journey_expense(journey, cause->expense);
        for (guint i = 0; wait && i < breakdowns->endpoints->len; i++) {
            const struct breakdown *theirs = breakdowns->endpoints->pdata[i];
            sums_add(sums, theirs->endpoint, time_in_the_way(theirs, journey->request, &wait->longest));
        }
    }
    g_autoptr(GArray) shares = sums_shares(sums);
    if (!shares->len)
        return;
    cause->behind = g_array_index(shares, struct portion, 0).key;
    cause->behind_share = g_array_index(shares, struct portion, 0).percent;
}

/* The one whose time for that expense is nearest to the mean of the slow ones. */
static guint most_typical(const GPtrArray *journeys, const struct expense *expense)
{
    guint best = 0;
    double least_ns = INFINITY;
    for (guint i = 0; i < journeys->len; i++) {
        const struct expense *own = journey_expense(journeys->pdata[i], expense);
        if (own && fabs(own->all.ns - expense->slow.ns) < least_ns) {
            least_ns = fabs(own->all.ns - expense->slow.ns);
            best = i;
        }
    }
    return best;
}

struct slowest tail_find(const struct breakdowns *breakdowns, const struct breakdown *breakdown)
{
    GArray *causes = g_array_new(false, false, sizeof(struct cause));
    if (breakdown->slow < breakdown->requests->len)
        add_causes(&breakdown->whole, causes);
    g_array_sort(causes, largest_first);
    guint kept = 0;
    while (kept < MIN(causes->len, MOST_CAUSES) &&
           g_array_index(causes, struct cause, kept).extra_ns > LEAST_PART * extra_ns(&breakdown->whole))
        kept++;
    g_array_set_size(causes, kept);

    g_autoptr(GPtrArray) journeys = g_ptr_array_new_with_free_func((GDestroyNotify)journey_free);
    for (guint i = 0; i < breakdown->slow; i += (breakdown->slow - 1) / MOST_ASKED + 1)
        g_ptr_array_add(journeys, journey_new(breakdown, breakdown->requests->pdata[i]));
    array_foreach(struct cause, cause, causes)
        if (cause->expense->longest.spending == SPENT_QUEUED ||
            cause->expense->longest.spending == SPENT_READY)
            find_behind(breakdowns, journeys, cause);
    guint shown = kept ? most_typical(journeys, g_array_index(causes, struct cause, 0).expense) : 0;
    return (struct slowest){causes, journeys->len ? g_ptr_array_steal_index(journeys, shown) : NULL};
}

void tail_clear(struct slowest *tail)
{
    g_array_unref(tail->causes);
    journey_free(tail->example);
}
