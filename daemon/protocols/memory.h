/* What the reader remembers of connections, by key, within a bound. What is unused for long is forgotten. */
#pragma once

#include "base/base.h"

struct memory {
    GHashTable *young, *old;
    size_t young_bytes;
};

void memory_init(struct memory *memory);
void memory_clear(struct memory *memory);

/* NULL if there is none. What these two return lasts until memory_age(), or until it is replaced. */
void *memory_find(struct memory *memory, uint64_t key);
/* So many zeros, in place of what the key had. */
void *memory_add(struct memory *memory, uint64_t key, size_t size);

/* Makes room, if that is needed. */
void memory_age(struct memory *memory);
