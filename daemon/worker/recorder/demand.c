#include "daemon/worker/recorder/demand.h"

#define MOST_CUT 0.05 /* of the requests' time */
#define ENOUGH_REQUESTS 3000
#define PLENTY_REQUESTS 10000
#define ENOUGH_OF_A_LABEL 100 /* of each that has this share of their time: */
#define WEIGHTY_LABEL 0.05

enum turn {
    TURN_UNSEEN,
    TURN_IDLE,
    TURN_WAITING, /* data has come */
    TURN_SERVING,
    TURN_LATE, /* likewise, but it came before the slice */
};

struct connection {
    enum turn turn;
    uint16_t label;
    bool inner;
    int64_t since_ns;
};

struct requests {
    double count, ns;
};

void demand_init(struct demand *demand)
{
    *demand = (struct demand){.sockets = g_array_new(false, true, sizeof(struct connection)),
                              .labels = g_array_new(false, true, sizeof(struct requests)),
                              .open = g_array_new(false, false, sizeof(uint32_t))};
}

void demand_clear(struct demand *demand)
{
    g_array_unref(demand->sockets);
    g_array_unref(demand->open);
    g_array_unref(demand->labels);
}

void demand_slice_opens(struct demand *demand, int64_t start_ns)
{
    for (guint i = 0; i < demand->open->len; i++)
        g_array_index(demand->sockets, struct connection, g_array_index(demand->open, uint32_t, i)).turn =
            TURN_UNSEEN;
    g_array_set_size(demand->open, 0);
    demand->start_ns = start_ns;
    demand->whole_ns = demand->cut_ns = 0;
}

static void answer(struct demand *demand, struct connection *connection, int64_t time_ns)
{
    double took_ns = (double)(time_ns - connection->since_ns);
    demand->serves = true;
    if (connection->turn == TURN_LATE) {
        demand->cut_ns += took_ns;
        return;
    }
    demand->whole_ns += took_ns;
    g_array_set_size(demand->labels, MAX(demand->labels->len, connection->label + 1U));
    struct requests *requests = &g_array_index(demand->labels, struct requests, connection->label);
    *requests = (struct requests){requests->count + 1, requests->ns + took_ns};
}

static enum turn turn_after(enum turn turn, const struct event *event)
{
    if (event->type == EVENT_SENT)
        return turn == TURN_WAITING ? turn : TURN_IDLE;
    if (event->type != EVENT_RECEIVE)
        return MAX(turn, TURN_WAITING);
    if (event->detail == RECEIPT_END)
        return TURN_IDLE;
    return turn == TURN_UNSEEN ? TURN_LATE : MAX(turn, TURN_SERVING);
}

void demand_note(struct demand *demand, const struct event *event, uint32_t label, bool inner)
{
    if (event->object >= demand->sockets->len)
        g_array_set_size(demand->sockets, event->object + 1);
    struct connection *connection = &g_array_index(demand->sockets, struct connection, event->object);
    enum turn turn = connection->turn;
    if (turn == TURN_UNSEEN)
        g_array_append_val(demand->open, event->object);
    connection->inner |= inner;
    if (event->type == EVENT_SENT && turn >= TURN_SERVING && !connection->inner)
        answer(demand, connection, event->time_ns);
    connection->turn = connection->inner ? TURN_IDLE : turn_after(turn, event);
    if (turn <= TURN_IDLE)
        connection->since_ns = connection->turn == TURN_LATE ? demand->start_ns : event->time_ns;
    if (turn < TURN_SERVING)
        connection->label = label;
}

enum supply demand_supply(const struct demand *demand)
{
    struct requests all = {0};
    double rare_ns = 0;
    for (guint i = 0; i < demand->labels->len; i++) {
        const struct requests *requests = &g_array_index(demand->labels, struct requests, i);
        all = (struct requests){all.count + requests->count, all.ns + requests->ns};
        rare_ns = requests->count < ENOUGH_OF_A_LABEL ? MAX(rare_ns, requests->ns) : rare_ns;
    }
    if (all.count < ENOUGH_REQUESTS || rare_ns > WEIGHTY_LABEL * all.ns || demand->stretch > 2)
        return SUPPLY_SHORT;
    return all.count >= PLENTY_REQUESTS && demand->stretch < 1 ? SUPPLY_PLENTY : SUPPLY_ENOUGH;
}

void demand_slice_closes(struct demand *demand, int64_t end_ns)
{
    for (guint i = 0; i < demand->open->len; i++) {
        const struct connection *connection =
            &g_array_index(demand->sockets, struct connection, g_array_index(demand->open, uint32_t, i));
        if (connection->turn >= TURN_SERVING)
            demand->cut_ns += (double)(end_ns - connection->since_ns);
    }
    double all_ns = demand->cut_ns + demand->whole_ns;
    demand->stretch = all_ns > 0 ? demand->cut_ns / all_ns / MOST_CUT : 1;
}
