#include "render/gpu_table.h"

#include <inttypes.h>

static struct profile_gpu_sample coarsen(const struct profile_gpu_sample *sample, enum gpu_grouping grouping)
{
    struct profile_gpu_sample place = {.kernel = sample->kernel};
    if (grouping >= GPU_BY_LINE) {
        place.file = sample->file;
        place.line = sample->line;
    }
    if (grouping >= GPU_BY_INSTRUCTION) {
        place.address = sample->address;
        place.instruction = sample->instruction;
    }
    return place;
}

static int hottest_first(const void *left, const void *right)
{
    const struct gpu_row *const *a = left, *const *b = right;
    return ((*a)->sample.count < (*b)->sample.count) - ((*a)->sample.count > (*b)->sample.count);
}

GPtrArray *gpu_table(const struct profile *profile, enum gpu_grouping grouping)
{
    GPtrArray *rows = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_place = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    double total = 0;
    for (size_t i = 0; i < profile->gpu_samples.rows->len; i++) {
        const struct profile_gpu_sample *sample = profile->gpu_samples.rows->pdata[i];
        total += sample->count;
        if (grouping == GPU_BY_LINE && !sample->file)
            continue;
        struct profile_gpu_sample place = coarsen(sample, grouping);
        g_autofree char *key = g_strdup_printf("%p %p %" PRId64 " %" PRIx64, place.kernel, place.file,
                                               place.line, place.address);
        struct gpu_row *row = g_hash_table_lookup(by_place, key);
        if (!row) {
            row = g_new(struct gpu_row, 1);
            row->sample = place;
            g_ptr_array_add(rows, row);
            g_hash_table_insert(by_place, g_steal_pointer(&key), row);
        }
        row->sample.count += sample->count;
    }
    ptr_array_foreach(struct gpu_row, row, rows)
        row->share = total > 0 ? 100 * row->sample.count / total : 0;
    g_ptr_array_sort(rows, hottest_first);
    return rows;
}
