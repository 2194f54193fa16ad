#include "daemon/symbols/reader/ranges.h"

#include "base/order.h"

static void *element(GArray *array, guint index)
{
    return array->data + (size_t)index * g_array_get_element_size(array);
}

COMPARATOR(compare_addresses, uint64_t, ORDER(a, b));

void addresses_sort(GArray *array)
{
    g_array_sort(array, compare_addresses);
}

void addresses_unique(GArray *array)
{
    addresses_sort(array);
    guint kept = 0;
    for (guint i = 0; i < array->len; i++)
        if (!kept || compare_addresses(element(array, kept - 1), element(array, i)) != 0)
            memmove(element(array, kept++), element(array, i), g_array_get_element_size(array));
    g_array_set_size(array, kept);
}

guint addresses_count_upto(GArray *array, uint64_t address)
{
    guint low = 0, high = array->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (*(const uint64_t *)element(array, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void *ranges_find(GArray *array, uint64_t address)
{
    guint count = addresses_count_upto(array, address);
    struct range *range = count ? element(array, count - 1) : NULL;
    return range && range_has(*range, address) ? range : NULL;
}

void ranges_add(GArray *ranges, uint64_t low, uint64_t high)
{
    if (low < high)
        g_array_append_vals(ranges, &(struct range){low, high}, 1);
}

void ranges_merge(GArray *ranges)
{
    addresses_sort(ranges);
    struct range *all = (struct range *)ranges->data;
    guint kept = 0;
    for (guint i = 0; i < ranges->len; i++) {
        if (kept && all[i].low <= all[kept - 1].high)
            all[kept - 1].high = MAX(all[kept - 1].high, all[i].high);
        else
            all[kept++] = all[i];
    }
    g_array_set_size(ranges, kept);
}
