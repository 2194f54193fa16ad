/* Finds the code that spinning threads wait for. All CPUs are sampled within microseconds of each other, so
 * the samples of one tick are a *snapshot* of what every running thread did. The critical path runs through
 * one of those that work, and likeliest through code that is often the only one that others can wait for. */
#include "model/graph/stages.h"

#include <math.h>

/* A function, or all that a kind runs. */
struct code {
    double samples, awaited;
    double together;     /* samples of several threads at once */
    double here;         /* its threads or their weight, in the snapshot at hand */
    uint32_t site, lead; /* where others mostly spin for it, and by how many samples */
};

struct finder {
    const struct graph *graph;
    struct spinning *spinning;
    struct code *codes, *kinds;
    uint32_t *use_of; /* by sample */
    uint32_t *firsts; /* each snapshot's first sample, and one more entry */
    uint32_t count;   /* of the snapshots */
    double noise;     /* of a share of the snapshots */
};

#define snapshot_foreach(use, finder, index)                                                                 \
    for (uint32_t at_ = (finder)->firsts[index]; at_ < (finder)->firsts[(index) + 1]; at_++)                 \
        for (struct spin_use * (use) = &(finder)->spinning->uses.rows[(finder)->use_of[at_]]; use;           \
             (use) = NULL)

/* Threads that sleep miss ticks, so the period is among the shorter gaps between a thread's samples. */
static double period_ns(const struct graph *graph)
{
    g_autofree int64_t *last_ns = g_new0(int64_t, graph->threads.count);
    auto_free doubles gaps = {0};
    table_foreach(sample, &graph->samples) {
        if (last_ns[sample->thread])
            table_add(&gaps, (double)(sample->time_ns - last_ns[sample->thread]));
        last_ns[sample->thread] = sample->time_ns;
    }
    table_sort(&gaps, doubles_ascending);
    return gaps.count ? gaps.rows[gaps.count / 4] : 0;
}

static void take_snapshots(struct finder *finder)
{
    const struct graph *graph = finder->graph;
    g_autoptr(GHashTable) uses = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) codes = g_hash_table_new(NULL, NULL);
    int64_t reach_ns = (int64_t)period_ns(graph) / 2, end_ns = INT64_MIN;
    for (uint32_t i = 0; i < graph->samples.count; i++) {
        const struct sample *sample = &graph->samples.rows[i];
        if (sample->time_ns > end_ns) {
            end_ns = sample->time_ns + reach_ns;
            finder->firsts[finder->count++] = i;
        }
        uint32_t kind = graph->threads.rows[sample->thread].kind;
        struct spin_use *use = pair_row(&finder->spinning->uses, uses, kind, sample->stack);
        use->kind = kind;
        use->stack = sample->stack;
        use->code = pair_number(codes, 0, g_array_index(graph->recording->stacks, uint32_t, sample->stack));
        use->spins = graph->script.stacks.rows[sample->stack].spins;
        finder->use_of[i] = (uint32_t)(use - finder->spinning->uses.rows);
    }
    finder->firsts[finder->count] = graph->samples.count;
}

/* Spinners can only wait for this if no other code works. Or all that work are of one kind, and no other
 * code has just one of them, as that under a lock has. */
static struct spin_use *only_suspect(struct finder *finder, uint32_t index)
{
    struct spin_use *first = NULL, *single = NULL;
    uint32_t codes = 0, singles = 0;
    bool one_kind = true;
    snapshot_foreach(use, finder, index)
        finder->codes[use->code].here += !use->spins;
    snapshot_foreach(use, finder, index) {
        struct code *code = &finder->codes[use->code];
        if (use->spins || code->here == 0)
            continue;
        first = codes++ ? first : use;
        one_kind &= use->kind == first->kind;
        single = code->here == 1 ? use : single;
        singles += code->here == 1;
        code->together += code->here > 1 ? code->here : 0;
        code->here = 0;
    }
    if (codes == 1)
        return first;
    return one_kind && singles == 1 ? single : NULL;
}

static void count_awaited(struct finder *finder, uint32_t index, float time)
{
    struct spin_use *suspect = only_suspect(finder, index);
    bool any_spins = false;
    snapshot_foreach(use, finder, index) {
        use->time += time;
        finder->codes[use->code].samples += !use->spins;
        finder->kinds[use->kind].samples += !use->spins;
        finder->spinning->kinds.rows[use->kind].running += time;
        finder->spinning->kinds.rows[use->kind].spinning += use->spins ? time : 0;
        any_spins |= use->spins;
        if (!use->spins || !suspect)
            continue;
        struct code *code = &finder->codes[suspect->code];
        code->site = code->lead ? code->site : use->code + 1;
        code->lead = code->site == use->code + 1 ? code->lead + 1 : code->lead - 1;
    }
    if (!any_spins || !suspect)
        return;
    suspect->awaited += time;
    finder->codes[suspect->code].awaited++;
    finder->kinds[suspect->kind].awaited++;
}

/* Its kind decides between codes that are never seen alone. */
static double weight_of(const struct finder *finder, const struct spin_use *use)
{
    if (use->spins)
        return 0;
    const struct code *code = &finder->codes[use->code], *kind = &finder->kinds[use->kind];
    return (code->awaited / code->samples + finder->noise) * (kind->awaited / kind->samples + finder->noise);
}

/* Shares each snapshot out among its working threads, by squares so that the noise does not add up. Returns
 * how much of the path that leaves open. */
static double find_path(struct finder *finder)
{
    struct spinning *spinning = finder->spinning;
    double count = finder->count, tied = 0, seen = 0, blind = 0;
    for (uint32_t i = 0; i < finder->count; i++) {
        double all = 0, squares = 0, most = 0;
        snapshot_foreach(use, finder, i) {
            all += weight_of(finder, use);
            squares += pow(weight_of(finder, use), 2);
            finder->codes[use->code].here += weight_of(finder, use);
        }
        /* If all spin and one is missing, they wait for that one to get a CPU or to wake up. */
        if (all == 0 && finder->firsts[i + 1] - finder->firsts[i] >= round(spinning->running))
            blind++;
        if (all == 0)
            continue;
        snapshot_foreach(use, finder, i) {
            use->critical += (float)(pow(weight_of(finder, use), 2) / squares);
            most = fmax(most, finder->codes[use->code].here / all);
            finder->codes[use->code].here = 0;
        }
        tied += fmin(2 * (1 - most), 1);
        seen++;
    }
    table_foreach(use, &spinning->uses) {
        use->critical /= (float)fmax(seen + blind, 1);
        const struct code *code = &finder->codes[use->code];
        if (code->together > finder->noise * code->samples)
            spinning->kinds.rows[use->kind].shared += use->critical;
        use->site = code->site;
    }
    spinning->blind = 1 - seen / count;
    return tied / fmax(seen, 1) + blind / count / spinning->share;
}

/* A kind that sleeps more than it spins shows the replay whom it waits for. Returns the part of all the CPU
 * time that such kinds spin. */
static double find_spinners(struct finder *finder)
{
    const struct graph *graph = finder->graph;
    struct spinning *spinning = finder->spinning;
    g_autofree double *awake_ns = g_new0(double, graph->kind_count);
    g_autofree double *slept_ns = g_new0(double, graph->kind_count);
#define KIND(slice, lane) graph->threads.rows[(slice)->lanes.rows[lane].thread].kind
    table_foreach(slice, &graph->slices) {
        table_foreach(step, &slice->script.steps) {
            awake_ns[KIND(slice, step->lane)] += step->run_ns + step->recorder_ns;
            slept_ns[KIND(slice, step->lane)] += slice->lanes.rows[step->lane].thread ? step->slept_ns : 0;
        }
        table_foreach(queueing, &slice->queueings)
            awake_ns[KIND(slice, queueing->lane)] += (double)(queueing->end_ns - queueing->start_ns);
    }
    double left = 0;
    for (uint32_t i = 0; i < graph->kind_count; i++) {
        struct spin_kind *kind = &spinning->kinds.rows[i];
        double awake = awake_ns[i] / fmax(awake_ns[i] + slept_ns[i], graph->script.facts.replayed_ns);
        kind->asleep = 1 - awake;
        kind->spins = awake * kind->spinning > (kind->asleep + finder->noise) * kind->running;
        spinning->any_spins |= kind->spins;
        spinning->running += kind->running;
        spinning->share += kind->spinning;
        left += kind->spins ? 0 : kind->spinning;
    }
    spinning->share /= spinning->running;
    return left / spinning->running;
}

void spinning_find(struct graph *graph)
{
    struct spinning *spinning = &graph->script.spinning;
    if (!graph->samples.count)
        return;
    g_autofree uint32_t *use_of = g_new0(uint32_t, graph->samples.count);
    g_autofree uint32_t *firsts = g_new0(uint32_t, graph->samples.count + 1);
    g_autofree struct code *codes = g_new0(struct code, graph->script.stacks.count);
    g_autofree struct code *kinds = g_new0(struct code, graph->kind_count);
    struct finder finder = {graph, spinning, codes, kinds, use_of, firsts, 0, 0};
    take_snapshots(&finder);
    table_fill(&spinning->kinds, graph->kind_count);
    finder.noise = 1 / sqrt(finder.count);
    for (uint32_t i = 0; i < finder.count; i++)
        count_awaited(&finder, i, 1 / (float)finder.count);
    spinning->doubt = find_spinners(&finder);
    if (spinning->any_spins)
        spinning->doubt += find_path(&finder);
    else
        spinning->blind = spinning->share;
}
