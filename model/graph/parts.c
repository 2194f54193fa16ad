/* Decides which executors the work depends on. It starts from the one that makes most progress, and takes in
 * each that hands work over to those, or gets it from them:
 *
 * - in most of their rounds, or at a barrier;
 * - or whenever there is some: it waits for them for longer than it naps by itself;
 * - or as their main supplier, which they wait for through its naps.
 *
 * Meeting at a lock is none of these, and neither is stopping the work for a while. */
#include "model/graph/stages.h"

/* The waits of one executor that another ended. */
struct tie {
    uint32_t waiter, waker;
    double count, slept_ns;
    bool barrier;
    bool supplies; /* at one of its places, the waiter gets more from nobody else */
    double stops;  /* the waker's timer rang while the waiter ran, and it then slept through most of what
                      followed */
};

/* The part of a tie that is at one place. */
struct supply {
    uint32_t tie, spot;
    double slept_ns;
};

struct habits {
    double napped_ns, awaited_ns; /* on timers and for outsiders; and what of that others slept through */
    double timers, sends;
    double hand_overs; /* that it gave or got */
    double weight;     /* its greatest part in a point's progress */
    bool needed;       /* it leads whatever else it does */
};

struct finder {
    struct graph *graph;
    struct habits *habits; /* by executor */
    TABLE(struct tie) ties;
    TABLE(struct supply) supplies;
    TABLE(double) spots; /* the most that any one waker, or the outside, ended there */
    GHashTable *tie_numbers, *supply_numbers, *spot_numbers;
    double rounds; /* of the work; by its progress, if that was counted */
    bool counted;
};

/* The sleep is for a resource that another thread held: a lock of the program's, or one of the kernel's. */
static bool awaits_lock(const struct graph *graph, const struct graph_slice *slice, uint32_t step)
{
    const struct step_facts *facts = facts_at(slice, step);
    enum wait_call call = wait_call_at(graph->recording, facts->stack);
    return facts->waker != NO_STEP && !step_at(slice, step)->message && call != WAIT_THREAD &&
           (call == WAIT_LOCK || facts->blocked);
}

static bool is_own_nap(const struct graph_slice *slice, uint32_t step)
{
    return step_at(slice, step)->action == STEP_NAP &&
           (facts_at(slice, step)->end == ENDED_BY_TIMER || facts_at(slice, step)->end == ENDED_BY_OUTSIDER);
}

/* Marks the waker's naps that the wait lasted through. Returns whether it was a stop. */
static bool follow_waker(const struct graph *graph, const struct graph_slice *slice, uint32_t wait,
                         int64_t *marked_ns)
{
    uint32_t emit = facts_at(slice, wait)->waker, at = emit;
    int64_t asleep_ns = asleep_at(slice, wait), emitted_ns = facts_at(slice, emit)->at_ns;
    bool replying = (facts_at(slice, wait)->end == ENDED_BY_PEER || step_at(slice, wait)->message) &&
                    !call_takes_work(wait_call_at(graph->recording, facts_at(slice, wait)->stack));
    for (; at != NO_STEP && facts_at(slice, at)->at_ns > MAX(asleep_ns, *marked_ns);
         at = facts_at(slice, at)->before) {
        facts_at(slice, at)->awaited = true;
        facts_at(slice, at)->replying = replying;
    }
    *marked_ns = MAX(*marked_ns, emitted_ns);
    /* Back to the timer, as long as the waiter has slept for the greater part of the time since. */
    for (; at != NO_STEP && facts_at(slice, at)->at_ns <= asleep_ns &&
           asleep_ns - facts_at(slice, at)->at_ns < emitted_ns - asleep_ns;
         at = facts_at(slice, at)->before)
        if (is_own_nap(slice, at))
            return true;
    return false;
}

static void add_supply(struct finder *finder, uint32_t tie, uint32_t executor, uint32_t place,
                       double slept_ns)
{
    double *most_ns = pair_row(&finder->spots, finder->spot_numbers, executor, place);
    uint32_t spot = most_ns - finder->spots.rows;
    struct supply *supply = pair_row(&finder->supplies, finder->supply_numbers, tie, spot);
    *supply = (struct supply){tie, spot, supply->slept_ns + slept_ns};
    *most_ns = fmax(*most_ns, supply->slept_ns);
}

static void add_wait(struct finder *finder, const struct graph_slice *slice, uint32_t index,
                     int64_t *marked_ns)
{
    struct graph *graph = finder->graph;
    const struct step *step = step_at(slice, index);
    const struct step_facts *facts = facts_at(slice, index);
    uint32_t waiter = executor_of(graph, slice, index), waker = executor_of(graph, slice, step->link);
    struct tie *tie = pair_row(&finder->ties, finder->tie_numbers, waiter, waker);
    /* A message that woke its receiver counts when it is read. */
    double count = !(step->message && facts->slept);
    tie->waiter = waiter;
    tie->waker = waker;
    tie->count += count;
    tie->slept_ns += step->slept_ns;
    tie->barrier |= facts->slept && wait_call_at(graph->recording, facts->stack) == WAIT_BARRIER;
    finder->habits[waiter].hand_overs += count;
    finder->habits[waker].hand_overs += waiter == waker ? 0 : count;
    if (facts->receipt == RECEIPT_ACCEPTED && lane_of(slice, index)->candidate &&
        !lane_of(slice, step->link)->candidate) {
        graph->executors.rows[waker].client = true;
        finder->habits[waker].sends++;
    }
    if (facts->waker == NO_STEP)
        return;
    add_supply(finder, tie - finder->ties.rows, waiter, facts->to, step->slept_ns + 1);
    if (waker)
        tie->stops += follow_waker(graph, slice, index, &marked_ns[step_at(slice, facts->waker)->lane]) &&
                      !step->message;
}

static void read_slice(struct finder *finder, const struct graph_slice *slice)
{
    auto_free int64_t *marked_ns = zeroed(int64_t, slice->lanes.count);
    for (uint32_t i = 0; i < slice->facts.count; i++)
        if (step_at(slice, i)->action == STEP_WAIT && !awaits_lock(finder->graph, slice, i))
            add_wait(finder, slice, i, marked_ns);
    for (uint32_t i = 0; i < slice->facts.count; i++) {
        if (!is_own_nap(slice, i))
            continue;
        struct habits *habits = &finder->habits[executor_of(finder->graph, slice, i)];
        habits->napped_ns += step_at(slice, i)->slept_ns;
        habits->awaited_ns += facts_at(slice, i)->awaited * step_at(slice, i)->slept_ns;
        habits->timers += facts_at(slice, i)->end == ENDED_BY_TIMER;
    }
    table_foreach(request, &slice->script.requests)
        finder->habits[executor_of(finder->graph, slice, request->begin)].needed = true;
}

/* Without a counted point, the CPU time stands for the progress. */
static void weigh(struct finder *finder, const struct recorded_point *point)
{
    const struct graph *graph = finder->graph;
    auto_free double *units = zeroed(double, graph->executors.count);
    double all = 0;
    uint32_t most = 0;
    for (uint32_t i = 0; i < graph->executors.count; i++) {
        const struct executor *executor = &graph->executors.rows[i];
        units[i] =
            (executor->cpu_ns + 1) *
            (point->uncounted ? executor->candidate : executor->rates[point->counter + point->latency]);
        all += units[i];
        most = units[i] > units[most] ? i : most;
    }
    for (uint32_t i = 0; all > 0 && i < graph->executors.count; i++)
        finder->habits[i].weight = fmax(finder->habits[i].weight, units[i] / all);
    finder->habits[most].needed |= all > 0;
    double rounds = point->uncounted ? finder->habits[most].hand_overs : all;
    if (all > 0 && (!finder->rounds || rounds < finder->rounds)) {
        finder->rounds = rounds;
        finder->counted = !point->uncounted;
    }
}

/* How one executor stands to those that are in the work. */
struct standing {
    double waits, waited_ns, gives, stops;
    bool barrier, supplies;
};

static bool joins(const struct finder *finder, uint32_t index, const struct standing *standing)
{
    const struct habits *habits = &finder->habits[index];
    /* A client with a pace of its own is a source, as it would be on another host. */
    if (finder->graph->executors.rows[index].client &&
        (habits->napped_ns > standing->waited_ns || habits->timers >= ROUNDS_SHARE * habits->sends))
        return false;
    double meetings = fmax(standing->waits, standing->gives);
    if (!finder->counted || fabs(meetings - finder->rounds) > sqrt(finder->rounds))
        meetings -= standing->stops;
    return standing->barrier || (meetings > 0 && meetings >= ROUNDS_SHARE * finder->rounds) ||
           (standing->waits > 0 && standing->waited_ns >= habits->napped_ns) ||
           (standing->supplies &&
            habits->napped_ns - habits->awaited_ns <= habits->awaited_ns + standing->waited_ns &&
            standing->stops < ROUNDS_SHARE * standing->gives);
}

/* Returns whether any joined. */
static bool take_in_neighbours(struct finder *finder)
{
    struct executor *executors = finder->graph->executors.rows;
    auto_free struct standing *standings = zeroed(struct standing, finder->graph->executors.count);
    table_foreach(tie, &finder->ties) {
        struct standing *waiter = &standings[tie->waiter], *waker = &standings[tie->waker];
        if (executors[tie->waker].part != PART_BACKGROUND) {
            waiter->waits += tie->count;
            waiter->waited_ns += tie->slept_ns;
            waiter->barrier |= tie->barrier;
        }
        if (executors[tie->waiter].part != PART_BACKGROUND) {
            waker->gives += tie->count;
            waker->stops += tie->stops;
            waker->supplies |= tie->supplies;
            waker->barrier |= tie->barrier;
        }
    }
    bool any = false;
    for (uint32_t i = 1; i < finder->graph->executors.count; i++) {
        if (executors[i].part != PART_BACKGROUND || !joins(finder, i, &standings[i]))
            continue;
        executors[i].part = finder->counted && finder->habits[i].weight > 0 ? PART_LEADS : PART_FOLLOWS;
        any = true;
    }
    return any;
}

/* The weightiest of those that are left over, and that are busier than they nap; or 0. Such a one does work
 * of its own. */
static uint32_t next_leader(const struct finder *finder)
{
    uint32_t best = 0;
    for (uint32_t i = 1; i < finder->graph->executors.count; i++) {
        const struct executor *executor = &finder->graph->executors.rows[i];
        const struct habits *habits = &finder->habits[i];
        if (executor->part == PART_BACKGROUND && habits->napped_ns < executor->cpu_ns &&
            habits->weight > finder->habits[best].weight)
            best = i;
    }
    return best;
}

void parts_find(struct graph *graph)
{
    auto_free struct habits *habits = zeroed(struct habits, graph->executors.count);
    g_autoptr(GHashTable) ties = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) supplies = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) spots = g_hash_table_new(NULL, NULL);
    struct finder finder = {.graph = graph,
                            .habits = habits,
                            .tie_numbers = ties,
                            .supply_numbers = supplies,
                            .spot_numbers = spots};
    table_foreach(slice, &graph->slices)
        read_slice(&finder, slice);
    table_foreach(supply, &finder.supplies)
        finder.ties.rows[supply->tie].supplies |= supply->slept_ns == finder.spots.rows[supply->spot];
    for (guint i = 0; i < graph->recording->points->len; i++)
        weigh(&finder, &g_array_index(graph->recording->points, struct recorded_point, i));
    double most = 0;
    for (uint32_t i = 1; i < graph->executors.count; i++) {
        graph->executors.rows[i].part = habits[i].needed ? PART_LEADS : PART_BACKGROUND;
        graph->executors.rows[i].rival = habits[i].needed;
        most = fmax(most, habits[i].weight);
    }
    for (uint32_t rival = 2;; rival++) {
        while (take_in_neighbours(&finder))
            continue;
        uint32_t leader = next_leader(&finder);
        if (!leader)
            break;
        graph->executors.rows[leader].part = PART_LEADS;
        graph->executors.rows[leader].rival =
            rival <= RIVALS && habits[leader].weight >= ROUNDS_SHARE * most ? rival : 0;
    }
    free(finder.ties.rows);
    free(finder.supplies.rows);
    free(finder.spots.rows);
}
