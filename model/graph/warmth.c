/* Measures what idling costs. A thread that has slept has cold caches, and warms them over its next turns. So
 * a service needs less CPU time for each request as its load rises, which the recording shows in its own busy
 * moments. */
#include "model/graph/serving.h"
#include "model/replay/traffic.h"

/* What one pool did for one visit. */
struct serving_cost {
    double coldness, cpu_ns;
};

/* The visits with one label in one pool. */
struct contrast {
    uint32_t pool;
    TABLE(struct serving_cost) costs;
    double slope_ns, error_ns; /* of the CPU time, by the coldness */
};

typedef TABLE(struct contrast) contrasts;

static struct contrast *contrast_of(const struct serving *serving, const struct served_slice *served,
                                    const struct turn *turn, GHashTable *numbers, contrasts *all)
{
    const struct exchange *visit = &served->exchanges.rows[turn->owner];
    uint32_t pool = serving->pool_of[lane_of(served->slice, turn->first)->thread];
    struct contrast *contrast = pair_row(all, numbers, pool, visit->label * 64 + visit->count % 64);
    contrast->pool = pool;
    return contrast;
}

/* Going to sleep costs the turn before. A batch's leader does more than the others. */
static void add_visits(const struct serving *serving, const struct served_slice *served, GHashTable *numbers,
                       contrasts *all)
{
    struct serving_cost cost = {0};
    table_foreach(turn, &served->turns) {
        struct contrast *contrast = contrast_of(serving, served, turn, numbers, all);
        const struct exchange *visit = &served->exchanges.rows[turn->owner];
        turn_foreach(step, served, turn) cost.cpu_ns += step_at(served->slice, step)->run_ns;
        cost.coldness += coldness_of(turn->streak) + (turn->then_idles - turn->woken) / 2.0;
        const struct turn *next = turn + 1 < served->turns.rows + served->turns.count ? turn + 1 : NULL;
        if (next && next->owner == turn->owner &&
            serving->pool_of[lane_of(served->slice, next->first)->thread] == contrast->pool)
            continue;
        if (visit->whole && visit->leader != turn->owner)
            table_add(&contrast->costs, cost.coldness, cost.cpu_ns);
        cost = (struct serving_cost){0};
    }
}

struct group {
    double count, coldness, cpu_ns, squares; /* sums */
};

/* Between those that were less than half as cold as usual and the rest, whatever the curve between them. */
static void measure(struct contrast *contrast)
{
    auto_free doubles times_ns = {0};
    struct group warm = {0}, cold = {0};
    double mean = 0;
    table_foreach(cost, &contrast->costs) {
        mean += cost->coldness / contrast->costs.count;
        table_add(&times_ns, cost->cpu_ns);
    }
    double most_ns = stall_limit(&times_ns);
    table_foreach(cost, &contrast->costs) {
        struct group *group = cost->coldness < mean / 2 ? &warm : &cold;
        if (cost->cpu_ns <= most_ns)
            *group =
                (struct group){group->count + 1, group->coldness + cost->coldness,
                               group->cpu_ns + cost->cpu_ns, group->squares + cost->cpu_ns * cost->cpu_ns};
    }
    free(contrast->costs.rows);
    contrast->error_ns = INFINITY;
    if (MIN(warm.count, cold.count) < MIN_CASES)
        return;
    double apart = cold.coldness / cold.count - warm.coldness / warm.count;
    double scatter =
        (warm.squares - pow(warm.cpu_ns, 2) / warm.count + cold.squares - pow(cold.cpu_ns, 2) / cold.count) /
        (warm.count + cold.count);
    contrast->slope_ns = (cold.cpu_ns / cold.count - warm.cpu_ns / warm.count) / apart;
    contrast->error_ns = sqrt(fmax(scatter, 1) * (1 / warm.count + 1 / cold.count)) / apart;
}

/* A label has its pool's cost, which the evenest visits tell best; or more, as far as its own show that. */
void warmth_measure(struct serving *serving)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    auto_free contrasts all = {0};
    auto_free struct sum *pools = zeroed(struct sum, serving->graph->visits.pools.count);
    table_foreach(served, &serving->slices)
        add_visits(serving, served, numbers, &all);
    table_foreach(contrast, &all) {
        measure(contrast);
        pools[contrast->pool].total += contrast->slope_ns / pow(contrast->error_ns, 2);
        pools[contrast->pool].count += 1 / pow(contrast->error_ns, 2);
    }
    table_foreach(served, &serving->slices) {
        table_foreach(turn, &served->turns) {
            const struct contrast *own = contrast_of(serving, served, turn, numbers, &all);
            const struct sum *pool = &pools[own->pool];
            turn->cold_ns = (float)fmax(pool->total > 0 ? pool->total / pool->count : 0,
                                        own->slope_ns - 2 * own->error_ns);
        }
    }
}
