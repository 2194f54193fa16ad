#include "model/graph/strays.h"

void samples_list(placed_samples *samples, const struct graph *graph, uint32_t index, uint32_t sort)
{
    const struct sample *sample = &graph->samples.rows[index];
    table_add(samples, graph->threads.rows[sample->thread].kind,
              g_array_index(graph->recording->stacks, uint32_t, sample->stack), sample->stack, sort);
}

COMPARATOR(by_code, struct placed_sample, ORDER(a.kind, b.kind) ?: ORDER(a.function, b.function) ?: ORDER(a.stack, b.stack));

static bool alike(const struct placed_sample *a, const struct placed_sample *b, unsigned level)
{
    return a->kind == b->kind && (level > 1 || a->function == b->function) &&
           (level > 0 || a->stack == b->stack);
}

void samples_place_strays(placed_samples *array)
{
    table_sort(array, by_code);
    struct placed_sample *samples = array->rows;
    g_autofree struct placed_sample *before = g_memdup2(samples, array->count * sizeof(*samples));
    g_autofree uint32_t *known = g_new(uint32_t, array->count);
    for (unsigned level = 0; level <= 2; level++) {
        for (guint first = 0, end = 0; first < array->count; first = end) {
            guint count = 0;
            for (; end < array->count && alike(&samples[first], &samples[end], level); end++)
                if (before[end].sort != NO_SORT)
                    known[count++] = before[end].sort;
            /* The golden ratio spreads any number of them evenly. */
            for (guint i = first; count && i < end; i++)
                if (samples[i].sort == NO_SORT)
                    samples[i].sort = known[(uint64_t)(i * 2654435769U) * count >> 32];
        }
    }
}
