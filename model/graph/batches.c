/* Finds group commits. One visit *leads*: it flushes a log, which also serves all those that *follow*, so the
 * more come at once, the less each costs. A follower sleeps until the leader's thread wakes it, or its event
 * loop reads it before the flush and answers it after.
 *
 * A label takes part if most of its visits that do not lead follow. A lock with a nap inside looks alike, but
 * never lets several go at once. */
#include "model/graph/serving.h"

/* A turn's naps in one function, with no other sleep, send or receipt between them. */
struct flush {
    uint32_t first, last; /* steps */
    uint32_t owner, function, followers;
};

struct slice_flushes {
    struct flush *flushes;    /* each has the number of its first step */
    uint32_t *latest;         /* by step: the last flush that its lane had ended before it, or NONE */
    uint32_t *led, *followed; /* by exchange, the last flush of each sort, or NONE */
    uint32_t *pools;          /* likewise, that of the thread that read it */
};

/* The visits with one label in one pool, and the flushes in one function. */
struct tally {
    double leaders, followers, crowds; /* the last are flushes with several followers */
};

struct finder {
    struct serving *serving;
    GHashTable *sorts, *numbers, *batches;
    doubles visits; /* by sort */
    TABLE(struct tally) tallies;
};

static void list_flushes(const struct graph *graph, const struct served_slice *served,
                         struct slice_flushes *found)
{
    const struct graph_slice *slice = served->slice;
    table_foreach(lane, &slice->lanes) {
        uint32_t latest = NONE;
        bool goes_on = false;
        for (uint32_t i = lane->first_step; i != NO_STEP; i = step_at(slice, i)->next) {
            const struct step_facts *facts = facts_at(slice, i);
            const struct step_use *use = &served->uses[i];
            found->latest[i] = latest;
            if (!sleeps_by_itself(facts) || !facts->stack || use->owner == NONE || use->idle) {
                goes_on &= !facts->slept && use->transfer == NONE;
                continue;
            }
            uint32_t function = g_array_index(graph->recording->stacks, uint32_t, facts->stack);
            if (!goes_on || found->flushes[latest].function != function)
                found->flushes[latest = found->led[use->owner] = i] =
                    (struct flush){i, i, use->owner, function, 0};
            found->flushes[latest].last = i;
            goes_on = true;
        }
    }
}

/* The flush whose end a step slept through, until that thread woke it; or NONE. */
static uint32_t flush_awaited(const struct served_slice *served, const struct slice_flushes *found,
                              uint32_t step)
{
    const struct step_facts *facts = facts_at(served->slice, step);
    if (!facts->slept || facts->waker == NO_STEP || served->uses[step].idle ||
        step_at(served->slice, step)->message)
        return NONE;
    uint32_t flush = found->latest[facts->waker];
    return flush != NONE &&
                   facts_at(served->slice, found->flushes[flush].last)->at_ns > asleep_at(served->slice, step)
               ? flush
               : NONE;
}

/* The flush that a turn's thread made for another, between reading the turn's visit and answering it. */
static uint32_t flush_passed(const struct served_slice *served, const struct slice_flushes *found,
                             const struct turn *turn)
{
    const struct graph_slice *slice = served->slice;
    const struct exchange *visit = &served->exchanges.rows[turn->owner];
    uint32_t flush = found->latest[turn->first];
    if (!visit->whole || flush == NONE || found->led[turn->owner] != NONE)
        return NONE;
    uint32_t read = transfer_at(served, visit->first)->step,
             sent = transfer_at(served, visit->replies[REPLY_FIRST])->step;
    bool plain =
        served->uses[sent].turn == turn - served->turns.rows && lane_of(slice, read) == lane_of(slice, sent);
    return plain && flush != found->latest[read] &&
                   found->latest[found->flushes[flush].first] == found->latest[read]
               ? flush
               : NONE;
}

static struct slice_flushes find_flushes(const struct serving *serving, const struct served_slice *served)
{
    uint32_t count = served->exchanges.count;
    struct slice_flushes found = {.flushes = zeroed(struct flush, served->slice->facts.count),
                                  .latest = none_of(served->slice->facts.count),
                                  .led = none_of(count),
                                  .followed = none_of(count),
                                  .pools = none_of(count)};
    list_flushes(serving->graph, served, &found);
    table_foreach(turn, &served->turns) {
        uint32_t *followed = &found.followed[turn->owner], flush = flush_passed(served, &found, turn);
        *followed = flush == NONE ? *followed : flush;
        turn_foreach(step, served, turn)
        {
            flush = flush_awaited(served, &found, step);
            *followed = flush == NONE ? *followed : flush;
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        const struct exchange *visit = &served->exchanges.rows[i];
        if (visit->served && visit->whole)
            found.pools[i] =
                serving->pool_of[lane_of(served->slice, transfer_at(served, visit->first)->step)->thread];
        if (found.led[i] == NONE && found.followed[i] != NONE)
            found.flushes[found.followed[i]].followers++;
    }
    return found;
}

/* A visit's own flush, or else the one that it followed; or NULL. */
static const struct flush *flush_of(const struct slice_flushes *found, uint32_t visit)
{
    uint32_t flush = found->led[visit] == NONE ? found->followed[visit] : found->led[visit];
    return flush == NONE ? NULL : &found->flushes[flush];
}

/* The count of those with its pool and label. */
static double *visits_like(struct finder *finder, const struct served_slice *served,
                           const struct slice_flushes *found, uint32_t visit)
{
    return pair_row(&finder->visits, finder->sorts, found->pools[visit], served->exchanges.rows[visit].label);
}

static void count_visits(struct finder *finder, const struct served_slice *served,
                         const struct slice_flushes *found)
{
    for (uint32_t i = 0; i < served->exchanges.count; i++) {
        if (found->pools[i] == NONE)
            continue;
        const struct flush *flush = flush_of(found, i);
        double *visits = visits_like(finder, served, found, i);
        ++*visits;
        if (!flush)
            continue;
        struct tally *tally =
            pair_row(&finder->tallies, finder->numbers, visits - finder->visits.rows, flush->function);
        tally->leaders += flush->owner == i;
        tally->followers += flush->owner != i;
        tally->crowds += flush->owner == i && flush->followers > 1;
    }
}

/* A visit's batch plus 1, or 0. */
static uint32_t batch_of(struct finder *finder, const struct served_slice *served,
                         const struct slice_flushes *found, uint32_t visit)
{
    const struct flush *flush = found->pools[visit] == NONE ? NULL : flush_of(found, visit);
    if (!flush)
        return 0;
    const double *like = visits_like(finder, served, found, visit);
    const struct tally *tally =
        pair_row(&finder->tallies, finder->numbers, like - finder->visits.rows, flush->function);
    if (tally->crowds < MIN_CASES || tally->followers < ROUNDS_SHARE * (*like - tally->leaders))
        return 0;
    struct visits *visits = &finder->serving->graph->visits;
    struct batch_facts *batch =
        pair_row(&visits->batches, finder->batches, found->pools[visit], flush->function);
    batch->pool = found->pools[visit];
    batch->stack = facts_at(served->slice, flush->last)->stack;
    return batch - visits->batches.rows + 1;
}

static void mark_members(struct finder *finder, struct served_slice *served,
                         const struct slice_flushes *found)
{
    for (uint32_t i = 0; i < served->exchanges.count; i++) {
        struct exchange *visit = &served->exchanges.rows[i];
        visit->batch = batch_of(finder, served, found, i);
        visit->leader = visit->batch ? flush_of(found, i)->owner : NONE;
    }
    table_foreach(turn, &served->turns) {
        if (!served->exchanges.rows[turn->owner].batch)
            continue;
        const struct flush *flush = flush_of(found, turn->owner);
        bool flushing = false;
        turn->follows = flush_passed(served, found, turn) != NONE;
        turn_foreach(step, served, turn)
        {
            flushing |= step == flush->first;
            if (flushing && facts_at(served->slice, step)->slept)
                served->uses[step].batching = BATCH_LEADS;
            else if (flush_awaited(served, found, step) != NONE)
                served->uses[step].batching = BATCH_FOLLOWS;
            flushing &= step != flush->last;
        }
    }
}

void batches_find(struct serving *serving)
{
    g_autoptr(GHashTable) sorts = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) batches = g_hash_table_new(NULL, NULL);
    struct finder finder = {.serving = serving, .sorts = sorts, .numbers = numbers, .batches = batches};
    auto_free struct slice_flushes *all = zeroed(struct slice_flushes, serving->slices.count);
    for (uint32_t i = 0; i < serving->slices.count; i++) {
        all[i] = find_flushes(serving, &serving->slices.rows[i]);
        count_visits(&finder, &serving->slices.rows[i], &all[i]);
    }
    for (uint32_t i = 0; i < serving->slices.count; i++) {
        mark_members(&finder, &serving->slices.rows[i], &all[i]);
        free(all[i].flushes);
        free(all[i].latest);
        free(all[i].led);
        free(all[i].followed);
        free(all[i].pools);
    }
    free(finder.visits.rows);
    free(finder.tallies.rows);
}
