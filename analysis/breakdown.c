#include "analysis/breakdown.h"

#include "analysis/handovers.h"
#include "profile/labels.h"

#include <math.h>

#define MOST_READ 1000 /* of the slow requests and of the others, at even steps through their latencies */
#define REPEATED 4.5   /* calls for each request */
#define PARALLEL 1.5   /* calls at a time */

const struct profile_sleep *span_place(const struct service_span *span)
{
    static const struct profile_sleep unknown;
    return span->path && span->spending != SPENT_RUNNING ? &span->path->sleep : &unknown;
}

/* Nameless code goes by its nearest named caller. */
static const char *function_at(const struct profile_path *path)
{
    const struct profile_location *location = path->locations->len ? path->locations->pdata[0] : NULL;
    if (location && !labels_is_nameless(location->function ?: location->name))
        return location->label;
    const char *outside = NULL;
    ptr_array_foreach(const struct profile_frame, frame, path->frames) {
        if (labels_is_nameless(frame->function) || g_str_equal(frame->function, PROFILE_CUT))
            continue;
        if (frame->in_scope)
            return frame->function;
        outside = outside ?: frame->function;
    }
    return location ? location->label : outside;
}

const char *span_function(const struct service_span *span)
{
    return span->path && span->spending == SPENT_RUNNING ? function_at(span->path) : NULL;
}

static bool same_text(const char *a, const char *b)
{
    return a == b || g_strcmp0(a, b) == 0;
}

/* Hosts and replicas do not tell expenses apart, unless nothing else is known of a call. */
static bool same_expense(const struct service_span *a, const struct service_span *b)
{
    return a->spending == b->spending && span_place(a)->location == span_place(b)->location &&
           span_place(a)->line == span_place(b)->line && same_text(a->tier, b->tier) &&
           same_text(a->label, b->label) && (a->label || same_text(a->address, b->address));
}

static void expense_clear(struct expense *expense)
{
    g_ptr_array_unref(expense->parts);
    g_hash_table_unref(expense->functions);
}

static void expense_free(void *expense)
{
    expense_clear(expense);
    g_free(expense);
}

static struct expense expense_of(const struct service_span *span, const struct expense *call)
{
    return (struct expense){*span, call, g_ptr_array_new_with_free_func(expense_free),
                            .functions = sums_new()};
}

static double length_ns(const struct service_span *span)
{
    return span->end_ns - span->start_ns;
}

/* By span, its expense among the parts of the whole. */
static GPtrArray *sort_spans(struct expense *whole, const GArray *spans)
{
    GPtrArray *owners = g_ptr_array_sized_new(spans->len);
    array_foreach(const struct service_span, span, spans) {
        struct expense *call = span->parent < 0 ? whole : owners->pdata[span->parent];
        guint at = 0;
        while (at < call->parts->len &&
               !same_expense(&((struct expense *)call->parts->pdata[at])->longest, span))
            at++;
        if (at == call->parts->len) {
            struct expense made = expense_of(span, call == whole ? NULL : call);
            g_ptr_array_add(call->parts, g_memdup2(&made, sizeof(made)));
        }
        struct expense *expense = call->parts->pdata[at];
        if (length_ns(span) > length_ns(&expense->longest))
            expense->longest = *span;
        g_ptr_array_add(owners, expense);
    }
    return owners;
}

/* A call forwards if it asks what its own tier was asked. So does one to a tier that asks questions of its
 * own, since those calls and that tier's code say more. A peer has no such rows. */
static void mark_forwarding(const struct expense *call, const char *asked)
{
    ptr_array_foreach(struct expense, part, call->parts) {
        mark_forwarding(part, part->longest.label);
        part->forwards = part->parts->len && asked && same_text(part->longest.label, asked);
        ptr_array_foreach(const struct expense, inner, part->parts)
            part->forwards |= inner->longest.spending == SPENT_CALLING && !inner->forwards;
        part->forwards = part->forwards && ((const struct expense *)part->parts->pdata[0])->longest.in_target;
    }
}

static void list_parts(const struct expense *call, GPtrArray *expenses)
{
    ptr_array_foreach(struct expense, part, call->parts) {
        g_ptr_array_add(expenses, part);
        list_parts(part, expenses);
    }
}

struct journey *journey_new(const struct breakdown *breakdown, const struct served *request)
{
    struct journey *journey = g_new(struct journey, 1);
    *journey = (struct journey){request, service_spans(breakdown->forecaster, request),
                                .whole = expense_of(&(struct service_span){0}, NULL)};
    journey->owners = sort_spans(&journey->whole, journey->spans);
    for (guint i = 0; i < journey->spans->len; i++) {
        const struct service_span *span = &g_array_index(journey->spans, struct service_span, i);
        struct expense *expense = journey->owners->pdata[i];
        expense->all.count++;
        expense->all.ns += fmax(span->end_ns - fmax(span->start_ns, expense->until_ns), 0);
        expense->until_ns = fmax(expense->until_ns, span->end_ns);
        if (span_function(span))
            sums_add(expense->functions, span_function(span), length_ns(span));
    }
    mark_forwarding(&journey->whole, breakdown->endpoint->point->name);
    return journey;
}

void journey_free(struct journey *journey)
{
    if (!journey)
        return;
    g_array_unref(journey->spans);
    g_ptr_array_unref(journey->owners);
    expense_clear(&journey->whole);
    g_free(journey);
}

const struct expense *journey_expense(const struct journey *journey, const struct expense *expense)
{
    const struct expense *call = expense->call ? journey_expense(journey, expense->call) : &journey->whole;
    for (guint i = 0; call && i < call->parts->len; i++)
        if (same_expense(&((struct expense *)call->parts->pdata[i])->longest, &expense->longest))
            return call->parts->pdata[i];
    return NULL;
}

/* What all endpoints' calls say of each address. */
struct addresses {
    GHashTable *waited_ns; /* sums, for each second */
    GHashTable *followed;
};

static void add(struct amount *amount, struct amount more, double weight)
{
    *amount = (struct amount){amount->count + weight * more.count, amount->ns + weight * more.ns,
                              amount->in_turn + weight * more.in_turn};
}

static double weight_of(const GPtrArray *requests, guint first, guint end)
{
    double weight = 0;
    for (guint i = first; i < end; i++)
        weight += ((const struct served *)requests->pdata[i])->weight;
    return weight;
}

/* Reads the requests from `first` to `end`, which are all slow or all not. */
static void read_requests(struct breakdown *breakdown, guint first, guint end, struct addresses *addresses)
{
    bool slow = first < breakdown->slow;
    g_autoptr(GPtrArray) read = g_ptr_array_new();
    for (guint i = 0, count = MIN(end - first, MOST_READ); i < count; i++)
        g_ptr_array_add(read, breakdown->requests->pdata[first + (guint)((i + 0.5) * (end - first) / count)]);
    double all = weight_of(read, 0, read->len);
    double part = weight_of(breakdown->requests, first, end) /
                  weight_of(breakdown->requests, 0, breakdown->requests->len);
    ptr_array_foreach(const struct served, request, read) {
        double each = 1.0 / request->count, weight = request->weight / all;
        add(slow ? &breakdown->whole.slow : &breakdown->whole.usual,
            (struct amount){each, request->took_ns, each}, weight);
        g_autoptr(GArray) spans = service_spans(breakdown->forecaster, request);
        g_autoptr(GPtrArray) owners = sort_spans(&breakdown->whole, spans);
        ptr_array_foreach(struct expense, expense, owners)
            expense->until_ns = 0;
        for (guint j = 0; j < spans->len; j++) {
            const struct service_span *span = &g_array_index(spans, struct service_span, j);
            struct expense *expense = owners->pdata[j];
            struct amount own = {each, span->awaited_ns, span->start_ns >= expense->until_ns ? each : 0};
            double ns = weight * own.ns;
            expense->until_ns = fmax(expense->until_ns, span->end_ns);
            add(slow ? &expense->slow : &expense->usual, own, weight);
            add(&expense->all, own, part * weight);
            if (span_function(span))
                sums_add(expense->functions, span_function(span), slow ? ns : -ns);
            if (span->address)
                sums_add(addresses->waited_ns, g_intern_string(span->address),
                         breakdown->endpoint->per_second * part * ns);
            if (span->parent >= 0)
                g_hash_table_add(
                    addresses->followed,
                    (char *)g_intern_string(g_array_index(spans, struct service_span, span->parent).address));
        }
    }
}

const struct expense *journey_dearest(const struct journey *journey)
{
    const struct expense *most = NULL;
    ptr_array_foreach(const struct expense, expense, journey->owners)
        if (!expense->forwards && (!most || expense->all.ns > most->all.ns))
            most = expense;
    return most;
}

COMPARATOR(slowest_first, struct served *, ORDER(b->took_ns, a->took_ns));
COMPARATOR(dearest_first, struct expense *, ORDER(b->all.ns, a->all.ns));

/* Returns the samples, which it makes percentages. */
static double *as_shares(double *samples, guint count)
{
    double sum = 0;
    for (guint i = 0; i < count; i++)
        sum += samples[i];
    for (guint i = 0; sum > 0 && i < count; i++)
        samples[i] *= 100 / sum;
    return samples;
}

static struct breakdown *breakdown_new(const struct forecaster *forecaster, const struct endpoint *endpoint,
                                       struct addresses *addresses)
{
    guint count = endpoint->requests->len;
    struct breakdown *breakdown = g_new(struct breakdown, 1);
    *breakdown = (struct breakdown){
        .forecaster = forecaster,
        .endpoint = endpoint,
        .requests = g_ptr_array_sized_new(count),
        .slow = (count + 99) / 100,
        .whole = expense_of(&(struct service_span){0}, NULL),
        .expenses = g_ptr_array_new(),
        .samples = as_shares(service_samples(forecaster, endpoint, NULL), forecaster->paths->len),
    };
    array_foreach(struct served, request, endpoint->requests)
        g_ptr_array_add(breakdown->requests, request);
    g_ptr_array_sort(breakdown->requests, slowest_first);
    read_requests(breakdown, breakdown->slow, count, addresses);
    read_requests(breakdown, 0, breakdown->slow, addresses);
    mark_forwarding(&breakdown->whole, endpoint->point->name);
    list_parts(&breakdown->whole, breakdown->expenses);
    g_ptr_array_sort(breakdown->expenses, dearest_first);
    return breakdown;
}

static void breakdown_free(void *data)
{
    struct breakdown *breakdown = data;
    g_ptr_array_unref(breakdown->requests);
    g_ptr_array_unref(breakdown->expenses);
    expense_clear(&breakdown->whole);
    g_free(breakdown->samples);
    g_free(breakdown);
}

typedef bool expense_test(const struct expense *expense, const void *wanted);

/* Among those of one endpoint, or of all if that is NULL. */
static struct call_cost dearest_call(const struct breakdowns *breakdowns, const struct breakdown *only,
                                     expense_test *fits, const void *wanted)
{
    struct call_cost best = {0};
    double most_ns = -1;
    ptr_array_foreach(const struct breakdown, breakdown, breakdowns->endpoints)
        for (guint i = 0; (!only || only == breakdown) && i < breakdown->expenses->len; i++) {
            const struct expense *expense = breakdown->expenses->pdata[i];
            double ns = expense->all.ns * breakdown->endpoint->per_second;
            if (ns > most_ns && fits(expense, wanted)) {
                best = (struct call_cost){.breakdown = breakdown, .expense = expense};
                most_ns = ns;
            }
        }
    return best;
}

static bool goes_to(const struct expense *expense, const void *address)
{
    return same_text(expense->longest.address, address);
}

static bool is_at(const struct expense *expense, const void *location)
{
    return span_place(&expense->longest)->location == location;
}

bool expense_is_repeated(const struct expense *expense)
{
    return expense->longest.spending == SPENT_CALLING && expense->all.in_turn >= REPEATED;
}

bool expense_is_parallel(const struct expense *expense)
{
    return expense->all.count >= PARALLEL * expense->all.in_turn;
}

static bool is_repeated_in(const struct expense *expense, const void *function)
{
    const struct profile_location *location = span_place(&expense->longest)->location;
    return expense_is_repeated(expense) && location && function && same_text(location->function, function);
}

COMPARATOR(largest_share_first, struct outside, ORDER(b.share, a.share) ?: strcmp(a.address, b.address));

struct breakdowns *breakdowns_new(const struct forecaster *forecaster)
{
    if (!forecaster || !forecaster->service)
        return NULL;
    struct breakdowns *breakdowns = g_new(struct breakdowns, 1);
    *breakdowns = (struct breakdowns){g_ptr_array_new_with_free_func(breakdown_free),
                                      g_array_new(false, false, sizeof(struct outside))};
    g_autoptr(GHashTable) waited_ns = sums_new();
    g_autoptr(GHashTable) followed = g_hash_table_new(NULL, NULL);
    double all_ns = 0;
    array_foreach(const struct endpoint, endpoint, forecaster->service->endpoints) {
        g_ptr_array_add(breakdowns->endpoints,
                        breakdown_new(forecaster, endpoint, &(struct addresses){waited_ns, followed}));
        all_ns += endpoint->per_second * endpoint->mean_ns;
    }
    ptr_array_foreach(struct breakdown, breakdown, breakdowns->endpoints)
        breakdown->time_share = 100 * breakdown->endpoint->per_second * breakdown->endpoint->mean_ns / all_ns;
    HASH_FOR_EACH(waited_ns, address, ns) {
        struct outside outside = {dearest_call(breakdowns, NULL, goes_to, address).expense, address,
                                  fmin(100 * *(double *)ns / all_ns, 100)};
        if (!g_hash_table_contains(followed, address))
            g_array_append_val(breakdowns->outside, outside);
    }
    g_array_sort(breakdowns->outside, largest_share_first);
    ptr_array_foreach(struct subject, subject, forecaster->subjects) {
        const struct expense *call = subject_is_wait(subject)
                                         ? dearest_call(breakdowns, NULL, is_at, subject->location).expense
                                         : NULL;
        subject->overlaps = call && call->forwards;
    }
    return breakdowns;
}

void breakdowns_free(struct breakdowns *breakdowns)
{
    if (!breakdowns)
        return;
    g_ptr_array_unref(breakdowns->endpoints);
    g_array_unref(breakdowns->outside);
    g_free(breakdowns);
}

const struct breakdown *breakdown_of(const struct breakdowns *breakdowns, const struct profile_point *point)
{
    for (guint i = 0; breakdowns && i < breakdowns->endpoints->len; i++)
        if (((const struct breakdown *)breakdowns->endpoints->pdata[i])->endpoint->point == point)
            return breakdowns->endpoints->pdata[i];
    return NULL;
}

double breakdown_sample_share(const struct breakdown *breakdown, const struct subject *subject)
{
    double share = 0;
    array_foreach(const uint32_t, path, subject->paths)
        share += breakdown->samples[*path];
    return fmin(share, 100);
}

double breakdown_own_share(const struct breakdown *breakdown, const struct subject *subject)
{
    double ns = 0;
    bool waits = subject_is_wait(subject);
    ptr_array_foreach(const struct expense, expense, breakdown->expenses) {
        const struct profile_location *location = span_place(&expense->longest)->location;
        if (waits ? location && same_text(location->name, subject->location->name)
                  : expense->longest.spending == SPENT_RUNNING)
            ns += expense->all.ns;
    }
    return fmin(
        (waits ? 100 : breakdown_sample_share(breakdown, subject)) * ns / breakdown->endpoint->mean_ns, 100);
}

static void find_function(struct call_cost *call)
{
    const struct forecaster *forecaster = call->breakdown->forecaster;
    g_autofree double *samples =
        service_samples(forecaster, call->breakdown->endpoint, call->expense->longest.path);
    g_autoptr(GHashTable) sums = sums_new();
    for (guint i = 0; i < forecaster->paths->len; i++)
        if (samples[i] > 0)
            sums_add(sums, function_at(forecaster->paths->pdata[i]), samples[i]);
    g_autoptr(GArray) shares = sums_shares(sums);
    if (!shares->len)
        return;
    call->function = g_array_index(shares, struct portion, 0).key;
    call->function_share = g_array_index(shares, struct portion, 0).percent;
}

struct call_cost breakdowns_call(const struct breakdowns *breakdowns, const struct profile_point *point,
                                 const struct profile_location *location)
{
    if (!breakdowns)
        return (struct call_cost){0};
    const struct breakdown *only = breakdown_of(breakdowns, point);
    struct call_cost call = g_str_equal(location->kind, "wait")
                                ? dearest_call(breakdowns, only, is_at, location)
                                : dearest_call(breakdowns, only, is_repeated_in, location->function);
    if (!call.expense && only && g_str_equal(location->kind, "wait"))
        call = dearest_call(breakdowns, NULL, is_at, location);
    if (!call.expense || call.expense->longest.spending != SPENT_CALLING)
        return (struct call_cost){0};
    ptr_array_foreach(const struct expense, part, call.expense->parts)
        call.most = !call.most || part->all.ns > call.most->all.ns ? part : call.most;
    if (call.most && call.most->longest.spending == SPENT_RUNNING && call.expense->longest.path)
        find_function(&call);
    return call;
}
