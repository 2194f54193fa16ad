/* Finds the visit that made each call. It is one of the same process that is open for the whole of the call.
 * Of several, it is the one that the thread answers next, or else the one that has been ready for longest. A
 * thread that blocks thus keeps its own, and an event loop takes its visits in order.
 *
 * A loop's visit that awaits a timer seems ready too. So a first round learns which labels make which calls,
 * by giving each to the visit that is answered soonest. Later rounds prefer one that still lacks such a call.
 */
#include "model/graph/serving.h"

#define MOST_TRIED 64 /* of the visits that are ready */
#define ROUNDS 3

struct open_visit {
    GList link; /* among its process's ready ones: those that have no call under way */
    bool ready;
    uint32_t calls, made; /* under way, and so far */
    uint32_t lane;        /* that last received for it */
};

/* Of the whole visits with one label: their calls with one label, or with NONE all of them. */
struct habit {
    double calls, visits;
};

struct finder {
    struct served_slice *served;
    struct open_visit *visits;           /* by exchange */
    GHashTable *ready;                   /* a GQueue by process */
    uint32_t *next_served;               /* by transfer: its lane's next on an accepted socket, or NONE */
    uint32_t *first_served, *last_owner; /* by lane */
    bool learning;
    GHashTable *numbers; /* of `habits` */
    TABLE(struct habit) habits;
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

static uint32_t choose_by_order(struct finder *finder, const struct exchange *call)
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

static struct habit *habit_of(struct finder *finder, uint32_t visit, uint32_t call_label)
{
    return pair_row(&finder->habits, finder->numbers, finder->served->exchanges.rows[visit].label,
                    call_label);
}

static bool lacks(struct finder *finder, uint32_t visit, const struct exchange *call)
{
    struct habit all = *habit_of(finder, visit, NONE);
    return habit_of(finder, visit, call->label)->calls > ROUNDS_SHARE * all.visits &&
           all.calls > (finder->visits[visit].made + ROUNDS_SHARE) * all.visits;
}

static bool fits_better(struct finder *finder, uint32_t one, uint32_t other, const struct exchange *call)
{
    const struct exchange *all = finder->served->exchanges.rows;
    return finder->learning ? all[one].end_ns < all[other].end_ns
                            : lacks(finder, one, call) && !lacks(finder, other, call);
}

static uint32_t choose_parent(struct finder *finder, const struct exchange *call)
{
    uint32_t chosen = choose_by_order(finder, call), tried = 0, lane = lane_at(finder->served, call->first);
    if (chosen == NONE || finder->served->exchanges.rows[chosen].first == NONE ||
        finder->visits[chosen].lane != lane)
        return chosen;
    for (const GList *link = ready_in(finder, call->process)->head; link && tried++ < MOST_TRIED;
         link = link->next) {
        uint32_t index = GPOINTER_TO_UINT(link->data);
        if (finder->visits[index].lane == lane && spans(finder->served, index, call) &&
            fits_better(finder, index, chosen, call))
            chosen = index;
    }
    return chosen;
}

static void learn_habits(struct finder *finder)
{
    const struct exchange *all = finder->served->exchanges.rows;
    table_foreach(habit, &finder->habits)
        *habit = (struct habit){0};
    table_foreach(exchange, &finder->served->exchanges) {
        if (exchange->served && exchange->whole)
            habit_of(finder, exchange - all, NONE)->visits++;
        if (exchange->served || exchange->parent == NONE || !all[exchange->parent].whole)
            continue;
        habit_of(finder, exchange->parent, NONE)->calls++;
        habit_of(finder, exchange->parent, exchange->label)->calls++;
    }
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
    visit->made += !exchange->served && exchange->first == at;
    visit->lane = lane_at(served, at);
    set_ready(finder, owner, !visit->calls && !(exchange->served && ends));
}

void callers_find(struct served_slice *served)
{
    uint32_t count = served->slice->transfers.count, lanes = served->slice->lanes.count;
    auto_free struct open_visit *visits = zeroed(struct open_visit, served->exchanges.count);
    auto_free uint32_t *numbers = zeroed(uint32_t, (size_t)count + 2 * (size_t)lanes);
    g_autoptr(GHashTable) ready = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) habits = g_hash_table_new(NULL, NULL);
    struct finder finder = {
        served, visits, ready, numbers, numbers + count, numbers + count + lanes, .numbers = habits};
    for (uint32_t i = 0; i < lanes; i++)
        finder.first_served[i] = NONE;
    for (uint32_t i = count; i-- > 0;) {
        finder.next_served[i] = finder.first_served[lane_at(served, i)];
        if (served->exchange_of[i] != NONE && served->exchanges.rows[served->exchange_of[i]].served)
            finder.first_served[lane_at(served, i)] = i;
    }
    bool calls = true;
    for (int round = 0; round < ROUNDS && calls; round++) {
        finder.learning = !round;
        memset(visits, 0, served->exchanges.count * sizeof(*visits));
        memset(finder.last_owner, 0xff, lanes * sizeof(uint32_t));
        g_hash_table_remove_all(ready);
        for (uint32_t i = 0; i < count; i++)
            if (served->exchange_of[i] != NONE)
                read_transfer(&finder, i);
        learn_habits(&finder);
        calls = false;
        table_foreach(habit, &finder.habits)
            calls |= habit->calls > 0;
    }
    free(finder.habits.rows);
}
