/* What every part needs: clocks, descriptors closed by scope, and errors that carry their remedy. */
#pragma once

#include <errno.h>
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

/* CLOCK_MONOTONIC, the clock that BPF programs read. */
int64_t now_ns(void);

/* Closes *fd unless it is negative, and leaves -1. */
void fd_close(int *fd);
#define auto_fd __attribute__((cleanup(fd_close))) int

/* Returns *fd, and leaves -1. */
static inline int fd_steal(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

/* Declares `key` and `value` as void pointers. KEY_at is the GHashTableIter, for removing an entry. */
#define HASH_FOR_EACH(table, key, value)                                                                     \
    for (void *key, *value, *key##_at = hash_begin(&(GHashTableIter){0}, table); /* NOLINT: declarators */   \
         g_hash_table_iter_next(key##_at, &(key), &(value));)
GHashTableIter *hash_begin(GHashTableIter *iterator, GHashTable *table);

/* One line for the user: the cause, then the remedy. */
struct error {
    char text[1024];
};

/* Returns `code`, a negative errno. */
int error_set(struct error *error, int code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* A JSON string of any bytes, with those that are not UTF-8 replaced; JSON null for NULL. */
json_t *json_text(const char *bytes);

/* The path of a file in ../libexec/causald, seen from the installed or built programs. Free it. */
char *libexec_path(const char *name);

/* Each declares `item` as a pointer to `type`. A GArray must not grow meanwhile; a GPtrArray may. */
#define array_foreach(type, item, array)                                                                     \
    for (__typeof__(type) *(item) = (void *)(array)->data,                                                   \
                          *item##_end = (array)->len ? (item) + (array)->len : (item);                       \
         (item) != item##_end; (item)++)
#define ptr_array_foreach(type, item, array) EACH_OF(type, item, (array)->len, (array)->pdata[item##_at])
#define json_foreach(item, array)                                                                            \
    EACH_OF(json_t, item, json_array_size(array), json_array_get(array, item##_at))
#define EACH_OF(type, item, count, element)                                                                  \
    for (size_t item##_at = 0, item##_once = 1; item##_once; item##_once = 0)                                \
        for (__typeof__(type) *(item); item##_at < (count) && ((item) = (element), true); item##_at++)

/* In a function whose last parameters are `format` and "...": their text. Free it. */
#define format_arguments(format)                                                                             \
    ({                                                                                                       \
        va_list rest;                                                                                        \
        va_start(rest, format);                                                                              \
        char *made = g_strdup_vprintf(format, rest);                                                         \
        va_end(rest);                                                                                        \
        made;                                                                                                \
    })
