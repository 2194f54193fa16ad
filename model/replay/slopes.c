#include "model/replay/slopes.h"

#include "model/replay/tunables.h"

#include <math.h>

#define NO_FAMILY UINT32_MAX

struct family {
    double run_ns;
    double *outcome; /* with all of it SLOPE_SAVING shorter; NULL until that is needed */
    uint32_t index;
};

struct slopes {
    const struct baseline *baseline;
    uint32_t *of_sort;
    struct family *families; /* SLOPES_MOST */
};

static bool is_sampled(const struct script *script, const struct sort *sort)
{
    return sort->run_ns > 0 && script->bins.rows[sort->bin].samples > 0;
}

COMPARATOR(longest_first, struct family, ORDER(b.run_ns, a.run_ns) ?: ORDER(a.index, b.index));

/* A family is a kind of thread, or those of its steps that begin at one place if they are many. */
static void find_families(struct slopes *slopes, const struct script *script)
{
    const struct sort *sorts = script->sorts.rows;
    uint32_t origins = 0, kinds = 0;
    table_foreach(sort, &script->sorts) {
        origins = sort->origin < origins ? origins : sort->origin + 1;
        kinds = sort->kind < kinds ? kinds : sort->kind + 1;
    }
    auto_free double *origin_ns = zeroed(double, origins);
    double total_ns = 0;
    table_foreach(sort, &script->sorts) {
        origin_ns[sort->origin] += is_sampled(script, sort) * sort->run_ns;
        total_ns += is_sampled(script, sort) * sort->run_ns;
    }
    auto_free struct family *all = zeroed(struct family, origins + kinds);
    for (uint32_t i = 0; i < script->sorts.count; i++) {
        bool own = origin_ns[sorts[i].origin] >= SLOPE_OWN_SHARE * total_ns;
        uint32_t index = slopes->of_sort[i] = own ? sorts[i].origin : origins + sorts[i].kind;
        all[index].run_ns += is_sampled(script, &sorts[i]) * sorts[i].run_ns;
    }
    for (uint32_t i = 0; i < origins + kinds; i++)
        all[i].index = i;
    qsort(all, origins + kinds, sizeof(*all), longest_first);
    auto_free uint32_t *ranks = zeroed(uint32_t, origins + kinds);
    for (uint32_t i = 0; i < origins + kinds; i++) {
        ranks[all[i].index] = i < SLOPES_MOST ? i : SLOPES_MOST - 1;
        slopes->families[ranks[all[i].index]].run_ns += all[i].run_ns;
    }
    for (uint32_t i = 0; i < script->sorts.count; i++)
        slopes->of_sort[i] = is_sampled(script, &sorts[i]) ? ranks[slopes->of_sort[i]] : NO_FAMILY;
}

struct slopes *slopes_new(const struct baseline *baseline)
{
    struct slopes *slopes = zeroed(struct slopes, 1);
    *slopes = (struct slopes){baseline, zeroed(uint32_t, baseline->script->sorts.count),
                              zeroed(struct family, SLOPES_MOST)};
    find_families(slopes, baseline->script);
    return slopes;
}

void slopes_free(struct slopes *slopes)
{
    if (!slopes)
        return;
    for (size_t i = 0; i < SLOPES_MOST; i++)
        free(slopes->families[i].outcome);
    free(slopes->families);
    free(slopes->of_sort);
    free(slopes);
}

static const double *family_outcome(const struct slopes *slopes, uint32_t index)
{
    double **kept = &slopes->families[index].outcome, *known = __atomic_load_n(kept, __ATOMIC_ACQUIRE);
    if (known)
        return known;
    uint32_t count = slopes->baseline->script->sorts.count;
    auto_free float *saved = zeroed(float, count);
    for (uint32_t i = 0; i < count; i++)
        saved[i] = slopes->of_sort[i] == index ? SLOPE_SAVING : 0;
    return outcome_keep(kept, outcome_new(slopes->baseline, (struct change){.code = saved}));
}

double *slopes_outcome(const struct slopes *slopes, const float *saved)
{
    const struct script *script = slopes->baseline->script;
    double parts[SLOPES_MOST] = {0}, all = 0, run_ns = 0, steep_ns = 0;
    for (uint32_t i = 0; i < script->sorts.count; i++) {
        uint32_t family = slopes->of_sort[i];
        double own_ns = script->sorts.rows[i].run_ns;
        run_ns += family != NO_FAMILY ? own_ns : 0;
        steep_ns += saved[i] > SLOPE_SAVING ? saved[i] * own_ns : 0;
        if (family != NO_FAMILY)
            parts[family] += saved[i] * own_ns / (SLOPE_SAVING * slopes->families[family].run_ns);
    }
    for (size_t i = 0; i < SLOPES_MOST; i++)
        all = fmax(all, parts[i]);
    if (all > 1 || steep_ns > SLOPE_STEEP_SHARE * run_ns)
        return NULL;
    size_t size = outcome_size(script);
    const double *before = slopes->baseline->outcome;
    double *outcome = memcpy(zeroed(double, size), before, size * sizeof(double));
    for (uint32_t i = 0; i < SLOPES_MOST; i++) {
        const double *faster = parts[i] > 0 ? family_outcome(slopes, i) : NULL;
        for (size_t j = 0; faster && j < size; j++)
            outcome[j] += parts[i] * (faster[j] - before[j]);
    }
    return outcome;
}
