/* Source maps, which tell where the JavaScript that runs came from: TypeScript, say, or the files of a
 * bundle. */
#pragma once

#include "daemon/languages/remote.h"

#define SOURCE_MAP_MOST_BYTES (32 << 20)

struct source_map;

struct source_origin {
    const char *file; /* NULL: the place has none */
    const char *name; /* of the identifier that begins just there, or NULL */
    unsigned line, column;
};

/* The one that a script's text names in its last comment. NULL if there is none that can be read. */
struct source_map *source_map_of(const struct remote *remote, const char *script, const GArray *units);
void source_map_free(struct source_map *map);
size_t source_map_bytes(const struct source_map *map);

/* All count from 1. The map may be NULL. */
struct source_origin source_map_find(const struct source_map *map, unsigned line, unsigned column);
