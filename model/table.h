/* Arrays that grow. They need only the C library, and look the same to WebAssembly as to the host, so that
 * the replay runs in the HTML page on a plain copy of them. One that is all zero is empty. */
#pragma once

#include "base/order.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define TABLE(type)                                                                                          \
    struct {                                                                                                 \
        union {                                                                                              \
            type *rows; /* NOLINT(bugprone-macro-parentheses): a type */                                     \
            uint64_t as_wide_everywhere;                                                                     \
        };                                                                                                   \
        uint32_t count, room;                                                                                \
    }

/* Like GLib's allocators, these end the program when memory is out. */
#ifdef __clang_analyzer__
/* It does not know auto_free, and would see a leak at each. LeakSanitizer finds the real ones. */
__attribute__((returns_nonnull)) void *memory_checked(void *memory);
#else
static inline void *memory_checked(void *memory)
{
    if (!memory)
        abort();
    return memory;
}
#endif

#define zeroed(type, count) ((type *)memory_checked(calloc((size_t)(count) + 1, sizeof(type))))

static inline void memory_cleanup(void *pointer)
{
    free(*(void **)pointer);
}

#define auto_free __attribute__((cleanup(memory_cleanup)))

static inline void *rows_grown(void *rows, size_t size, uint32_t *room, uint32_t wanted)
{
    if (wanted < *room)
        return rows;
    *room = wanted + wanted / 2 + 1;
    return memory_checked(realloc(rows, size * *room));
}

/* Both return the new row's index, and pointers to rows do not outlast them. The first row is all zero. */
#define table_grow(table)                                                                                    \
    ((table)->rows = rows_grown((table)->rows, sizeof(*(table)->rows), &(table)->room, (table)->count),      \
     memset(&(table)->rows[(table)->count], 0, sizeof(*(table)->rows)), (table)->count++)
#define table_add(table, ...)                                                                                \
    ((table)->rows = rows_grown((table)->rows, sizeof(*(table)->rows), &(table)->room, (table)->count),      \
     (table)->rows[(table)->count] = (__typeof__(*(table)->rows)){__VA_ARGS__}, (table)->count++)

/* Gives an empty table so many rows of zeros. */
#define table_fill(table, length)                                                                            \
    ((table)->count = (table)->room = (length),                                                              \
     (table)->rows = zeroed(__typeof__(*(table)->rows), (table)->count))

#define table_foreach(row, table)                                                                            \
    for (__typeof__(*(table)->rows) *(row) = (table)->rows; (row) && (row) < (table)->rows + (table)->count; \
         (row)++)

#define table_sort(table, order)                                                                             \
    ((table)->count ? qsort((table)->rows, (table)->count, sizeof(*(table)->rows), order) : (void)0)

typedef TABLE(double) doubles;

/* It sorts them. */
static inline double median_of(doubles *values)
{
    table_sort(values, doubles_ascending);
    return values->count ? values->rows[values->count / 2] : 0;
}
