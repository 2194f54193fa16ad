/* Arrays whose elements start with an address, or with a struct range. */
#pragma once

#include "daemon/symbols/symbols.h"

#define array_new(type) g_array_new(FALSE, FALSE, sizeof(type))

static inline bool range_has(struct range range, uint64_t address)
{
    return range.low <= address && address < range.high;
}

/* Stable. */
void addresses_sort(GArray *array);
/* Sorts, and keeps the first of those with one address. */
void addresses_unique(GArray *array);
/* In a sorted array: how many elements start at or before `address`. */
guint addresses_count_upto(GArray *array, uint64_t address);

/* In a sorted array: the element whose range has `address`, or NULL. */
void *ranges_find(GArray *array, uint64_t address);
/* For arrays of plain struct range. */
void ranges_add(GArray *ranges, uint64_t low, uint64_t high);
void ranges_merge(GArray *ranges);
