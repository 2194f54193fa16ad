/* The labels so far, within their bounds. */
#pragma once

#include "daemon/protocols/chunk.h"
#include "daemon/protocols/view.h"

struct labels {
    GPtrArray *all;    /* struct label */
    GHashTable *found; /* the same, by a hash */
    GHashTable *uses;  /* counts by a hash: of a protocol's labels, and of those that share a name */
};

void labels_init(struct labels *labels);
void labels_clear(struct labels *labels);

/* A long name is shortened. `protocol` must last. */
uint16_t labels_named(struct labels *labels, const char *protocol, const char *name);
/* Each `key` has its own, until too many have that name. */
uint16_t labels_opaque(struct labels *labels, const char *protocol, const char *name, uint64_t key);
