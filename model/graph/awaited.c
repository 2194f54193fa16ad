#include "model/graph/awaited.h"

#include "model/spin.h"

#include <math.h>

/* So many threads work in one code in a snapshot. */
struct presence {
    uint32_t snapshot, threads;
};

struct code {
    GArray *presences;
    uint32_t kind;
};

struct problem {
    const struct snapshots *snapshots;
    struct code *codes;
    bool *worked; /* by snapshot; if no thread did, no weight can explain it */
    double worked_count;
};

static void find_presences(struct problem *problem)
{
    for (uint32_t i = 0; i < problem->snapshots->count; i++) {
        snapshot_foreach(glimpse, problem->snapshots, i) {
            if (glimpse->spins)
                continue;
            problem->worked_count += !problem->worked[i];
            problem->worked[i] = true;
            struct code *code = &problem->codes[glimpse->code];
            GArray *all = code->presences;
            code->kind = glimpse->kind;
            /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every code has its array */
            if (!all->len || g_array_index(all, struct presence, all->len - 1).snapshot != i)
                g_array_append_val(all, ((struct presence){i, 0}));
            g_array_index(all, struct presence, all->len - 1).threads++;
        }
    }
}

/* The error that equal weights would leave, if each thread worked as much as it does but at random times. */
static double chance_error(const struct problem *problem, guint threads)
{
    g_autofree double *working = g_new0(double, threads);
    for (uint32_t i = 0; i < problem->snapshots->count; i++)
        snapshot_foreach(glimpse, problem->snapshots, i)
            working[glimpse->thread] += !glimpse->spins;
    double mean = 0, variance = 0;
    for (guint i = 0; i < threads; i++) {
        double part = working[i] / fmax(problem->worked_count, 1);
        mean += part;
        variance += part * (1 - part);
    }
    return mean > 0 ? variance / (variance + mean * mean) : 0;
}

/* `sums` is by snapshot. */
static void set_weight(const struct code *code, float *weight, double value, double *sums)
{
    for (guint i = 0; i < code->presences->len; i++) {
        const struct presence *presence = &g_array_index(code->presences, struct presence, i);
        sums[presence->snapshot] += (value - *weight) * presence->threads;
    }
    *weight = (float)value;
}

static double best_weight(const struct code *code, double weight, const double *sums, const bool *used)
{
    double pull = 0, stiffness = 0;
    for (guint i = 0; i < code->presences->len; i++) {
        const struct presence *presence = &g_array_index(code->presences, struct presence, i);
        double threads = used[presence->snapshot] ? presence->threads : 0;
        pull += threads * (1 - sums[presence->snapshot]);
        stiffness += threads * threads;
    }
    return stiffness > 0 ? fmax(weight + pull / stiffness, 0) : weight;
}

/* Least squares, by one weight at a time. It starts from the belief that one kind of thread is all that
 * matters, and keeps as much of that as the samples allow. Returns the mean squared error. */
static double fit(const struct problem *problem, uint32_t favourite, GRand *chance, struct awaited *awaited,
                  unsigned index)
{
    uint32_t count = problem->snapshots->count, code_count = problem->snapshots->code_count;
    g_autofree double *sums = g_new0(double, count);
    g_autofree bool *used = g_new(bool, count);
    g_autofree uint32_t *order = g_new0(uint32_t, code_count);
    for (uint32_t i = 0; i < count; i++)
        used[i] = g_rand_boolean(chance);
    for (uint32_t i = 0; i < code_count; i++) {
        uint32_t other = (uint32_t)g_rand_int_range(chance, 0, (gint32)i + 1);
        order[i] = order[other];
        order[other] = i;
        set_weight(&problem->codes[i], &awaited->weights[i][index], problem->codes[i].kind == favourite,
                   sums);
    }
    double change = 1;
    unsigned rounds = MAX(SPIN_FIT_EFFORT / problem->snapshots->glimpses->len, SPIN_FIT_ROUNDS);
    for (unsigned round = 0; round < rounds && change > SPIN_FIT_SETTLED; round++) {
        change = 0;
        for (uint32_t i = 0; i < code_count; i++) {
            const struct code *code = &problem->codes[order[i]];
            float *weight = &awaited->weights[order[i]][index];
            double best = best_weight(code, *weight, sums, used);
            change = fmax(change, fabs(best - *weight));
            set_weight(code, weight, best, sums);
        }
    }
    double error = 0;
    for (uint32_t i = 0; i < count; i++)
        error += problem->worked[i] * (1 - sums[i]) * (1 - sums[i]);
    return error / fmax(problem->worked_count, 1);
}

/* The kinds take turns by their share of the work. */
static uint32_t favourite_of(const struct problem *problem, unsigned index)
{
    size_t all = 0;
    for (uint32_t i = 0; i < problem->snapshots->code_count; i++)
        all += problem->codes[i].presences->len;
    size_t left = (2 * index + 1) * all / (2 * (size_t)SPIN_FITS);
    for (uint32_t i = 0; i < problem->snapshots->code_count; i++) {
        if (left < problem->codes[i].presences->len)
            return problem->codes[i].kind;
        left -= problem->codes[i].presences->len;
    }
    return 0;
}

struct awaited awaited_fit(const struct snapshots *snapshots, guint threads)
{
    g_autofree struct code *codes = g_new0(struct code, snapshots->code_count);
    for (uint32_t i = 0; i < snapshots->code_count; i++)
        codes[i].presences = g_array_new(false, false, sizeof(struct presence));
    g_autofree bool *worked = g_new0(bool, snapshots->count);
    struct problem problem = {snapshots, codes, worked, 0};
    find_presences(&problem);

    struct awaited awaited = {g_malloc0_n(snapshots->code_count, sizeof(*awaited.weights)), 0};
    g_autoptr(GRand) chance = g_rand_new_with_seed(1); /* a profile always gives the same report */
    double error = 0;
    for (unsigned i = 0; i < SPIN_FITS; i++)
        error += fit(&problem, favourite_of(&problem, i), chance, &awaited, i) / SPIN_FITS;
    /* Any fit explains some of the error by luck, so one that leaves most of it has found nothing. */
    double left = error / (chance_error(&problem, threads) + SPIN_FIT_NOISE);
    awaited.doubt = fmin(left * (1 + left), 1);
    for (uint32_t i = 0; i < snapshots->code_count; i++)
        g_array_unref(codes[i].presences);
    return awaited;
}
