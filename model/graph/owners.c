/* Decides which visit each step worked for. A thread's sends and receipts say so for some moments, and the
 * steps in the *gap* between two of those belong to one or the other. Where a thread idles, its work for the
 * first has ended. A thread that uses no socket works for whomever it wakes. */
#include "model/graph/serving.h"

/* The steps of one lane after one transfer, up to and with the next. Either transfer may be NONE. */
struct gap {
    uint32_t from, to;
    uint32_t first, last;
    int64_t ready_ns; /* from when on the second could have been made */
};

typedef TABLE(struct gap) gaps;

#define gap_foreach(step, served, gap) turn_foreach(step, served, gap)

static gaps find_gaps(const struct served_slice *served)
{
    const struct graph_slice *slice = served->slice;
    gaps found = {0};
    auto_free uint32_t *lasts = zeroed(uint32_t, slice->lanes.count); /* the transfer plus 1 */
    auto_free int64_t *ready_ns = zeroed(int64_t, served->exchanges.count);
    for (uint32_t i = 0; i < slice->transfers.count; i++) {
        const struct transfer *transfer = transfer_at(served, i);
        uint32_t owner = transfer_owner(served, i), lane = step_at(slice, transfer->step)->lane;
        uint32_t from = lasts[lane] - 1;
        if (owner == NONE)
            continue;
        table_add(&found, from, i,
                  from == NONE ? slice->lanes.rows[lane].first_step
                               : step_at(slice, transfer_at(served, from)->step)->next,
                  transfer->step, transfer->came_ns >= 0 ? transfer->came_ns : ready_ns[owner]);
        ready_ns[owner] = transfer->at_ns;
        lasts[lane] = i + 1;
    }
    for (uint32_t lane = 0; lane < slice->lanes.count; lane++)
        if (lasts[lane])
            table_add(&found, lasts[lane] - 1, NONE,
                      step_at(slice, transfer_at(served, lasts[lane] - 1)->step)->next,
                      slice->lanes.rows[lane].last_step, INT64_MAX);
    return found;
}

/* By group and place, how much more often a sleep there was for the next visit than within one. */
struct votes {
    const struct graph *graph;
    GHashTable *numbers;
    TABLE(int64_t) balances;
};

static int64_t *balance_at(struct votes *votes, const struct graph_slice *slice, uint32_t step)
{
    bool for_reply = wait_call_at(votes->graph->recording, facts_at(slice, step)->stack) == WAIT_CONNECTED;
    return pair_row(&votes->balances, votes->numbers,
                    2 * recorded_thread_of(votes->graph, slice, step)->group + for_reply,
                    facts_at(slice, step)->to);
}

static void vote(struct votes *votes, const struct served_slice *served, const struct gap *gap)
{
    const struct graph_slice *slice = served->slice;
    uint32_t owner = transfer_owner(served, gap->to);
    if (gap->from == NONE || owner == NONE || owner == transfer_owner(served, gap->from))
        return;
    bool arrives = served->exchanges.rows[owner].first == gap->to;
    gap_foreach(step, served, gap)
    {
        const struct step_facts *facts = facts_at(slice, step);
        bool for_work = !sleeps_by_itself(facts) && !sleeps_for_lock(votes->graph, slice, step);
        /* A loop that goes on to another visit may have polled for that one's timer or helper. A peer's
         * sleeps have no stacks. */
        bool polls = facts->stack ? wait_call_at(votes->graph->recording, facts->stack) == WAIT_POLL
                                  : facts->end == ENDED_BY_TIMER;
        if (facts->slept && (facts->at_ns >= gap->ready_ns || (arrives && for_work)))
            *balance_at(votes, slice, step) +=
                for_work && (arrives || asleep_at(slice, step) <= gap->ready_ns) ? 1 : polls - 1;
    }
}

/* A thread that has no task to run waits for none of those that are parked. */
static bool in_scheduler(const struct recording *recording, uint32_t stack)
{
    return stack && g_array_index(recording->stacks, uint32_t, stack) == recording->scheduler;
}

static void give(struct served_slice *served, const struct gap *gap, uint32_t owner)
{
    gap_foreach(step, served, gap) served->uses[step].owner = owner;
}

/* Returns false if it could be either's: an event loop may serve what it has just read, or first answer what
 * it read before. */
static bool share_out(struct votes *votes, struct served_slice *served, const struct gap *gap)
{
    const struct graph_slice *slice = served->slice;
    uint32_t before = transfer_owner(served, gap->from), after = transfer_owner(served, gap->to);
    uint32_t last_idle = NO_STEP;
    gap_foreach(step, served, gap)
    {
        const struct step_facts *facts = facts_at(slice, step);
        served->uses[step].owner = last_idle == NO_STEP ? before : NONE;
        served->uses[step].idle =
            (facts->slept || (gap->to == NONE && step == gap->last && facts->to)) &&
            (!facts->to || facts->birth || in_scheduler(votes->graph->recording, facts->stack) ||
             *balance_at(votes, slice, step) > 0);
        last_idle = served->uses[step].idle ? step : last_idle;
    }
    if (last_idle != NO_STEP) {
        if (last_idle != gap->last)
            give(served, &(struct gap){.first = step_at(slice, last_idle)->next, .last = gap->last}, after);
        return true;
    }
    if (gap->to == NONE || before == after || !transfer_at(served, gap->to)->sent)
        return true;
    if (gap->from != NONE && !transfer_at(served, gap->from)->sent) {
        give(served, gap, NONE);
        return false;
    }
    give(served, gap, after);
    return true;
}

/* Such a gap goes to the visit that lacks more of the CPU time that its label usually takes. */
static void settle(struct served_slice *served, const gaps *unclear)
{
    const struct graph_slice *slice = served->slice;
    auto_free double *cpu_ns = zeroed(double, served->exchanges.count);
    auto_free bool *doubtful = zeroed(bool, served->exchanges.count);
    for (uint32_t i = 0; i < slice->facts.count; i++)
        if (served->uses[i].owner != NONE)
            cpu_ns[served->uses[i].owner] += step_at(slice, i)->run_ns;
    table_foreach(gap, unclear)
        doubtful[transfer_owner(served, gap->from)] = doubtful[transfer_owner(served, gap->to)] = true;
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    auto_free TABLE(struct sum) usual = {0};
    for (uint32_t i = 0; i < served->exchanges.count; i++) {
        const struct exchange *exchange = &served->exchanges.rows[i];
        struct sum *sum = pair_row(&usual, numbers, exchange->process, exchange->label);
        if (exchange->served && exchange->whole && !doubtful[i])
            *sum = (struct sum){sum->total + cpu_ns[i], sum->count + 1};
    }
    table_foreach(gap, unclear) {
        uint32_t owners[] = {transfer_owner(served, gap->from), transfer_owner(served, gap->to)};
        double lacks_ns[2];
        for (int i = 0; i < 2; i++) {
            const struct exchange *exchange = &served->exchanges.rows[owners[i]];
            const struct sum *sum = pair_row(&usual, numbers, exchange->process, exchange->label);
            lacks_ns[i] = (sum->count ? sum->total / sum->count : INFINITY) - cpu_ns[owners[i]];
        }
        uint32_t owner = owners[lacks_ns[1] > lacks_ns[0]];
        give(served, gap, owner);
        gap_foreach(step, served, gap) cpu_ns[owner] += step_at(slice, step)->run_ns;
    }
}

/* From the last step back, so that it follows a chain of helpers. */
static void claim_helpers(const struct graph *graph, struct served_slice *served)
{
    const struct graph_slice *slice = served->slice;
    for (uint32_t wait = slice->facts.count; wait-- > 0;) {
        uint32_t waker = facts_at(slice, wait)->waker, next = step_at(slice, wait)->next;
        if (waker == NO_STEP || next == NO_STEP || served->uses[next].owner == NONE ||
            sleeps_for_exchange(served, wait) || !lane_of(slice, waker)->candidate ||
            sleeps_for_lock(graph, slice, wait))
            continue;
        uint32_t owner = served->uses[next].owner;
        int64_t start_ns = served->exchanges.rows[owner].start_ns;
        for (uint32_t step = waker; step != NO_STEP && served->uses[step].owner == NONE;
             step = facts_at(slice, step)->before) {
            const struct step_facts *facts = facts_at(slice, step);
            served->uses[step].idle |= facts->slept && !sleeps_for_lock(graph, slice, step) &&
                                       (!sleeps_by_itself(facts) || asleep_at(slice, step) < start_ns);
            if (served->uses[step].idle || step_start_ns(slice, step) < start_ns)
                break;
            served->uses[step].owner = owner;
        }
        served->uses[waker].awaited |= served->uses[waker].owner == owner;
    }
}

COMPARATOR(by_owner_and_start, struct turn, ORDER(a.owner, b.owner) ?: ORDER(a.start_ns, b.start_ns) ?: ORDER(a.first, b.first));

static void cut_turns(struct served_slice *served)
{
    const struct graph_slice *slice = served->slice;
    table_foreach(lane, &slice->lanes) {
        int64_t idled_ns = 0;
        uint8_t streak = UINT8_MAX;
        for (uint32_t i = lane->first_step, last = NO_STEP; i != NO_STEP;
             last = i, i = step_at(slice, i)->next) {
            const struct step_use *use = &served->uses[i];
            bool woken = last != NO_STEP && served->uses[last].idle;
            if (use->owner != NONE && (last == NO_STEP || woken || served->uses[last].owner != use->owner))
                table_add(&served->turns, .owner = use->owner, .first = i,
                          .start_ns = step_start_ns(slice, i), .idled_ns = idled_ns,
                          .waker = woken ? facts_at(slice, last)->waker : NO_STEP, .lock = NONE,
                          .streak = streak += streak < UINT8_MAX, .woken = woken);
            if (use->owner != NONE) {
                served->turns.rows[served->turns.count - 1].last = i;
                served->turns.rows[served->turns.count - 1].then_idles = use->idle;
            }
            if (use->idle) {
                idled_ns = asleep_at(slice, i) + (int64_t)facts_at(slice, i)->woken_ns;
                streak = 0;
            }
        }
    }
    table_sort(&served->turns, by_owner_and_start);
    table_foreach(turn, &served->turns)
        turn_foreach(step, served, turn) served->uses[step].turn = turn - served->turns.rows;
}

void owners_find(struct serving *serving)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    struct votes votes = {.graph = serving->graph, .numbers = numbers};
    auto_free gaps *all = zeroed(gaps, serving->slices.count);
    for (uint32_t i = 0; i < serving->slices.count; i++) {
        all[i] = find_gaps(&serving->slices.rows[i]);
        table_foreach(gap, &all[i])
            vote(&votes, &serving->slices.rows[i], gap);
    }
    for (uint32_t i = 0; i < serving->slices.count; i++) {
        struct served_slice *served = &serving->slices.rows[i];
        auto_free gaps unclear = {0};
        table_foreach(gap, &all[i])
            if (!share_out(&votes, served, gap))
                table_add(&unclear, gap->from, gap->to, gap->first, gap->last, gap->ready_ns);
        settle(served, &unclear);
        claim_helpers(serving->graph, served);
        jobs_claim(serving->graph, served);
        cut_turns(served);
        free(all[i].rows);
    }
    free(votes.balances.rows);
}
