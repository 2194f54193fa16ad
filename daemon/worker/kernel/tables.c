#include "daemon/worker/kernel/tables.h"

#include "base/order.h"

int table_load_rows(struct tracer *tracer, uint32_t table, uint32_t module, const GArray *rows)
{
    struct table_chunk chunk = {.count = MAX((rows->len + CHUNK_ROWS - 1) / CHUNK_ROWS, 1)};
    if (chunk.count > TABLE_MAX_CHUNKS)
        return -E2BIG;
    /* The sampler starts from the first chunk, so that one goes in last. */
    for (uint32_t index = chunk.count; index-- > 0;) {
        for (uint32_t i = 0, row = index * CHUNK_ROWS; i < CHUNK_ROWS; i++, row++)
            chunk.rows[i] = row < rows->len ? g_array_index(rows, struct unwind_row, row)
                                            : (struct unwind_row){.address = UINT32_MAX};
        struct chunk_key key = {.table = table, .module = module, .index = index};
        int result = tracer_write(tracer, MAP_CHUNKS, &key, &chunk, MAP_SET);
        if (result < 0)
            return result;
    }
    return 0;
}

COMPARATOR(by_low, struct range, ORDER(a.low, b.low));

int table_load_ranges(struct tracer *tracer, uint32_t table, uint32_t module, GArray *ranges)
{
    g_array_sort(ranges, by_low);
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct unwind_row));
    array_foreach(const struct range, range, ranges) {
        if (range->high >= UINT32_MAX)
            break;
        struct unwind_row *end = rows->len ? &g_array_index(rows, struct unwind_row, rows->len - 1) : NULL;
        struct unwind_row pair[] = {{.address = range->low, .rule = true}, {.address = range->high}};
        if (end && range->low <= end->address)
            end->address = MAX(end->address, range->high);
        else
            g_array_append_vals(rows, pair, G_N_ELEMENTS(pair));
    }
    return table_load_rows(tracer, table, module, rows);
}
