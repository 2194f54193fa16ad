/* Finds the visit that made each call. It is one of the same process that is open for the whole of the call.
 * Of several, it is the one that the thread answers next, or else the one that has been ready for longest. A
 * thread that blocks thus keeps its own, and an event loop takes its visits in order. */
#include "model/graph/serving.h"

#define MOST_TRIED 64 /* of the visits that are ready */

struct open_visit {
    GList link; /* among its process's ready ones: those that have no call under way */
    bool ready;
    uint32_t calls;
    uint32_t lane; /* that last received for it */
};

struct finder {
    struct served_slice *served;
    struct open_visit *visits;           /* by exchange */
    GHashTable *ready;                   /* a GQueue by process */
    uint32_t *next_served;               /* by transfer: its lane's next on an accepted socket, or NONE */
    uint32_t *first_served, *last_owner; /* by lane */
};

static uint32_t lane_at(const struct served_slice *served, uint32_t transfer)
{
    return step_at(served->slice, transfer_at(served, transfer)->step)->lane;
}

static GQueue *ready_in(struct finder *finder, uint32_t process)
{
    GQueue *queue = g_hash_table_lookup(finder->ready, GUINT_TO_POINTER(process));
    if (!queue)
        g_hash_table_insert(finder->ready, GUINT_TO_POINTER(process), queue = g_new0(GQueue, 1));
    return queue;
}

static void set_ready(struct finder *finder, uint32_t index, bool ready)
{
    struct open_visit *visit = &finder->visits[index];
    GQueue *queue = ready_in(finder, finder->served->exchanges.rows[index].process);
    visit->link.data = GUINT_TO_POINTER(index);
    if (ready != visit->ready)
        (ready ? g_queue_push_tail_link : g_queue_unlink)(queue, &visit->link);
    visit->ready = ready;
}

static bool spans(const struct served_slice *served, uint32_t index, const struct exchange *call)
{
    const struct exchange *visit = index == NONE ? NULL : &served->exchanges.rows[index];
    return visit && visit->process == call->process && (visit->first == NONE || visit->first < call->first) &&
           visit->end_ns >= call->end_ns;
}

static uint32_t choose_parent(struct finder *finder, const struct exchange *call)
{
    const struct served_slice *served = finder->served;
    uint32_t lane = lane_at(served, call->first), chosen = NONE, tried = 0;
    uint32_t next = finder->next_served[call->whole ? call->replies[REPLY_LAST] : call->first];
    uint32_t answered = next != NONE && transfer_at(served, next)->sent ? served->exchange_of[next] : NONE;
    if (spans(served, answered, call) && !finder->visits[answered].calls)
        return answered;
    /* A thread that has answered its last in the slice works for one whose reply comes after the slice. */
    bool too_late = next == NONE && finder->first_served[lane] != NONE;
    for (const GList *link = ready_in(finder, call->process)->head; link && tried++ < MOST_TRIED;
         link = link->next) {
        uint32_t index = GPOINTER_TO_UINT(link->data);
        if (!spans(served, index, call) || (too_late && served->exchanges.rows[index].end_ns != INT64_MAX))
            continue;
        if (finder->visits[index].lane == lane)
            return index;
        chosen = chosen == NONE ? index : chosen;
    }
    /* A visit may make several calls side by side. */
    uint32_t last = finder->last_owner[lane];
    return spans(served, last, call) && (chosen == NONE || last == answered) ? last : chosen;
}

static void read_transfer(struct finder *finder, uint32_t at)
{
    struct served_slice *served = finder->served;
    struct exchange *exchange = &served->exchanges.rows[served->exchange_of[at]];
    if (!exchange->served && exchange->first == at)
        exchange->parent = choose_parent(finder, exchange);
    uint32_t owner = finder->last_owner[lane_at(served, at)] = transfer_owner(served, at);
    if (owner == NONE)
        return;
    struct open_visit *visit = &finder->visits[owner];
    bool ends = exchange->end_ns != INT64_MAX && exchange->replies[REPLY_LAST] == at;
    if (!exchange->served)
        visit->calls += (exchange->first == at) - ends;
    visit->lane = lane_at(served, at);
    set_ready(finder, owner, !visit->calls && !(exchange->served && ends));
}

void callers_find(struct served_slice *served)
{
    uint32_t count = served->slice->transfers.count, lanes = served->slice->lanes.count;
    auto_free struct open_visit *visits = zeroed(struct open_visit, served->exchanges.count);
    auto_free uint32_t *numbers = zeroed(uint32_t, (size_t)count + 2 * (size_t)lanes);
    g_autoptr(GHashTable) ready = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct finder finder = {served, visits, ready, numbers, numbers + count, numbers + count + lanes};
    for (uint32_t i = 0; i < lanes; i++)
        finder.first_served[i] = finder.last_owner[i] = NONE;
    for (uint32_t i = count; i-- > 0;) {
        finder.next_served[i] = finder.first_served[lane_at(served, i)];
        if (served->exchange_of[i] != NONE && served->exchanges.rows[served->exchange_of[i]].served)
            finder.first_served[lane_at(served, i)] = i;
    }
    for (uint32_t i = 0; i < count; i++)
        if (served->exchange_of[i] != NONE)
            read_transfer(&finder, i);
}
