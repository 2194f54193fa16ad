#include "daemon/worker/recorder/demand.h"

#define MOST_CUT 0.05 /* of the requests' time */

enum turn {
    TURN_UNSEEN,
    TURN_IDLE,
    TURN_WAITING, /* data has come */
    TURN_SERVING,
    TURN_LATE, /* likewise, but it came before the slice */
};

struct connection {
    enum turn turn;
    int64_t since_ns;
};

void demand_init(struct demand *demand)
{
    *demand = (struct demand){.sockets = g_array_new(false, true, sizeof(struct connection)),
                              .open = g_array_new(false, false, sizeof(uint32_t))};
}

void demand_clear(struct demand *demand)
{
    g_array_unref(demand->sockets);
    g_array_unref(demand->open);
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
    bool whole = connection->turn == TURN_SERVING;
    *(whole ? &demand->whole_ns : &demand->cut_ns) += (double)(time_ns - connection->since_ns);
    demand->whole += whole;
    demand->serves = true;
    connection->turn = TURN_IDLE;
}

void demand_note(struct demand *demand, const struct event *event)
{
    if (event->object >= demand->sockets->len)
        g_array_set_size(demand->sockets, event->object + 1);
    struct connection *connection = &g_array_index(demand->sockets, struct connection, event->object);
    enum turn turn = connection->turn;
    if (turn == TURN_UNSEEN)
        g_array_append_val(demand->open, event->object);
    if (event->type == EVENT_SENT && turn >= TURN_SERVING)
        answer(demand, connection, event->time_ns);
    else if (event->type == EVENT_SENT)
        connection->turn = MAX(turn, TURN_IDLE);
    else if (event->type != EVENT_RECEIVE)
        *connection = turn <= TURN_IDLE ? (struct connection){TURN_WAITING, event->time_ns} : *connection;
    else if (event->detail == RECEIPT_END)
        connection->turn = TURN_IDLE;
    else if (turn == TURN_UNSEEN)
        *connection = (struct connection){TURN_LATE, demand->start_ns};
    else if (turn <= TURN_WAITING)
        *connection =
            (struct connection){TURN_SERVING, turn == TURN_IDLE ? event->time_ns : connection->since_ns};
}

double demand_slice_closes(struct demand *demand, int64_t end_ns)
{
    for (guint i = 0; i < demand->open->len; i++) {
        const struct connection *connection =
            &g_array_index(demand->sockets, struct connection, g_array_index(demand->open, uint32_t, i));
        if (connection->turn >= TURN_SERVING)
            demand->cut_ns += (double)(end_ns - connection->since_ns);
    }
    return demand->cut_ns ? demand->cut_ns / (demand->cut_ns + demand->whole_ns) / MOST_CUT : 0;
}
