/* As much of GLib as the replay uses, for WebAssembly, where there is none. A page has one thread. If the
 * model needs more of GLib, add it here and to ../containers.c. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef int gboolean, gint;
typedef int32_t gint32;
typedef unsigned guint;
typedef unsigned long gulong;
typedef void *gpointer;
typedef const void *gconstpointer;
typedef void (*GDestroyNotify)(void *);
typedef int (*GCompareFunc)(const void *, const void *);

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(x, low, high) ((x) > (high) ? (high) : (x) < (low) ? (low) : (x))
#define G_N_ELEMENTS(array) (sizeof(array) / sizeof((array)[0]))
#define GUINT_TO_POINTER(number) ((void *)(uintptr_t)(number))
#define GPOINTER_TO_UINT(pointer) ((guint)(uintptr_t)(pointer))
#define g_bit_storage(number) ((guint)(64 - __builtin_clzll((number) | 1)))
#define g_once_init_enter(place) (!*(place))
#define g_once_init_leave(place, value) (*(place) = (value))

/* A pointer has 32 bits here, so a key of 64 is given a number of its own. */
void *GSIZE_TO_POINTER(uint64_t key);

void *g_malloc0_n(size_t count, size_t size);
void *g_realloc(void *memory, size_t size);
void *g_memdup2(const void *memory, size_t size);
#define g_free free
#define g_new0(type, count) ((type *)g_malloc0_n(count, sizeof(type)))
#define g_new g_new0
#define g_clear_pointer(place, destroy) (*(place) ? (destroy)(*(place)) : (void)0, (void)(*(place) = NULL))

typedef struct {
    union {
        char *data;
        void **pdata;
    };
    guint len, room, row_size, references;
    GDestroyNotify clear_row, free_pointer;
} GArray, GPtrArray;

GArray *g_array_new(bool terminated, bool cleared, guint row_size);
GArray *g_array_set_size(GArray *array, guint length);
GArray *g_array_append_vals(GArray *array, const void *rows, guint count);
GArray *g_array_ref(GArray *array);
void g_array_unref(GArray *array);
char *g_array_free(GArray *array, bool with_rows);
void g_array_sort(GArray *array, GCompareFunc compare);
#define g_array_index(array, type, index) (((type *)(void *)(array)->data)[index])
#define g_array_append_val(array, row) g_array_append_vals(array, &(row), 1)
#define g_array_copy(array)                                                                                  \
    g_array_append_vals(g_array_new(false, false, (array)->row_size), (array)->data, (array)->len)
#define g_array_get_element_size(array) ((array)->row_size)
#define g_array_set_clear_func(array, function) ((array)->clear_row = (function))

GPtrArray *g_ptr_array_new_with_free_func(GDestroyNotify free_pointer);
#define g_ptr_array_new() g_ptr_array_new_with_free_func(NULL)
#define g_ptr_array_add(array, pointer) g_array_append_vals(array, &(void *){pointer}, 1)
#define g_ptr_array_unref g_array_unref

typedef struct list {
    void *data;
    struct list *next;
} GList;

GList *g_list_sort(GList *list, GCompareFunc compare);
void g_list_free(GList *list);

typedef struct {
    GList *head, *tail;
    guint length;
} GQueue;

#define G_QUEUE_INIT                                                                                         \
    {                                                                                                        \
        0                                                                                                    \
    }
void g_queue_push_head(GQueue *queue, void *data);
void g_queue_push_tail(GQueue *queue, void *data);
void *g_queue_pop_head(GQueue *queue);
void g_queue_clear(GQueue *queue);
#define g_queue_peek_head(queue) ((queue)->head ? (queue)->head->data : NULL)

typedef struct table GHashTable;
typedef struct {
    const GHashTable *table;
    struct entry *next;
    guint bucket;
} GHashTableIter;

GHashTable *g_hash_table_new_full(guint (*hash)(const void *), gboolean (*equal)(const void *, const void *),
                                  GDestroyNotify free_key, GDestroyNotify free_value);
void g_hash_table_unref(GHashTable *table);
bool g_hash_table_insert(GHashTable *table, void *key, void *value);
bool g_hash_table_add(GHashTable *table, void *key);
void *g_hash_table_lookup(const GHashTable *table, const void *key);
bool g_hash_table_contains(const GHashTable *table, const void *key);
bool g_hash_table_steal_extended(GHashTable *table, const void *key, void **stolen_key, void **value);
bool g_hash_table_remove(GHashTable *table, const void *key);
void g_hash_table_remove_all(GHashTable *table);
GList *g_hash_table_get_values(const GHashTable *table);
bool g_hash_table_iter_next(GHashTableIter *iterator, void **key, void **value);
#define g_hash_table_new(hash, equal) g_hash_table_new_full(hash, equal, NULL, NULL)
#define g_hash_table_steal(table, key) g_hash_table_steal_extended(table, key, NULL, NULL)
#define g_hash_table_iter_init(iterator, of) (*(iterator) = (GHashTableIter){.table = (of)})

/* The same numbers as GLib's, so that a page gives the answers of causalctl. */
typedef struct twister GRand;
GRand *g_rand_new_with_seed(uint32_t seed);
uint32_t g_rand_int(GRand *random);
#define g_rand_boolean(random) ((g_rand_int(random) & 1 << 15) != 0)
#define g_rand_int_range(random, begin, end)                                                                 \
    ((begin) + (gint32)(g_rand_int(random) % (guint)((end) - (begin))))

#define DEFINE_CLEANUP(name, destroy)                                                                        \
    static inline void name##_cleanup(void *place)                                                           \
    {                                                                                                        \
        g_clear_pointer((void **)place, destroy);                                                            \
    }
DEFINE_CLEANUP(memory, free)
DEFINE_CLEANUP(GRand, free)
DEFINE_CLEANUP(GArray, g_array_unref)
DEFINE_CLEANUP(GPtrArray, g_array_unref)
DEFINE_CLEANUP(GList, g_list_free)
DEFINE_CLEANUP(GHashTable, g_hash_table_unref)
#define g_autofree __attribute__((cleanup(memory_cleanup)))
#define g_autoptr(type) __attribute__((cleanup(type##_cleanup))) type *
