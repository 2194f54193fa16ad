/* Messages from outside the work. The reply of a service comes as long after the request as it did. The
 * requests that the threads of one name get on accepted connections are one source, and two tests tell
 * whether its clients wait for their replies or keep a pace of their own. Where they cannot, both are
 * replayed. */
#include "model/graph/evidence.h"

/* A client's request, with its reply. */
struct exchange {
    uint32_t source, nap; /* the nap ends when it arrives */
    uint32_t reply;       /* the last send for it, or else the receipt */
    uint32_t last, next;  /* of the same client, or NONE */
    uint32_t client;
    bool sent;
};

typedef TABLE(struct exchange) exchanges;

struct crowd {
    cycles cycles;
    double requests, receipts; /* the second counts those of clients that are in the work too */
    double slept_ns;
    double missing, missing_if_closed, variance; /* of the requests that come while many clients wait */
    bool paces;
    uint32_t source;
};

static bool is_outside(const struct graph *graph, const struct graph_slice *slice, uint32_t wait)
{
    const struct step *step = step_at(slice, wait);
    return step->action == STEP_WAIT && step->message &&
           (!lane_of(slice, step->link)->thread ||
            (graph_executor(graph, slice, step->lane)->part != PART_BACKGROUND &&
             graph_executor(graph, slice, step_at(slice, step->link)->lane)->part == PART_BACKGROUND));
}

/* What the background sends to the work comes from outside it too. What woke a thread may be no message that
 * is read, as when a client connects. The wait for that client's first message then stands for this one. */
static void move_outside(const struct graph *graph, struct graph_slice *slice)
{
    uint32_t count = slice->facts.count;
    auto_free uint32_t *arrivals = zeroed(uint32_t, count); /* by emit */
    for (int sleeps = 0; sleeps <= 1; sleeps++) {
        for (uint32_t i = 0; i < count; i++) {
            uint32_t emit = step_at(slice, i)->link;
            if (facts_at(slice, i)->slept != sleeps || !is_outside(graph, slice, i))
                continue;
            if (!sleeps)
                arrivals[emit] =
                    lane_of(slice, emit)->thread
                        ? slice_add_arrival(slice, facts_at(slice, i)->socket, facts_at(slice, emit)->at_ns)
                        : emit;
            step_at(slice, i)->link = arrivals[emit];
            step_at(slice, i)->action = arrivals[emit] ? STEP_WAIT : STEP_PLAIN;
        }
    }
}

struct socket {
    uint32_t sent;     /* its latest send, plus 1 */
    uint32_t exchange; /* likewise */
    bool answers;      /* it is sent on at all */
};

/* Everything but a request follows what last happened on its socket. */
static void follow_socket(struct graph_slice *slice, uint32_t nap, const struct socket *socket)
{
    int64_t sent_ns = socket->sent ? facts_at(slice, socket->sent - 1)->at_ns : -1;
    if (sent_ns >= asleep_at(slice, nap) && sent_ns <= facts_at(slice, nap)->at_ns)
        slice_await_input(slice, nap, SOURCE_REPLIES, socket->sent - 1);
}

static exchanges find_exchanges(const struct graph *graph, struct graph_slice *slice,
                                const uint32_t *crowd_of, struct crowd *crowds)
{
    exchanges found = {0};
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    auto_free TABLE(struct socket) sockets = {0};
    for (uint32_t i = 0; i < slice->facts.count; i++)
        if (facts_at(slice, i)->socket)
            pair_row(&sockets, numbers, 0, facts_at(slice, i)->socket)->answers |= !is_receipt(slice, i);
    for (uint32_t i = 0; i < slice->facts.count; i++) {
        const struct step *step = step_at(slice, i);
        const struct step_facts *facts = facts_at(slice, i);
        uint32_t source = crowd_of[lane_of(slice, i)->thread];
        bool outside = step->action == STEP_WAIT && !lane_of(slice, step->link)->thread;
        crowds[source].slept_ns += outside ? step->slept_ns : 0;
        if (!facts->socket)
            continue;
        struct socket *socket = pair_row(&sockets, numbers, 0, facts->socket);
        struct exchange *open = socket->exchange ? &found.rows[socket->exchange - 1] : NULL;
        if (!is_receipt(slice, i)) {
            socket->sent = i + 1;
            if (open)
                *open = (struct exchange){open->source, open->nap, i, open->last, NONE, 0, true};
            continue;
        }
        crowds[source].receipts +=
            !outside && step->action == STEP_WAIT && facts->receipt == RECEIPT_ACCEPTED;
        if (!outside)
            continue;
        uint32_t nap = facts_at(slice, step->link)->before, last = socket->exchange - 1;
        if (facts->receipt != RECEIPT_ACCEPTED || (open && socket->answers && !open->sent)) {
            follow_socket(slice, nap, socket);
            continue;
        }
        /* A request that came before the last one's reply did not wait for it. */
        if (open && facts_at(slice, open->reply)->at_ns > facts_at(slice, nap)->at_ns)
            last = NONE;
        socket->exchange = table_add(&found, source, nap, i, last, NONE, 0, false) + 1;
        if (last != NONE)
            found.rows[last].next = socket->exchange - 1;
        /* The other clients of a service that the target uses set no pace for it. */
        const struct executor *executor = graph_executor(graph, slice, step->lane);
        crowds[source].paces |=
            executor->part != PART_BACKGROUND && (executor->candidate || executor->client);
        crowds[source].requests++;
        crowds[source].receipts++;
    }
    return found;
}

/* A request's arrival, or its reply. */
struct moment {
    uint32_t source;
    int64_t at_ns;
    bool arrives;
    uint32_t exchange;
};

COMPARATOR(by_source_and_time, struct moment, ORDER(a.source, b.source) ?: ORDER(a.at_ns, b.at_ns) ?: ORDER(a.exchange, b.exchange) ?: ORDER(b.arrives, a.arrives));

/* The moments of one source in one slice. */
struct traffic {
    struct graph_slice *slice;
    struct exchange *exchanges;
    const struct moment *first, *end;
};

struct client {
    double requests, busy_ns;
    double rate; /* of its requests while it is idle */
};

typedef TABLE(struct client) clients;

/* A new connection is taken to be that of the client who last left one for good. */
static clients find_clients(const struct traffic *traffic, struct crowd *crowd)
{
    const struct graph_slice *slice = traffic->slice;
    clients found = {0};
    auto_free TABLE(uint32_t) left = {0};
    for (const struct moment *moment = traffic->first; moment < traffic->end; moment++) {
        struct exchange *exchange = &traffic->exchanges[moment->exchange];
        if (!moment->arrives) {
            found.rows[exchange->client].busy_ns +=
                (double)(moment->at_ns - facts_at(slice, exchange->nap)->at_ns);
            if (exchange->next == NONE)
                table_add(&left, moment->exchange);
            continue;
        }
        uint32_t index = exchange->last != NONE ? exchange->last
                         : left.count           ? left.rows[--left.count]
                                                : NONE;
        const struct exchange *last = index == NONE || traffic->exchanges[index].source != exchange->source
                                          ? NULL
                                          : &traffic->exchanges[index];
        exchange->client = last ? last->client : table_grow(&found);
        found.rows[exchange->client].requests++;
        if (last) {
            int64_t replied_ns = facts_at(slice, last->reply)->at_ns;
            table_add(&crowd->cycles, (double)(replied_ns - facts_at(slice, last->nap)->at_ns),
                      (double)(moment->at_ns - replied_ns));
        }
    }
    table_foreach(client, &found)
        client->rate = client->requests / fmax((double)slice->length_ns - client->busy_ns, client->requests);
    return found;
}

/* For so long, the idle clients would have asked at this rate; and then perhaps one did. */
struct spell {
    double rate, length_ns;
    bool asked;
};

COMPARATOR(by_rate, struct spell, ORDER(a.rate, b.rate));

/* Clients that wait for their replies ask less while some of them do. Random arrivals come all the same. It
 * compares the half of the time in which most of them wait with the rest, since the rates themselves have a
 * long tail. */
static void compare_rates(const struct traffic *traffic, const clients *all, struct crowd *crowd)
{
    auto_free TABLE(struct spell) spells = {0};
    double rate = 0, length_ns = 0, asking = 0, requests = 0;
    table_foreach(client, all)
        rate += client->rate;
    for (const struct moment *moment = traffic->first; moment + 1 < traffic->end; moment++) {
        rate += (moment->arrives ? -1 : 1) * all->rows[traffic->exchanges[moment->exchange].client].rate;
        double span_ns = (double)(moment[1].at_ns - moment->at_ns);
        /* Rounding must not put spells of one rate in an order. */
        table_add(&spells, fmax(round(rate * 1e12), 0), span_ns, moment[1].arrives);
        length_ns += span_ns;
        asking += spells.rows[spells.count - 1].rate * span_ns;
        requests += moment[1].arrives;
    }
    table_sort(&spells, by_rate);
    double low = 0, low_asking = 0, low_requests = 0;
    for (uint32_t i = 0;
         asking > 0 && i < spells.count && spells.rows[i].rate < spells.rows[spells.count - 1].rate &&
         (low < 0.5 || spells.rows[i].rate == spells.rows[i - 1].rate);
         i++) {
        low += spells.rows[i].length_ns / length_ns;
        low_asking += spells.rows[i].rate * spells.rows[i].length_ns / asking;
        low_requests += spells.rows[i].asked;
    }
    crowd->missing += low * requests - low_requests;
    crowd->missing_if_closed += (low - low_asking) * requests;
    crowd->variance += low * fmax(1 - low, 0) * requests;
}

/* So many clients that all ask equally often gain as much as these, and keep the recorded order. Each request
 * of theirs answers the reply that is so many before its own. */
static void await_replies(const struct traffic *traffic, const clients *all, uint32_t source)
{
    double requests = 0, squares = 0, owed = 0;
    table_foreach(client, all) {
        requests += client->requests;
        squares += client->requests * client->requests;
    }
    auto_free TABLE(uint32_t) replies = {0};
    double count = requests * requests / squares, arrived = 0;
    for (const struct moment *moment = traffic->first; moment < traffic->end; moment++) {
        const struct exchange *exchange = &traffic->exchanges[moment->exchange];
        if (!moment->arrives) {
            table_add(&replies, exchange->reply);
            continue;
        }
        double back = round(count + owed), index = fmin(arrived++ - back, replies.count - 1.0);
        owed += count - back;
        slice_await_input(traffic->slice, exchange->nap, source,
                          index >= 0 ? replies.rows[(size_t)index] : NO_STEP);
    }
}

/* A schedule with random gaps falls behind now and then, and its next request then comes at once. Returns the
 * part of those that are missing. */
static double backlog_missing(const cycles *all)
{
    double least_ns = INFINITY, busy_ns = 0, whole_ns = 0, at_once = 0;
    table_foreach(cycle, all) {
        least_ns = fmin(least_ns, cycle->idle_ns);
        busy_ns += cycle->busy_ns;
        whole_ns += cycle->busy_ns + cycle->idle_ns;
    }
    /* So few come within an eighth of the time of an answer by chance. */
    table_foreach(cycle, all)
        at_once += cycle->idle_ns - least_ns < busy_ns / all->count / 8;
    return CLAMP(1 - (at_once / all->count * whole_ns / (busy_ns + 1) - 1.0 / 8) * 8 / 7, 0, 1);
}

/* A client that has fallen behind its schedule waits for each reply until it has caught up, and a client that
 * serves several connections in turn makes up for one slow reply. Sums of cycles show what lasts. */
static struct evidence evidence_of_batches(const cycles *all)
{
    uint32_t size = CLAMP(all->count / (4 * MIN_CASES), 1, BATCH_CYCLES);
    auto_free cycles sums = {0};
    table_fill(&sums, all->count / size);
    for (uint32_t i = 0; i < sums.count * size; i++) {
        sums.rows[i / size].busy_ns += all->rows[i].busy_ns;
        sums.rows[i / size].idle_ns += all->rows[i].idle_ns;
    }
    return evidence_of_lengths(&sums);
}

static uint32_t judge(struct graph *graph, const struct crowd *crowd)
{
    struct evidence lengths = evidence_of_lengths(&crowd->cycles);
    struct evidence batches = evidence_of_batches(&crowd->cycles), rates = {0.5, INFINITY};
    if (crowd->missing_if_closed > 0)
        rates = (struct evidence){crowd->missing / crowd->missing_if_closed,
                                  sqrt(crowd->variance) / crowd->missing_if_closed};
    struct source source = {{TIMING_OPEN, TIMING_CLOSED}, 0};
    double belief =
        evidence_belief(rates) * (evidence_fits_open(lengths) ? backlog_missing(&crowd->cycles) : 1);
    if (crowd->cycles.count < MIN_CASES) {
        /* So few set the pace only as far as the work stood idle. */
        double idle_ns = 0;
        table_foreach(slice, &graph->slices)
            idle_ns += slice->idle_ns;
        belief = 1 - idle_ns / (graph->script.facts.replayed_ns + 1);
        return source_add(graph, (struct source){{TIMING_OPEN, TIMING_AT_ONCE}, 0},
                          (struct belief){(float)belief, (float)belief, 1}, crowd->slept_ns);
    }
    if (evidence_shows_open(lengths) || evidence_shows_open(rates) ||
        (evidence_shows_open(batches) && !evidence_fits_closed(rates)))
        source.timings[READING_FAST] = TIMING_OPEN;
    else if (!evidence_fits_open(batches) && !evidence_fits_open(rates))
        source.timings[READING_SLOW] = TIMING_CLOSED;
    else if (!evidence_fits_closed(rates))
        belief = rates.figure;
    return source_add(graph, source, (struct belief){0, (float)belief, 1}, crowd->slept_ns);
}

/* Calls for each source's traffic in the slice. The first round gathers evidence, and the second writes. */
static void follow_traffic(struct graph_slice *slice, exchanges *all, struct crowd *crowds, bool writes)
{
    auto_free TABLE(struct moment) moments = {0};
    for (uint32_t i = 0; i < all->count; i++) {
        table_add(&moments, all->rows[i].source, facts_at(slice, all->rows[i].nap)->at_ns, true, i);
        table_add(&moments, all->rows[i].source, facts_at(slice, all->rows[i].reply)->at_ns, false, i);
    }
    table_sort(&moments, by_source_and_time);
    for (uint32_t first = 0, end = 0; first < moments.count; first = end) {
        while (end < moments.count && moments.rows[end].source == moments.rows[first].source)
            end++;
        struct traffic traffic = {slice, all->rows, moments.rows + first, moments.rows + end};
        struct crowd *crowd = &crowds[moments.rows[first].source];
        auto_free clients found = find_clients(&traffic, crowd);
        if (writes)
            await_replies(&traffic, &found, crowd->source);
        else
            compare_rates(&traffic, &found, crowd);
    }
}

void clients_find(struct graph *graph)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    auto_free uint32_t *crowd_of = zeroed(uint32_t, graph->threads.count);
    for (uint32_t i = 0; i < graph->threads.count; i++)
        crowd_of[i] = pair_number(numbers, 0,
                                  g_array_index(graph->recording->threads, struct recorded_thread, i).group);
    guint count = g_hash_table_size(numbers);
    auto_free struct crowd *crowds = zeroed(struct crowd, count);
    auto_free exchanges *all = zeroed(exchanges, graph->slices.count);
    for (uint32_t i = 0; i < graph->slices.count; i++) {
        move_outside(graph, &graph->slices.rows[i]);
        all[i] = find_exchanges(graph, &graph->slices.rows[i], crowd_of, crowds);
        follow_traffic(&graph->slices.rows[i], &all[i], crowds, false);
    }
    /* Nor do a few clients beside many that are in the work. */
    for (struct crowd *crowd = crowds; crowd < crowds + count; crowd++)
        crowd->source = crowd->paces && crowd->requests >= ROUNDS_SHARE * crowd->receipts
                            ? judge(graph, crowd)
                            : SOURCE_ASIDES;
    for (uint32_t i = 0; i < graph->slices.count; i++) {
        follow_traffic(&graph->slices.rows[i], &all[i], crowds, true);
        free(all[i].rows);
    }
    for (guint i = 0; i < count; i++)
        free(crowds[i].cycles.rows);
}
