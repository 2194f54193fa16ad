#include "analysis/timers.h"

#include "analysis/handovers.h"
#include "model/graph/stages.h"

#define LONG_PART 0.9 /* of the time in delays. The rest may be in stalls. */
#define SLACK 1.25    /* a timer counts from a clock that was read some time before */

/* The visits with one label. */
struct delays {
    GHashTable *functions; /* the samples of each */
    double samples;
    doubles gaps_ns;    /* before each turn with a delay, from when it could have begun but for that */
    double long_ns;     /* of those */
    double delayed;     /* how many were in those delays, on average */
    double timed;       /* and how many surely in its timers */
    doubles longest_ns; /* each whole visit's longest gap */
    float shortest_ns, usual_ns; /* of its timers */
    bool always;                 /* nearly all its visits have room for the first */
    uint32_t first_timer, timer_count;
};

struct timer {
    const struct profile_path *path;
    double left;          /* of the tasks that await it, those that no sort has taken */
    const char *function; /* the innermost that is some sort's, or NULL */
};

struct sharer {
    struct graph *graph;
    uint32_t looks;
    GHashTable *numbers;
    TABLE(struct delays) sorts;
    TABLE(struct timer) timers;
};

void timers_count_functions(GHashTable *sums, const struct profile_path *path, double amount)
{
    ptr_array_foreach(const struct profile_frame, frame, path->frames)
        if (frame_is_own(frame))
            sums_add(sums, frame->function, amount);
}

static struct delays *sort_of(struct sharer *sharer, const struct visit *visit)
{
    struct delays *sort =
        pair_row(&sharer->sorts, sharer->numbers, 0, sharer->graph->visits.asks.rows[visit->first_ask].label);
    sort->functions = sort->functions ?: sums_new();
    return sort;
}

/* 0 unless it begins a turn that follows no call. */
static float gap_before(const struct visit_leg *legs, const struct visit_leg *leg)
{
    return leg->begins && leg->call == NONE
               ? leg->start_ns - (leg->after == NONE ? 0 : legs[leg->after].end_ns)
               : 0;
}

static void read_visit(struct sharer *sharer, const struct profile_recording *recording,
                       const struct visit *visit)
{
    const struct graph *graph = sharer->graph;
    const struct visit_leg *legs = graph->visits.legs.rows + visit->first_leg;
    struct delays *sort = sort_of(sharer, visit);
    float longest_ns = 0;
    for (const struct visit_leg *leg = legs; leg < legs + visit->leg_count; leg++) {
        longest_ns = fmaxf(longest_ns, gap_before(legs, leg));
        for (uint32_t i = leg->first_sample; i < leg->first_sample + leg->sample_count; i++)
            timers_count_functions(
                sort->functions,
                recording->paths->pdata[graph->samples.rows[graph->visits.samples.rows[i]].stack - 1], 1);
        sort->samples += leg->sample_count;
        if (gap_before(legs, leg) <= 0 || leg->delay_ns <= 0)
            continue;
        table_add(&sort->gaps_ns, gap_before(legs, leg));
        sort->delayed += leg->delay_ns / graph->script.facts.replayed_ns;
    }
    if (visit->whole)
        table_add(&sort->longest_ns, longest_ns);
}

static double long_of(doubles *gaps_ns)
{
    double left_ns = 0;
    table_sort(gaps_ns, doubles_ascending);
    table_foreach(gap_ns, gaps_ns)
        left_ns += LONG_PART * *gap_ns;
    table_foreach(gap_ns, gaps_ns)
        if ((left_ns -= *gap_ns) <= 0)
            return *gap_ns;
    return 0;
}

static bool runs(const struct delays *sort, const char *function)
{
    const double *samples = g_hash_table_lookup(sort->functions, function);
    return samples && *samples >= TIMERS_OWN_SHARE * sort->samples;
}

static const char *function_of(const struct sharer *sharer, const struct profile_path *path)
{
    ptr_array_foreach(const struct profile_frame, frame, path->frames)
        table_foreach(sort, &sharer->sorts)
            if (frame_is_own(frame) && sort->gaps_ns.count && runs(sort, frame->function))
                return frame->function;
    return NULL;
}

static double length_of(const struct timer *timer)
{
    return timer->path->timers_ns / timer->path->timers;
}

/* A task that a request has started for itself does not know its handler, and is a *stranger*. */
static double offer_of(const struct timer *timer, const struct delays *sort, bool strangers)
{
    bool fits = timer->function ? runs(sort, timer->function) : strangers;
    return fits && length_of(timer) <= SLACK * sort->long_ns ? timer->left : 0;
}

static double on_offer(const struct sharer *sharer, const struct delays *sort, bool strangers)
{
    double sum = 0;
    table_foreach(timer, &sharer->timers)
        sum += offer_of(timer, sort, strangers);
    return sum;
}

COMPARATOR(largest_first, struct timer_share, ORDER(b.share, a.share) ?: ORDER(a.stack, b.stack));

/* What the timers do not explain is a queue behind them, as for a lock that is held meanwhile. */
static void take_timers(struct sharer *sharer, struct delays *sort)
{
    struct visits *visits = &sharer->graph->visits;
    bool strangers = on_offer(sharer, sort, false) < ROUNDS_SHARE * sort->delayed;
    double offered = on_offer(sharer, sort, strangers);
    sort->timed = fmin(offered, sort->delayed);
    sort->shortest_ns = INFINITY;
    sort->first_timer = visits->timers.count;
    table_foreach(timer, &sharer->timers) {
        double offer = offer_of(timer, sort, strangers);
        if (offer <= 0)
            continue;
        table_add(&visits->timers, timer->path->id, (float)(offer / offered), (float)length_of(timer));
        sort->usual_ns += (float)(length_of(timer) * offer / offered);
        timer->left -= sort->timed * offer / offered;
        sort->shortest_ns = fminf(sort->shortest_ns, (float)length_of(timer));
        sort->timer_count++;
    }
    if (!sort->timer_count)
        return;
    double roomy = 0;
    table_foreach(gap_ns, &sort->longest_ns)
        roomy += *gap_ns * SLACK >= sort->shortest_ns;
    sort->always = roomy >= LONG_PART * sort->longest_ns.count;
    struct timer_share *shares = visits->timers.rows + sort->first_timer;
    qsort(shares, sort->timer_count, sizeof(*shares), largest_first);
    /* The looks leave that much of the largest share open. */
    sort->timed *= 1 - fmin(sqrt(fmax(1 - shares->share, 0) / (shares->share * (double)sharer->looks)), 1);
}

/* A delay ends when its loop was last woken. A timer may have run out later, while that was busy. */
static void name_delays(struct sharer *sharer, const struct visit *visit)
{
    struct visit_leg *legs = sharer->graph->visits.legs.rows + visit->first_leg;
    const struct delays *sort = sort_of(sharer, visit);
    for (struct visit_leg *leg = legs; sort->timer_count && leg < legs + visit->leg_count; leg++) {
        float gap_ns = gap_before(legs, leg);
        if ((sort->always ? gap_ns : leg->delay_ns) * SLACK < sort->shortest_ns)
            continue;
        leg->delay_ns = fmaxf(leg->delay_ns, fminf(gap_ns, sort->usual_ns));
        leg->timed_ns = (float)(leg->delay_ns * sort->timed / sort->delayed);
        leg->first_timer = sort->first_timer;
        leg->timer_count = sort->timer_count;
    }
}

COMPARATOR(shortest_first, struct delays *, ORDER(a->long_ns, b->long_ns) ?: ORDER(a, b));

void timers_share_out(const struct profile_recording *recording, struct graph *graph)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    struct sharer sharer = {graph, recording->timer_looks, .numbers = numbers};
    ptr_array_foreach(const struct profile_path, path, recording->paths)
        if (path->timers > 0)
            table_add(&sharer.timers, path, path->timers / recording->timer_looks, NULL);
    if (!sharer.timers.count)
        return;
    table_foreach(visit, &graph->visits.visits)
        if (visit->candidate)
            read_visit(&sharer, recording, visit);
    table_foreach(timer, &sharer.timers)
        timer->function = function_of(&sharer, timer->path);
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    table_foreach(sort, &sharer.sorts) {
        sort->long_ns = long_of(&sort->gaps_ns);
        g_ptr_array_add(order, sort);
    }
    /* Those with short delays have the least choice. */
    g_ptr_array_sort(order, shortest_first);
    ptr_array_foreach(struct delays, sort, order)
        take_timers(&sharer, sort);
    table_foreach(visit, &graph->visits.visits)
        if (visit->candidate)
            name_delays(&sharer, visit);
    table_foreach(sort, &sharer.sorts) {
        g_hash_table_unref(sort->functions);
        free(sort->gaps_ns.rows);
        free(sort->longest_ns.rows);
    }
    free(sharer.sorts.rows);
    free(sharer.timers.rows);
}
