/* A binary heap in memory that its user provides. The least key comes first. */
#pragma once

#include <stdint.h>

struct entry {
    double key;
    uint32_t id;
};

struct heap {
    struct entry *entries;
    uint32_t count;
};

static inline void heap_push(struct heap *heap, double key, uint32_t id)
{
    uint32_t at = heap->count++;
    for (; at && heap->entries[(at - 1) / 2].key > key; at = (at - 1) / 2)
        heap->entries[at] = heap->entries[(at - 1) / 2];
    heap->entries[at] = (struct entry){key, id};
}

static inline uint32_t heap_pop(struct heap *heap)
{
    uint32_t id = heap->entries[0].id, at = 0;
    struct entry last = heap->entries[--heap->count];
    for (uint32_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && heap->entries[child + 1].key < heap->entries[child].key;
        if (heap->entries[child].key >= last.key)
            break;
        heap->entries[at] = heap->entries[child];
    }
    heap->entries[at] = last;
    return id;
}
