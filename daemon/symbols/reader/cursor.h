/* Reads little-endian values from bytes that may be anything. Past the end it gives zeros and sets `bad`. */
#pragma once

#include "base/base.h"

struct cursor {
    const uint8_t *data;
    size_t size, at;
    bool bad;
};

static inline struct cursor cursor_of(GBytes *bytes)
{
    return (struct cursor){.data = g_bytes_get_data(bytes, NULL), .size = g_bytes_get_size(bytes)};
}

static inline bool cursor_more(const struct cursor *cursor)
{
    return !cursor->bad && cursor->at < cursor->size;
}

static inline struct cursor cursor_at(struct cursor cursor, uint64_t at)
{
    cursor.bad |= at > cursor.size;
    cursor.at = MIN(at, cursor.size);
    return cursor;
}

/* Steps over `size` bytes, and returns a cursor that ends with them. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
    cursor->bad |= size > cursor->size - cursor->at;
    struct cursor part = *cursor;
    part.size = cursor->at = cursor->bad ? cursor->size : cursor->at + size;
    return part;
}

static inline uint64_t cursor_number(struct cursor *cursor, size_t size)
{
    struct cursor part = cursor_take(cursor, size);
    uint64_t value = 0;
    if (!part.bad)
        memcpy(&value, part.data + part.at, size);
    return value;
}

static inline uint64_t cursor_leb(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64;) {
        uint64_t byte = cursor_number(cursor, 1);
        value |= (byte & 0x7f) << shift;
        shift += 7;
        if (!(byte & 0x80))
            return is_signed && shift < 64 && (byte & 0x40) ? value | UINT64_MAX << shift : value;
    }
    cursor->bad = true;
    return 0;
}

static inline const char *cursor_string(struct cursor *cursor)
{
    if (!cursor_more(cursor)) {
        cursor->bad = true;
        return "";
    }
    const char *text = (const char *)cursor->data + cursor->at;
    return cursor_take(cursor, strnlen(text, cursor->size - cursor->at) + 1).bad ? "" : text;
}
