/* What the snapshots say of each stack: how much of the critical path it is, and who spins meanwhile. */
#include "model/graph/awaited.h"
#include "model/spin.h"

#include <math.h>

static void amount_add(amounts *list, uint32_t of, double time)
{
    uint32_t i = 0;
    while (i < list->count && list->rows[i].of != of)
        i++;
    if (i == list->count)
        table_add(list, of, 0);
    list->rows[i].time += (float)time;
}

/* A thread counts from its first sample to its last. */
static void count_members(struct spinning *spinning, const struct snapshots *snapshots, guint threads)
{
    g_autofree uint32_t *until = g_new0(uint32_t, threads);
    for (uint32_t i = 0; i < snapshots->count; i++) {
        snapshot_foreach(glimpse, snapshots, i) {
            uint32_t *last = &until[glimpse->thread];
            spinning->kinds.rows[glimpse->kind].members += (*last ? i + 1.0 - *last : 1) / snapshots->count;
            *last = i + 1;
        }
    }
}

static void count_times(struct spinning *spinning, const struct snapshots *snapshots)
{
    for (guint i = 0; i < snapshots->glimpses->len; i++) {
        const struct glimpse *glimpse = &g_array_index(snapshots->glimpses, struct glimpse, i);
        struct spin_kind *kind = &spinning->kinds.rows[glimpse->kind];
        double time = 1 / (fmax(kind->members, 1) * snapshots->count);
        *(glimpse->spins ? &kind->spinning : &kind->working) += time;
        amount_add(&spinning->stacks.rows[glimpse->stack].kinds, glimpse->kind, time);
        spinning->sites.rows[glimpse->code].kind = glimpse->kind;
        spinning->sites.rows[glimpse->code].spinning += glimpse->spins ? time : 0;
        spinning->share += glimpse->spins;
    }
    spinning->running = (double)snapshots->glimpses->len / snapshots->count;
    spinning->share /= snapshots->glimpses->len;
}

/* A kind that sleeps more than it spins shows the replay whom it waits for. Returns the part of the spinning
 * that is left to such kinds. */
static double find_spinners(struct spinning *spinning, uint32_t snapshot_count)
{
    double left = 0;
    table_foreach(kind, &spinning->kinds) {
        double running = kind->working + kind->spinning, away = fmin(kind->members, 1) - running;
        kind->members = fmax(kind->members, 1);
        kind->spins = kind->spinning >= fmax(SPIN_LEAST_SHARE * running, away) &&
                      kind->spinning * kind->members * snapshot_count >= SPIN_MIN_SAMPLES;
        spinning->any_spins |= kind->spins;
        left += kind->spins ? 0 : kind->spinning * kind->members;
    }
    return left / (spinning->share * spinning->running);
}

/* Shares a snapshot out among its working threads by their weights, or evenly if they have none. */
static void share_out(struct spinning *spinning, const struct snapshots *snapshots, uint32_t index,
                      const struct awaited *awaited, double (*by_kind)[SPIN_FITS])
{
    double sums[SPIN_FITS] = {0}, time = 1.0 / snapshots->count;
    auto_free amounts sites = {0};
    snapshot_foreach(glimpse, snapshots, index) {
        for (size_t i = 0; !glimpse->spins && i < SPIN_FITS; i++)
            sums[i] += awaited->weights[glimpse->code][i] + SPIN_FIT_SETTLED;
        if (glimpse->spins)
            amount_add(&sites, glimpse->code, time / spinning->kinds.rows[glimpse->kind].members);
    }
    spinning->blind += sums[0] > 0 ? 0 : time;
    snapshot_foreach(glimpse, snapshots, index) {
        struct spin_stack *use = &spinning->stacks.rows[glimpse->stack];
        double mean = 0;
        for (size_t i = 0; !glimpse->spins && i < SPIN_FITS; i++) {
            double part = (awaited->weights[glimpse->code][i] + SPIN_FIT_SETTLED) / sums[i];
            use->critical[i] += (float)(part * time);
            by_kind[glimpse->kind][i] += part * time;
            mean += part / SPIN_FITS;
        }
        for (uint32_t i = 0; mean > 0 && i < sites.count; i++)
            amount_add(&use->sites, sites.rows[i].of, mean * sites.rows[i].time);
    }
}

struct spread {
    double least, most;
};

static struct spread spread_of(const double fits[SPIN_FITS])
{
    struct spread spread = {1, 0};
    for (size_t i = 0; i < SPIN_FITS; i++)
        spread = (struct spread){fmin(spread.least, fits[i]), fmax(spread.most, fits[i])};
    return spread;
}

static void find_code_tie(struct spinning *spinning, const GArray *functions)
{
    g_autoptr(GHashTable) parts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (uint32_t stack = 0; stack < spinning->stacks.count; stack++) {
        void *function = GUINT_TO_POINTER(g_array_index(functions, uint32_t, stack));
        double *part = g_hash_table_lookup(parts, function);
        if (!part)
            g_hash_table_insert(parts, function, part = g_new0(double, SPIN_FITS));
        for (size_t i = 0; i < SPIN_FITS; i++)
            part[i] += spinning->stacks.rows[stack].critical[i];
    }
    g_autoptr(GList) all = g_hash_table_get_values(parts);
    for (const GList *part = all; part; part = part->next)
        spinning->code_tie =
            fmax(spinning->code_tie, spread_of(part->data).most - spread_of(part->data).least);
}

static void find_path(struct spinning *spinning, const struct snapshots *snapshots, guint threads)
{
    struct awaited awaited = awaited_fit(snapshots, threads);
    double(*by_kind)[SPIN_FITS] = g_malloc0_n(spinning->kinds.count, sizeof(*by_kind));
    for (uint32_t i = 0; i < snapshots->count; i++)
        share_out(spinning, snapshots, i, &awaited, by_kind);
    for (uint32_t kind = 0; kind < spinning->kinds.count; kind++) {
        struct spread part = spread_of(by_kind[kind]);
        spinning->kinds.rows[kind].linked = fmin(part.most / spinning->kinds.rows[kind].working, 1);
        spinning->tie = fmax(spinning->tie, part.most - part.least);
    }
    spinning->misfit = awaited.doubt;
    spinning->doubt +=
        (1 - spinning->doubt) * fmax(awaited.doubt, fmin(pow(spinning->blind / SPIN_BLIND_SHARE, 2), 1));
    g_free(by_kind);
    g_free(awaited.weights);
}

void spinning_find(struct graph *graph)
{
    const struct recording *recording = graph->recording;
    struct spinning *spinning = &graph->script.spinning;
    struct snapshots snapshots = snapshots_take(graph);
    table_fill(&spinning->kinds, graph->kind_count);
    table_fill(&spinning->sites, snapshots.code_count);
    table_fill(&spinning->stacks, recording->stacks->len);
    spinning->snapshot_count = snapshots.count;
    if (snapshots.count) {
        count_members(spinning, &snapshots, recording->threads->len);
        count_times(spinning, &snapshots);
    }
    if (spinning->share > 0)
        spinning->doubt = fmin(find_spinners(spinning, snapshots.count), 1);
    if (spinning->any_spins)
        find_path(spinning, &snapshots, recording->threads->len);
    find_code_tie(spinning, recording->stacks);
    spinning->disturbed = snapshots.disturbed;
    snapshots_clear(&snapshots);
}
