/* Cuts what passes each connection into exchanges. One begins with the first bytes after the last reply, and
 * ends with the last byte of its own. Requests that come before that reply begins are served with it, as one
 * batch. Streams that share a connection are cut each by itself. */
#include "model/graph/serving.h"

/* A connection, or one of its streams. */
struct stream {
    uint32_t exchange; /* the latest, plus 1 */
};

struct cutter {
    const struct graph *graph;
    struct served_slice *served;
    GHashTable *numbers;
    TABLE(struct stream) streams;
    uint32_t at; /* the transfer being read */
};

static bool is_answered(const struct exchange *exchange)
{
    return exchange->end_ns != INT64_MAX;
}

static struct exchange *exchange_begins(struct cutter *cutter, struct stream *stream, bool serves)
{
    struct served_slice *served = cutter->served;
    const struct transfer *transfer = transfer_at(served, cutter->at);
    const struct exchange *last = stream->exchange ? &served->exchanges.rows[stream->exchange - 1] : NULL;
    int64_t start_ns = serves && transfer->came_ns >= 0 ? transfer->came_ns : transfer->at_ns;
    struct exchange exchange = {.start_ns = start_ns,
                                .end_ns = INT64_MAX,
                                .pause_ns = last ? (float)MAX(start_ns - last->end_ns, 0) : NAN,
                                .socket = transfer->socket,
                                .process =
                                    recorded_thread_of(cutter->graph, served->slice, transfer->step)->process,
                                .first = cutter->at,
                                .more_asks = NONE,
                                .bytes.request = transfer->offset,
                                .parent = NONE,
                                .number = NONE,
                                .served = serves,
                                .whole = !serves || last || transfer->came_ns >= 0};
    stream->exchange = table_grow(&served->exchanges) + 1;
    served->exchanges.rows[stream->exchange - 1] = exchange;
    return &served->exchanges.rows[stream->exchange - 1];
}

static void add_ask(struct served_slice *served, struct exchange *exchange, struct ask ask)
{
    if (!exchange->count || exchange->label == ask.label) {
        exchange->label = ask.label;
        exchange->count += ask.count;
    } else {
        exchange->more_asks = table_add(&served->asks, ask, exchange->more_asks);
    }
}

static void note_lull(struct exchange *exchange, float lull_ns)
{
    exchange->lulls_ns[1] = fmaxf(exchange->lulls_ns[1], fminf(exchange->lulls_ns[0], lull_ns));
    exchange->lulls_ns[0] = fmaxf(exchange->lulls_ns[0], lull_ns);
}

static void read_part(struct cutter *cutter, bool serves, struct transfer_part part)
{
    struct served_slice *served = cutter->served;
    const struct transfer *transfer = transfer_at(served, cutter->at);
    struct stream *stream = pair_row(&cutter->streams, cutter->numbers, transfer->socket, part.stream);
    struct exchange *exchange = stream->exchange ? &served->exchanges.rows[stream->exchange - 1] : NULL;
    bool asks = serves != transfer->sent;
    if (asks && (!exchange || (is_answered(exchange) && part.kind == MESSAGE_REQUEST))) {
        exchange = exchange_begins(cutter, stream, serves);
        exchange->whole &= part.kind == MESSAGE_REQUEST;
    } else if (!exchange) {
        /* It answers what was asked before the slice, or greets. */
        exchange = exchange_begins(cutter, stream, serves);
        exchange->start_ns = 0;
        exchange->first = NONE;
        exchange->whole = false;
    }
    if (asks && part.kind == MESSAGE_REQUEST && part.count)
        add_ask(served, exchange, (struct ask){part.label, part.count});
    exchange->followed = exchange->whole && !part.stream && !is_answered(exchange) && asks;
    exchange->stack = exchange->stack ?: transfer->caller;
    for (int end = is_answered(exchange) ? REPLY_LAST : REPLY_FIRST; !asks && end < REPLY_ENDS; end++) {
        exchange->bytes.reply = end == REPLY_FIRST ? transfer->offset : exchange->bytes.reply;
        exchange->replies[end] = cutter->at;
        exchange->replied_ns[end] = transfer->came_ns >= exchange->start_ns ? transfer->came_ns : exchange->replied_ns[end] ?: transfer->at_ns;
    }
    if (!asks && is_answered(exchange))
        note_lull(exchange, (float)(transfer->at_ns - exchange->end_ns));
    exchange->done |= part.kind == MESSAGE_DONE;
    exchange->end_ns = asks ? exchange->end_ns : transfer->at_ns;
    if (served->exchange_of[cutter->at] == NONE)
        served->exchange_of[cutter->at] = stream->exchange - 1;
}

void exchanges_find(const struct graph *graph, struct served_slice *served)
{
    const struct graph_slice *slice = served->slice;
    const GArray *sockets = graph->recording->sockets;
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    struct cutter cutter = {.graph = graph, .served = served, .numbers = numbers};
    served->exchange_of = zeroed(uint32_t, slice->transfers.count);
    served->uses = zeroed(struct step_use, slice->facts.count);
    for (uint32_t i = 0; i < slice->facts.count; i++)
        served->uses[i] = (struct step_use){.owner = NONE, .transfer = NONE, .turn = NONE, .leg = NONE};
    for (; cutter.at < slice->transfers.count; cutter.at++) {
        const struct transfer *transfer = transfer_at(served, cutter.at);
        const struct recorded_socket *socket = &g_array_index(
            sockets, struct recorded_socket, transfer->socket < sockets->len ? transfer->socket : 0);
        served->exchange_of[cutter.at] = NONE;
        served->uses[transfer->step].transfer = cutter.at;
        if (!socket->stream || !socket->address)
            continue;
        if (transfer->first_part == NONE)
            read_part(&cutter, socket->accepted, (struct transfer_part){.kind = MESSAGE_REQUEST});
        for (uint32_t i = transfer->first_part; i != NONE; i = slice->parts.rows[i].next)
            if (slice->parts.rows[i].kind != MESSAGE_CONTROL)
                read_part(&cutter, socket->accepted, slice->parts.rows[i]);
    }
    table_foreach(exchange, &served->exchanges)
        exchange->whole &= is_answered(exchange);
    table_foreach(stream, &cutter.streams) {
        struct exchange *last = &served->exchanges.rows[stream->exchange - 1];
        last->goes_on = last->whole && !last->done &&
                        (float)(slice->length_ns - last->end_ns) < LULLS_OF_SILENCE * last->lulls_ns[1];
    }
    free(cutter.streams.rows);
}
