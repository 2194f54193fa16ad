#include "tests/unit/report/store.h"

#include "profile/events.h"

#define ROUNDS 300
#define STEP_NS (10 * NS_PER_US) /* for a system call, or to wake up */
#define SAMPLE_NS (200 * NS_PER_US)

enum {
    PROXY = 1,
    APP,
    DB
};
enum {
    CHECKOUT = 1,
    CATALOG,
    REPORT,
    ORDERS,
    PRICES,
    RATES
};
enum {
    VALIDATE = 1,
    RENDER,
    HEAP_SCAN,
    INDEX_SCAN,
    AT_ORDERS,
    AT_PRICES,
    AT_RATES,
    AT_UPSTREAM,
    AT_POLL
};
/* Each endpoint has its own three from the client to the app. */
enum {
    TO_DB = 1,
    AT_DB,
    TO_RATES,
    FROM_CLIENT,
    TO_APP = FROM_CLIENT + 3,
    AT_APP = TO_APP + 3
};

struct store {
    GArray *events;
    bool with_db;
    struct store_change change;
    int64_t now_ns, app_free_ns;
};

static void add(struct store *store, enum event_type type, unsigned thread, unsigned object, unsigned detail)
{
    bool has_bytes = type == EVENT_SENT || type == EVENT_RECEIVE;
    unsigned place = type == EVENT_STOP ? object : has_bytes || type == EVENT_WAKE ? AT_POLL + 1 + type : 0;
    g_array_append_val(store->events, ((struct event){store->now_ns, thread, object, place, type, detail,
                                                      .length = has_bytes ? 100 : type == EVENT_MESSAGE}));
}

/* A label of 0 makes it a reply. */
static void add_message(struct store *store, unsigned thread, unsigned label)
{
    add(store, EVENT_MESSAGE, thread, label, label ? MESSAGE_REQUEST : MESSAGE_MORE);
}

static void wake_up(struct store *store, unsigned thread)
{
    store->now_ns += STEP_NS;
    add(store, EVENT_RUN, thread, 0, 1);
}

static void take(struct store *store, unsigned thread, unsigned socket, unsigned label)
{
    store->now_ns += STEP_NS;
    add(store, EVENT_RECEIVE, thread, socket, label ? RECEIPT_ACCEPTED : RECEIPT_OTHER);
    add_message(store, thread, label);
}

static void come_from_outside(struct store *store, unsigned thread, unsigned socket)
{
    add(store, EVENT_ARRIVAL, thread, socket, 0);
    add(store, EVENT_ALARM, thread, socket, ALARM_MESSAGE);
    wake_up(store, thread);
}

struct sending {
    unsigned socket, label, path;
    unsigned peer_socket, woken; /* 0 if the peer is not recorded, or is awake */
};

static void send_from(struct store *store, unsigned thread, struct sending sending)
{
    store->now_ns += STEP_NS;
    if (sending.peer_socket)
        add(store, EVENT_DELIVER, thread, sending.peer_socket, 0);
    if (sending.woken)
        add(store, EVENT_WAKE, thread, sending.woken, 0);
    add(store, EVENT_SENT, thread, sending.socket, 0);
    add_message(store, thread, sending.label);
    if (sending.path)
        add(store, EVENT_CALLER, thread, sending.path, 0);
}

static void work(struct store *store, unsigned thread, unsigned path, int64_t length_ns)
{
    for (int64_t end_ns = store->now_ns + length_ns; store->now_ns < end_ns; store->now_ns += SAMPLE_NS / 2) {
        store->now_ns += SAMPLE_NS / 2;
        add(store, EVENT_SAMPLE, thread, path, 0);
    }
}

static void call_outside(struct store *store, struct sending sending, int64_t length_ns)
{
    send_from(store, APP, sending);
    add(store, EVENT_STOP, APP, sending.path, STOP_ASLEEP);
    store->now_ns += length_ns;
    come_from_outside(store, APP, sending.socket);
    take(store, APP, sending.socket, 0);
}

static void query(struct store *store, unsigned label, unsigned path, unsigned scan, int64_t length_ns)
{
    if (!store->with_db) {
        call_outside(store, (struct sending){TO_DB, label, path, 0, 0}, length_ns + 3 * STEP_NS);
        return;
    }
    send_from(store, APP, (struct sending){TO_DB, label, path, AT_DB, DB});
    add(store, EVENT_STOP, APP, path, STOP_ASLEEP);
    wake_up(store, DB);
    take(store, DB, AT_DB, label);
    work(store, DB, scan, length_ns);
    send_from(store, DB, (struct sending){AT_DB, 0, 0, TO_DB, APP});
    add(store, EVENT_STOP, DB, AT_POLL, STOP_ASLEEP);
    wake_up(store, APP);
    take(store, APP, TO_DB, 0);
}

static void handle(struct store *store, unsigned endpoint)
{
    if (endpoint == REPORT) {
        work(store, APP, RENDER, 8 * NS_PER_MS);
    } else if (endpoint == CHECKOUT) {
        work(store, APP, VALIDATE, NS_PER_MS);
        query(store, ORDERS, AT_ORDERS, HEAP_SCAN, 4 * NS_PER_MS + store->change.query_us * NS_PER_US);
    } else {
        for (int i = 0; i < 10; i++)
            query(store, PRICES, AT_PRICES, INDEX_SCAN, SAMPLE_NS);
        call_outside(store, (struct sending){TO_RATES, RATES, AT_RATES, 0, 0}, NS_PER_MS);
    }
}

static void serve(struct store *store, unsigned endpoint, int64_t at_ns, bool next_is_waiting)
{
    unsigned own = endpoint - 1;
    bool queues = at_ns < store->app_free_ns;
    store->now_ns = at_ns;
    come_from_outside(store, PROXY, FROM_CLIENT + own);
    take(store, PROXY, FROM_CLIENT + own, endpoint);
    send_from(store, PROXY,
              (struct sending){TO_APP + own, endpoint, AT_UPSTREAM, AT_APP + own, queues ? 0 : APP});
    add(store, EVENT_STOP, PROXY, AT_POLL, STOP_ASLEEP);
    if (queues)
        store->now_ns = store->app_free_ns;
    else
        wake_up(store, APP);
    take(store, APP, AT_APP + own, endpoint);
    handle(store, endpoint);
    send_from(store, APP, (struct sending){AT_APP + own, 0, 0, TO_APP + own, PROXY});
    if (!next_is_waiting)
        add(store, EVENT_STOP, APP, AT_POLL, STOP_ASLEEP);
    store->app_free_ns = store->now_ns;
    wake_up(store, PROXY);
    take(store, PROXY, TO_APP + own, 0);
    send_from(store, PROXY, (struct sending){.socket = FROM_CLIENT + own});
    add(store, EVENT_STOP, PROXY, AT_POLL, STOP_ASLEEP);
}

static int by_time(const void *left, const void *right)
{
    const struct event *a = left, *b = right;
    return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

static void write_round(struct store *store, unsigned round, GString *text)
{
    int64_t round_ns = 20 * NS_PER_MS + store->change.round_us * NS_PER_US, start_ns = round * round_ns;
    g_array_set_size(store->events, 0);
    if ((round + 25) % 50 <= store->change.reports && !store->change.without_report)
        serve(store, REPORT, start_ns + NS_PER_MS, true);
    serve(store, CHECKOUT, start_ns + 2 * NS_PER_MS, false);
    serve(store, CATALOG, start_ns + 15 * NS_PER_MS, false);
    if (store->change.reports_outlast) {
        store->now_ns = start_ns + NS_PER_MS / 2;
        come_from_outside(store, PROXY, FROM_CLIENT + REPORT - 1);
        take(store, PROXY, FROM_CLIENT + REPORT - 1, REPORT);
        add(store, EVENT_STOP, PROXY, AT_POLL, STOP_ASLEEP);
    }
    array_foreach(struct event, event, store->events)
        if (event->type == EVENT_MESSAGE && !round)
            event->length = store->change.first_count ?: 1;
    g_array_sort(store->events, by_time);
    g_autofree char *packed = events_encode((void *)store->events->data, store->events->len, start_ns);
    g_string_append_printf(
        text,
        "{'type':'slice','use':'replayed','probed':true,'continues':%s,'start_ns':%ld,'end_ns':"
        "%ld,'event_ns':0,'sample_ns':0,'trap_ns':[0,0,0,0],'count':%u,'events':'%s'}\n",
        round && !store->change.reports_outlast ? "true" : "false", start_ns, start_ns + round_ns,
        store->events->len, packed);
    if (store->change.reports_ms)
        g_string_append_printf(text, "{'type':'replies','replies':[[%d,%ld,%ld]]}\n",
                               FROM_CLIENT + REPORT - 1, start_ns + NS_PER_MS / 2 + 2 * STEP_NS,
                               start_ns + NS_PER_MS / 2 + store->change.reports_ms * NS_PER_MS);
}

static void write_paths(GString *text)
{
    static const struct {
        const char *function, *file;
        unsigned line;
        enum wait_call call;
    } paths[] = {
        [VALIDATE] = {"validate", "app/forms.py", 7, WAIT_UNKNOWN},
        [RENDER] = {"render", "app/views.py", 60, WAIT_UNKNOWN},
        [HEAP_SCAN] = {"heap_scan", "db/heap.c", 100, WAIT_UNKNOWN},
        [INDEX_SCAN] = {"index_scan", "db/index.c", 200, WAIT_UNKNOWN},
        [AT_ORDERS] = {"checkout", "app/views.py", 21, WAIT_CONNECTED},
        [AT_PRICES] = {"catalog", "app/views.py", 40, WAIT_CONNECTED},
        [AT_RATES] = {"catalog", "app/views.py", 44, WAIT_CONNECTED},
        [AT_UPSTREAM] = {"pass_on", "proxy/upstream.c", 9, WAIT_CONNECTED},
        [AT_POLL] = {"event_loop", "loop.c", 1, WAIT_POLL},
    };
    for (unsigned id = 1; id < G_N_ELEMENTS(paths); id++) {
        g_string_append_printf(
            text, "{'type':'frame','id':%u,'function':'%s','file':'%s','line':%u,'in_scope':true}\n", id,
            paths[id].function, paths[id].file, paths[id].line);
        if (paths[id].call)
            g_string_append_printf(text,
                                   "{'type':'path','id':%1$u,'frames':[%1$u],'locations':[],'call':%2$d}\n",
                                   id, paths[id].call);
        else
            g_string_append_printf(
                text,
                "{'type':'location','id':%1$u,'name':'%2$s','kind':'function','function':'%2$s'}\n"
                "{'type':'path','id':%1$u,'frames':[%1$u],'locations':[%1$u]}\n",
                id, paths[id].function);
    }
}

static char *write_profile(bool with_db, struct store_change change)
{
    GString *text = g_string_new(
        "{'type':'header','format':'causald-profile','version':3,'host':'web1',"
        "'options':{'mode':'function'}}\n"
        "{'type':'point','id':16,'name':'work','kind':'throughput'}\n"
        "{'type':'recording','cpus':4,'points':[{'id':16,'counter':null}]}\n"
        "{'type':'threads','first':1,'threads':[[1,true,'proxy',1],[2,true,'app',2],[3,true,'db',3]]}\n"
        "{'type':'address','id':1,'name':'/run/db.sock'}\n{'type':'address','id':2,'name':'10.0.0.9:443'}\n"
        "{'type':'address','id':3,'name':'port 80'}\n{'type':'address','id':4,'name':'/run/app.sock'}\n"
        "{'type':'sockets','sockets':[[1,1,1],[2,5,1],[3,3,2],[4,7,3],[5,7,3],[6,7,3],[7,1,4],[8,1,4],[9,1,4]"
        ","
        "[10,5,4],[11,5,4],[12,5,4]]}\n");
    static const char *const labels[] = {"POST /checkout",
                                         "GET /catalog",
                                         "GET /report",
                                         "SELECT … FROM orders WHERE customer = ?",
                                         "SELECT … FROM prices WHERE item = ?",
                                         "GET /rates"};
    for (unsigned i = 0; i < G_N_ELEMENTS(labels); i++)
        g_string_append_printf(text, "{'type':'label','id':%u,'name':'%s','protocol':'%s','opaque':false}\n",
                               i + 1, labels[i], labels[i][0] == 'S' ? "PostgreSQL" : "HTTP");
    write_paths(text);
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct event));
    struct store store = {.events = events, .with_db = with_db, .change = change};
    for (unsigned round = 0; round < ROUNDS; round++)
        write_round(&store, round, text);
    g_string_append(text, "{'type':'recorded','whole':false,'cpus':4}\n{'type':'end','state':'finished'}\n");
    return g_strdelimit(g_string_free(text, FALSE), "'", '"');
}

char *store_profile(bool with_db)
{
    return write_profile(with_db, (struct store_change){0});
}

char *store_profile_after(struct store_change change)
{
    return write_profile(true, change);
}
