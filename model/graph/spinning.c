#include "model/replay/slack.h"

#include "model/spin.h"

#include <math.h>

static void amount_add(GArray **amounts, uint32_t of, double time)
{
    if (!*amounts)
        *amounts = g_array_new(false, false, sizeof(struct amount));
    guint i = 0;
    while (i < (*amounts)->len && g_array_index(*amounts, struct amount, i).of != of)
        i++;
    if (i == (*amounts)->len)
        g_array_append_val(*amounts, ((struct amount){of, 0}));
    g_array_index(*amounts, struct amount, i).time += (float)time;
}

/* A thread counts from its first sample to its last. */
static void count_members(struct slack *slack, const struct snapshots *snapshots, guint threads)
{
    g_autofree uint32_t *until = g_new0(uint32_t, threads);
    for (uint32_t i = 0; i < snapshots->count; i++) {
        snapshot_foreach(glimpse, snapshots, i) {
            uint32_t *last = &until[glimpse->thread];
            slack->crews[glimpse->kind].members += (*last ? i + 1.0 - *last : 1) / snapshots->count;
            *last = i + 1;
        }
    }
}

static void count_times(struct slack *slack, const struct snapshots *snapshots)
{
    for (guint i = 0; i < snapshots->glimpses->len; i++) {
        const struct glimpse *glimpse = &g_array_index(snapshots->glimpses, struct glimpse, i);
        struct crew *crew = &slack->crews[glimpse->kind];
        double time = 1 / (fmax(crew->members, 1) * snapshots->count);
        *(glimpse->spins ? &crew->spinning : &crew->working) += time;
        amount_add(&slack->stacks[glimpse->stack].crews, glimpse->kind, time);
        slack->haunts[glimpse->code].kind = glimpse->kind;
        slack->haunts[glimpse->code].spinning += glimpse->spins ? time : 0;
        slack->spinning += glimpse->spins;
    }
    slack->running = (double)snapshots->glimpses->len / snapshots->count;
    slack->spinning /= snapshots->glimpses->len;
}

/* A crew that sleeps more than it spins shows the replay whom it waits for. Returns the part of the spinning
 * that is left to such crews. */
static double find_spinners(struct slack *slack, uint32_t snapshot_count)
{
    double left = 0;
    for (struct crew *crew = slack->crews; crew < slack->crews + slack->kind_count; crew++) {
        double running = crew->working + crew->spinning, away = fmin(crew->members, 1) - running;
        crew->members = fmax(crew->members, 1);
        crew->spins = crew->spinning >= fmax(SPIN_LEAST_SHARE * running, away) &&
                      crew->spinning * crew->members * snapshot_count >= SPIN_MIN_SAMPLES;
        slack->any_spins |= crew->spins;
        left += crew->spins ? 0 : crew->spinning * crew->members;
    }
    return left / (slack->spinning * slack->running);
}

/* Shares a snapshot out among its working threads by their weights, or evenly if they have none. */
static void share_out(struct slack *slack, const struct snapshots *snapshots, uint32_t index,
                      const struct awaited *awaited, double (*by_kind)[AWAITED_FITS])
{
    double sums[AWAITED_FITS] = {0}, time = 1.0 / snapshots->count;
    g_autoptr(GArray) haunts = NULL;
    snapshot_foreach(glimpse, snapshots, index) {
        for (size_t i = 0; !glimpse->spins && i < AWAITED_FITS; i++)
            sums[i] += awaited->weights[glimpse->code][i] + SPIN_FIT_SETTLED;
        if (glimpse->spins)
            amount_add(&haunts, glimpse->code, time / slack->crews[glimpse->kind].members);
    }
    slack->blind += sums[0] > 0 ? 0 : time;
    snapshot_foreach(glimpse, snapshots, index) {
        struct stack_use *use = &slack->stacks[glimpse->stack];
        double mean = 0;
        for (size_t i = 0; !glimpse->spins && i < AWAITED_FITS; i++) {
            double part = (awaited->weights[glimpse->code][i] + SPIN_FIT_SETTLED) / sums[i];
            use->critical[i] += (float)(part * time);
            by_kind[glimpse->kind][i] += part * time;
            mean += part / AWAITED_FITS;
        }
        for (guint i = 0; mean > 0 && haunts && i < haunts->len; i++) {
            const struct amount *haunt = &g_array_index(haunts, struct amount, i);
            amount_add(&use->haunts, haunt->of, mean * haunt->time);
        }
    }
}

static struct slack_gain spread_of(const double fits[AWAITED_FITS])
{
    struct slack_gain spread = {0, 1, 0};
    for (size_t i = 0; i < AWAITED_FITS; i++)
        spread = (struct slack_gain){spread.likely + fits[i] / AWAITED_FITS, fmin(spread.least, fits[i]),
                                     fmax(spread.most, fits[i])};
    return spread;
}

static void find_code_tie(struct slack *slack, const GArray *functions)
{
    g_autoptr(GHashTable) parts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (uint32_t stack = 0; stack < slack->stack_count; stack++) {
        void *function = GUINT_TO_POINTER(g_array_index(functions, uint32_t, stack));
        double *part = g_hash_table_lookup(parts, function);
        if (!part)
            g_hash_table_insert(parts, function, part = g_new0(double, AWAITED_FITS));
        for (size_t i = 0; i < AWAITED_FITS; i++)
            part[i] += slack->stacks[stack].critical[i];
    }
    g_autoptr(GList) all = g_hash_table_get_values(parts);
    for (const GList *part = all; part; part = part->next)
        slack->code_tie = fmax(slack->code_tie, spread_of(part->data).most - spread_of(part->data).least);
}

static void find_path(struct slack *slack, const struct snapshots *snapshots, guint threads)
{
    struct awaited awaited = awaited_fit(snapshots, threads);
    double(*by_kind)[AWAITED_FITS] = g_malloc0_n(slack->kind_count, sizeof(*by_kind));
    for (uint32_t i = 0; i < snapshots->count; i++)
        share_out(slack, snapshots, i, &awaited, by_kind);
    for (uint32_t kind = 0; kind < slack->kind_count; kind++) {
        struct slack_gain part = spread_of(by_kind[kind]);
        slack->crews[kind].linked = fmin(part.most / slack->crews[kind].working, 1);
        slack->tie = fmax(slack->tie, part.most - part.least);
    }
    slack->misfit = awaited.doubt;
    slack->doubt +=
        (1 - slack->doubt) * fmax(awaited.doubt, fmin(pow(slack->blind / SPIN_BLIND_SHARE, 2), 1));
    g_free(by_kind);
    g_free(awaited.weights);
}

void slack_init(struct slack *slack, const struct recording *recording, const struct kinds *kinds)
{
    struct snapshots snapshots = snapshots_take(recording, kinds);
    *slack = (struct slack){.crews = g_new0(struct crew, kinds->count),
                            .haunts = g_new0(struct haunt, snapshots.code_count),
                            .stacks = g_new0(struct stack_use, recording->stacks->len),
                            .kind_count = kinds->count,
                            .code_count = snapshots.code_count,
                            .stack_count = recording->stacks->len,
                            .snapshot_count = snapshots.count};
    if (snapshots.count) {
        count_members(slack, &snapshots, recording->threads->len);
        count_times(slack, &snapshots);
    }
    if (slack->spinning > 0)
        slack->doubt = fmin(find_spinners(slack, snapshots.count), 1);
    if (slack->any_spins)
        find_path(slack, &snapshots, recording->threads->len);
    find_code_tie(slack, recording->stacks);
    slack->disturbed = snapshots.disturbed;
    snapshots_clear(&snapshots);
}

void slack_clear(struct slack *slack)
{
    for (uint32_t i = 0; i < slack->stack_count; i++) {
        g_clear_pointer(&slack->stacks[i].crews, g_array_unref);
        g_clear_pointer(&slack->stacks[i].haunts, g_array_unref);
    }
    g_free(slack->stacks);
    g_free(slack->haunts);
    g_free(slack->crews);
}

static void amounts_add_to(const GArray *amounts, double factor, double *sums)
{
    for (guint i = 0; amounts && i < amounts->len; i++)
        sums[g_array_index(amounts, struct amount, i).of] +=
            factor * g_array_index(amounts, struct amount, i).time;
}

/* A crew keeps up as long as it has spinning to give up. That surely holds of what it spins while the faster
 * code runs, likely of all at the same haunts, and at most of all and its sleep. `met` is by code. */
static struct slack_gain ceiling_of(const struct slack *slack, const double *own, const double *met)
{
    g_autofree struct slack_gain *spare = g_new0(struct slack_gain, slack->kind_count);
    for (uint32_t i = 0; i < slack->code_count; i++) {
        const struct haunt *haunt = &slack->haunts[i];
        spare[haunt->kind].least += met[i];
        spare[haunt->kind].likely += met[i] >= SPIN_HAUNT_SHARE * haunt->spinning ? haunt->spinning : 0;
    }
    struct slack_gain ceiling = {1, 1, 1};
    for (uint32_t i = 0; i < slack->kind_count; i++) {
        const struct crew *crew = &slack->crews[i];
        if (!crew->spins)
            continue;
        double running = crew->working + crew->spinning;
        double likely =
            spare[i].likely >= SPIN_HAUNT_SHARE * crew->spinning ? spare[i].likely : crew->spinning;
        double sure =
            fmax(spare[i].least - 2 * sqrt(spare[i].least / (crew->members * slack->snapshot_count)), 0);
        ceiling.least = fmin(ceiling.least, (own[i] + sure) / running);
        ceiling.likely = fmin(ceiling.likely, (own[i] + likely) / running);
        ceiling.most =
            fmin(ceiling.most, fmax(own[i] + 1 - crew->working, (own[i] + crew->spinning) / running));
    }
    return ceiling;
}

struct slack_gain slack_gain(const struct slack *slack, const struct faster_stack *code, size_t count,
                             double *own)
{
    double paths[AWAITED_FITS] = {0};
    g_autofree double *met = g_new0(double, slack->code_count + 1);
    for (size_t i = 0; i < count; i++) {
        const struct stack_use *use = &slack->stacks[code[i].stack];
        for (size_t j = 0; j < AWAITED_FITS; j++)
            paths[j] += code[i].saved * use->critical[j];
        amounts_add_to(use->crews, code[i].saved, own);
        amounts_add_to(use->haunts, code[i].saved > 0, met);
    }
    struct slack_gain ceiling = ceiling_of(slack, own, met), gain = {0, 1, 0};
    for (size_t i = 0; i < AWAITED_FITS; i++) {
        gain.likely += fmin(paths[i], ceiling.likely) / AWAITED_FITS;
        gain.least = fmin(gain.least, fmin(paths[i], ceiling.least));
        gain.most = fmax(gain.most, fmin(paths[i], ceiling.most));
    }
    return gain;
}
