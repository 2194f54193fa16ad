/* The pieces of code that a runtime has announced, in the order in which it did. An address may have been
 * used many times, so a piece is looked up by address and time. */
#pragma once

#include "base/base.h"

#define CODES_MOST 2000000
#define CODES_NAME_BYTES 1024

struct code_line {
    uint32_t offset, line; /* it holds from this offset in the code up to the next */
    const char *file;
};

struct code {
    uint64_t start, size;
    int64_t since_ns; /* 0: not known */
    const char *name;
    GArray *lines; /* struct code_line, by offset; or NULL */

    uint32_t order;
    struct code *older; /* in its bucket */
};

struct codes {
    GHashTable *buckets; /* the newest struct code of each */
    GPtrArray *all;
    GStringChunk *strings;
    uint64_t levels; /* a bit for each that is in use */
    bool full;       /* some were dropped, so those that are here may be out of date */
};

void codes_init(struct codes *codes);
void codes_clear(struct codes *codes);

/* A valid UTF-8 copy of bounded length that lives as long as `codes`. */
const char *codes_keep(struct codes *codes, const char *text);
/* `code.name` is from codes_keep(). It takes a reference of its own to `code.lines`. */
void codes_add(struct codes *codes, struct code code);

/* What lay at the address at that time, or NULL. */
const struct code *codes_find(const struct codes *codes, uint64_t address, int64_t time_ns);
/* NULL if it has no lines. */
const struct code_line *code_first_line(const struct code *code);
/* The last line at or before the address that is in the same file as the first; or NULL. */
const struct code_line *code_line_at(const struct code *code, uint64_t address);
