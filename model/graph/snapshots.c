#include "model/graph/snapshots.h"

#include "model/spin.h"

#include <math.h>

static struct snapshots snapshots_new(void)
{
    return (struct snapshots){.glimpses = g_array_new(false, false, sizeof(struct glimpse)),
                              .firsts = g_array_new(false, false, sizeof(uint32_t))};
}

static int ascending(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* Threads that sleep miss ticks, so the period is among the shorter gaps between a thread's samples. */
static int64_t period_of(const GArray *glimpses, const GArray *times, guint threads)
{
    g_autofree int64_t *last_ns = g_new0(int64_t, threads);
    g_autoptr(GArray) gaps = g_array_new(false, false, sizeof(int64_t));
    for (guint i = 0; i < glimpses->len; i++) {
        int64_t *last = &last_ns[g_array_index(glimpses, struct glimpse, i).thread];
        int64_t now_ns = g_array_index(times, int64_t, i), gap_ns = now_ns - *last;
        if (*last)
            g_array_append_val(gaps, gap_ns);
        *last = now_ns;
    }
    g_array_sort(gaps, ascending);
    return gaps->len ? g_array_index(gaps, int64_t, gaps->len / 4) : 0;
}

static void cut(struct snapshots *snapshots, const GArray *times, guint threads)
{
    int64_t period_ns = period_of(snapshots->glimpses, times, threads), start_ns = 0;
    g_autofree uint32_t *seen_in = g_new0(uint32_t, threads);
    for (guint i = 0; i < times->len; i++) {
        uint32_t *seen = &seen_in[g_array_index(snapshots->glimpses, struct glimpse, i).thread];
        if (*seen == snapshots->count || g_array_index(times, int64_t, i) - start_ns > period_ns / 2) {
            start_ns = g_array_index(times, int64_t, i);
            snapshots->count = g_array_append_val(snapshots->firsts, i)->len;
        }
        *seen = snapshots->count;
    }
    g_array_append_val(snapshots->firsts, times->len);
}

/* While such a thread is preempted, it seems to have time to spare, and the others to be waited for. */
static void drop_disturbed(struct snapshots *snapshots, guint threads)
{
    g_autofree uint32_t *seen = g_new0(uint32_t, threads);
    uint32_t steady = 0, least = (uint32_t)ceil(SPIN_STEADY_SHARE * snapshots->count);
    for (guint i = 0; i < snapshots->glimpses->len; i++)
        steady += ++seen[g_array_index(snapshots->glimpses, struct glimpse, i).thread] == least;
    struct snapshots kept = snapshots_new();
    for (uint32_t i = 0; i < snapshots->count; i++) {
        uint32_t present = 0, size = snapshot_begin(snapshots, i + 1) - snapshot_begin(snapshots, i);
        snapshot_foreach(glimpse, snapshots, i)
            present += seen[glimpse->thread] >= least;
        if (present < SPIN_STEADY_SHARE * steady)
            continue;
        kept.count = g_array_append_val(kept.firsts, kept.glimpses->len)->len;
        g_array_append_vals(kept.glimpses, snapshot_begin(snapshots, i), size);
    }
    g_array_append_val(kept.firsts, kept.glimpses->len);
    kept.code_count = snapshots->code_count;
    kept.disturbed = 1 - (kept.count + 1.0) / (snapshots->count + 1);
    snapshots_clear(snapshots);
    *snapshots = kept;
}

struct snapshots snapshots_take(const struct graph *graph)
{
    const struct recording *recording = graph->recording;
    struct snapshots snapshots = snapshots_new();
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(int64_t));
    g_autoptr(GHashTable) codes = g_hash_table_new(NULL, NULL);
    table_foreach(sample, &graph->samples) {
        uint32_t kind = graph->threads.rows[sample->thread].kind;
        struct glimpse glimpse = {
            sample->thread, kind, sample->stack,
            pair_number(codes, kind, g_array_index(recording->stacks, uint32_t, sample->stack)),
            graph->script.stacks.rows[sample->stack].spins};
        g_array_append_val(snapshots.glimpses, glimpse);
        g_array_append_val(times, sample->time_ns);
    }
    snapshots.code_count = g_hash_table_size(codes);
    cut(&snapshots, times, recording->threads->len);
    drop_disturbed(&snapshots, recording->threads->len);
    return snapshots;
}

void snapshots_clear(struct snapshots *snapshots)
{
    g_array_unref(snapshots->glimpses);
    g_array_unref(snapshots->firsts);
}
