#include "profile/pooling.h"

#include "profile/namebook.h"

#include <math.h>

struct stock {
    double events;
    bool whole;   /* a job from start to end, of which a part would tell nothing */
    bool borrows; /* some of its locations get its name from another run */
};

struct pooling {
    double most_events, least_events;
    GArray *runs; /* struct stock */
    struct namebook *names;
    double events; /* of all runs */
    bool second;

    double quota; /* of a run's events */
    guint stride;

    guint run; /* from 1 */
    json_t *header;
    double kept;     /* of its events */
    json_t *modules; /* its module ids -> their builds */
};

struct pooling *pooling_new(size_t events, size_t least_events)
{
    struct pooling *pooling = g_new(struct pooling, 1);
    *pooling = (struct pooling){.most_events = (double)events,
                                .least_events = (double)least_events,
                                .runs = g_array_new(false, true, sizeof(struct stock)),
                                .names = namebook_new(),
                                .quota = INFINITY,
                                .stride = 1,
                                .modules = json_object()};
    return pooling;
}

void pooling_free(struct pooling *pooling)
{
    g_array_unref(pooling->runs);
    namebook_free(pooling->names);
    json_decref(pooling->modules);
    json_decref(pooling->header);
    g_free(pooling);
}

static struct stock *stock_of(const struct pooling *pooling, guint index)
{
    return &g_array_index(pooling->runs, struct stock, index);
}

static const char *build_of(const struct pooling *pooling, const json_t *record)
{
    const json_t *module = json_object_get(record, "module");
    g_autofree char *id = g_strdup_printf("%.0f", json_number_value(module));
    return json_is_number(module) ? json_string_value(json_object_get(pooling->modules, id)) : NULL;
}

static bool overflows(const struct pooling *pooling)
{
    return pooling->runs->len > 1 && pooling->events > pooling->most_events;
}

static bool take_stock(struct pooling *pooling, const json_t *record)
{
    struct stock *stock = stock_of(pooling, pooling->run - 1);
    const char *build = build_of(pooling, record);
    double events = json_has_type(record, "slice") ? fmax(json_member_number(record, "count"), 0) : 0;
    stock->events += events;
    pooling->events += events;
    stock->whole |= json_has_type(record, "recorded") && json_member_true(record, "whole");
    if (build)
        namebook_note(pooling->names, build, record);
    return !overflows(pooling) || json_has_type(record, "header");
}

static bool follow_plan(struct pooling *pooling, json_t *record)
{
    struct stock *stock = stock_of(pooling, pooling->run - 1);
    const char *build = build_of(pooling, record);
    if ((pooling->run - 1) % pooling->stride)
        return false;
    if (build && namebook_apply(pooling->names, build, record) && json_has_type(record, "location")) {
        stock->borrows = true;
        json_object_set_new(pooling->header, POOLING_BORROWED, json_true());
    }
    bool room = stock->whole || pooling->kept < pooling->quota;
    if (!json_has_type(record, "slice"))
        return room || !json_has_type(record, "sockets");
    pooling->kept += json_member_number(record, "count");
    return room;
}

bool pooling_admit(struct pooling *pooling, json_t *record)
{
    if (json_has_type(record, "header")) {
        pooling->run++;
        pooling->kept = 0;
        json_object_clear(pooling->modules);
        g_array_set_size(pooling->runs, MAX(pooling->runs->len, pooling->run));
        json_decref(pooling->header);
        pooling->header = json_incref(record);
    }
    if (!pooling->run)
        return true;
    if (json_has_type(record, "module")) {
        g_autofree char *id = g_strdup_printf("%.0f", json_member_number(record, "id"));
        json_object_set(pooling->modules, id, json_object_get(record, "build_id"));
    }
    return pooling->second ? follow_plan(pooling, record) : take_stock(pooling, record);
}

static double events_under(const struct pooling *pooling, double quota)
{
    double events = 0;
    for (guint i = 0; i < pooling->runs->len; i += pooling->stride) {
        const struct stock *stock = stock_of(pooling, i);
        events += stock->whole ? stock->events : fmin(stock->events, quota);
    }
    return events;
}

/* Cutting a run short keeps its host in the report, and so comes before leaving runs out. */
static void share_out(struct pooling *pooling)
{
    double whole_events = events_under(pooling, 0);
    double room = fmax(pooling->most_events, fmin(whole_events, PROFILE_MAX_EVENTS));
    while (pooling->stride < pooling->runs->len && events_under(pooling, pooling->least_events) > room)
        pooling->stride++;
    for (pooling->quota = room;
         pooling->quota > pooling->least_events && events_under(pooling, pooling->quota) > room;)
        pooling->quota = fmax(floor(0.95 * pooling->quota), pooling->least_events);
}

bool pooling_plan(struct pooling *pooling)
{
    pooling->second = true;
    pooling->run = 0;
    if (overflows(pooling))
        share_out(pooling);
    return (pooling->runs->len > 1 && namebook_settle(pooling->names) > 0) || overflows(pooling);
}

void pooling_warn(const struct pooling *pooling, struct profile *profile)
{
    guint cut = 0, borrowers = 0, all = pooling->runs->len;
    for (guint i = 0; i < all; i += pooling->stride) {
        cut += !stock_of(pooling, i)->whole && stock_of(pooling, i)->events > pooling->quota;
        borrowers += stock_of(pooling, i)->borrows;
    }
    if (pooling->stride > 1)
        profile_warn(profile, "some-runs",
                     "Only %u of the %u runs fit into one report, taken at even steps. To compare all hosts, "
                     "report on fewer at a time.",
                     (all + pooling->stride - 1) / pooling->stride, all);
    if (cut)
        profile_warn(
            profile, "cut-recordings",
            "So that all fit into one report, %u recordings were cut to about their first %.0f events.", cut,
            pooling->quota);
    if (borrowers)
        profile_warn(
            profile, "borrowed-names",
            "%u of the runs lacked symbols, and got their names from runs of the same build. There, "
            "inlined functions count as their callers, so their own gains come out too low. Install the "
            "debug symbols on all hosts.",
            borrowers);
}
