/* Bytes of a stream, of which only the first may be known. Nothing here reads beyond those. */
#pragma once

#include "base/base.h"

#include <string.h>

struct view {
    const uint8_t *bytes;
    size_t size;   /* that are known */
    size_t length; /* in all */
};

static inline struct view view_of(const void *bytes, size_t size)
{
    return (struct view){bytes, size, size};
}

static inline bool view_cut(struct view view)
{
    return view.size < view.length;
}

static inline struct view view_from(struct view view, size_t at)
{
    size_t known = MIN(at, view.size);
    return (struct view){view.bytes + known, view.size - known, view.length - MIN(at, view.length)};
}

static inline struct view view_first(struct view view, size_t length)
{
    return (struct view){view.bytes, MIN(view.size, length), length};
}

/* A byte that is not known reads as 0. */
static inline uint8_t view_byte(struct view view, size_t at)
{
    return at < view.size ? view.bytes[at] : 0;
}

static inline uint32_t view_big(struct view view, size_t at, size_t size)
{
    uint32_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | view_byte(view, at + i);
    return number;
}

static inline uint32_t view_little(struct view view, size_t at, size_t size)
{
    uint32_t number = 0;
    while (size--)
        number = number << 8 | view_byte(view, at + size);
    return number;
}

/* The index of the first such byte, or `size`. */
static inline size_t view_find(struct view view, uint8_t byte)
{
    const uint8_t *found = view.size ? memchr(view.bytes, byte, view.size) : NULL;
    return found ? (size_t)(found - view.bytes) : view.size;
}

/* What comes before the first such byte, which is cut if there is none. `view` is moved behind that byte. */
static inline struct view view_take(struct view *view, uint8_t end)
{
    size_t at = view_find(*view, end);
    struct view taken = at < view->size ? view_first(*view, at) : *view;
    *view = view_from(*view, at + 1);
    return taken;
}

static inline bool view_starts(struct view view, const char *text)
{
    return view.size >= strlen(text) && memcmp(view.bytes, text, strlen(text)) == 0;
}

static inline bool view_is(struct view view, const char *text)
{
    return view.length == strlen(text) && view_starts(view, text);
}

static inline bool view_starts_caseless(struct view view, const char *text)
{
    return view.size >= strlen(text) &&
           g_ascii_strncasecmp((const char *)view.bytes, text, strlen(text)) == 0;
}

/* Of the first digits, after any spaces. */
static inline size_t view_decimal(struct view view)
{
    size_t at = 0, number = 0;
    while (view_byte(view, at) == ' ')
        at++;
    for (; g_ascii_isdigit(view_byte(view, at)); at++)
        number = MIN(number * 10 + (view.bytes[at] - '0'), (size_t)1 << 48);
    return number;
}

static inline uint64_t hash_number(uint64_t hash, uint64_t number)
{
    hash = (hash ^ number) * 0x9e3779b97f4a7c15 + 1;
    return hash ^ hash >> 29;
}

static inline uint64_t view_hash(struct view view, uint64_t hash)
{
    for (size_t i = 0; i < view.size; i++)
        hash = hash_number(hash, view.bytes[i]);
    return hash;
}
