/* A server may fork for each connection, or replace its workers. Its pool is then not all the threads that
 * ever served, but the most that lived at once. */
#include "model/graph/serving.h"

/* Where its birth or its end was not seen, the slices that it was seen in stand for that. */
struct life {
    int64_t from_ns, to_ns;
    uint32_t socket; /* of its visits: 0 if it has none, and NONE if they have several */
    bool seen, born, ended;
};

struct change {
    int64_t at_ns;
    uint32_t pool;
    int more;
};

struct census {
    int now, most;
    uint32_t brief; /* threads that ended after one connection */
    bool births, ends;
};

static void note_lives(const struct served_slice *served, struct life *lives)
{
    const struct graph_slice *slice = served->slice;
    table_foreach(lane, &slice->lanes) {
        struct life *life = &lives[lane->thread];
        if (lane->first_step == NO_STEP)
            continue;
        if (!life->seen) {
            life->born = facts_at(slice, lane->first_step)->birth;
            life->from_ns = slice->start_ns + (life->born ? facts_at(slice, lane->first_step)->at_ns : 0);
        }
        life->seen = true;
        life->ended = !lane->alive;
        life->to_ns =
            slice->start_ns + (lane->alive ? slice->length_ns : facts_at(slice, lane->last_step)->at_ns);
    }
    table_foreach(turn, &served->turns) {
        uint32_t *own = &lives[lane_of(slice, turn->first)->thread].socket,
                 socket = served->exchanges.rows[turn->owner].socket;
        *own = *own && *own != socket ? NONE : socket;
    }
}

COMPARATOR(by_time, struct change, ORDER(a.at_ns, b.at_ns) ?: b.more - a.more);

void lives_count(struct serving *serving)
{
    struct graph *graph = serving->graph;
    auto_free struct life *lives = zeroed(struct life, graph->threads.count);
    auto_free struct census *pools = zeroed(struct census, graph->visits.pools.count);
    auto_free TABLE(struct change) changes = {0};
    table_foreach(served, &serving->slices)
        note_lives(served, lives);
    for (uint32_t i = 1; i < graph->threads.count; i++) {
        if (!lives[i].socket)
            continue;
        table_add(&changes, lives[i].from_ns, serving->pool_of[i], 1);
        table_add(&changes, lives[i].to_ns, serving->pool_of[i], -1);
        pools[serving->pool_of[i]].brief += lives[i].ended && lives[i].socket != NONE;
        pools[serving->pool_of[i]].births |= lives[i].born;
        pools[serving->pool_of[i]].ends |= lives[i].ended;
    }
    table_sort(&changes, by_time);
    table_foreach(change, &changes) {
        pools[change->pool].now += change->more;
        pools[change->pool].most = MAX(pools[change->pool].most, pools[change->pool].now);
    }
    for (uint32_t i = 0; i < graph->visits.pools.count; i++) {
        struct pool *pool = &graph->visits.pools.rows[i];
        if (!pools[i].births || !pools[i].ends)
            continue;
        /* The thread that starts them may be among them. */
        pool->on_demand = 2 * pools[i].brief > pool->threads;
        pool->per_connection |= pool->on_demand;
        /* A single thread would be taken for an event loop. */
        pool->threads = MAX(pools[i].most, 1 + pool->on_demand);
    }
    for (uint32_t i = 1; i < graph->threads.count; i++)
        if (lives[i].socket)
            serving->seat_of[i] %= graph->visits.pools.rows[serving->pool_of[i]].threads;
}
