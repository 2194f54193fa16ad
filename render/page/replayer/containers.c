/* What include/glib.h declares. */
#include <glib.h>

#define TWISTER_WORDS 624

static void *had(void *memory)
{
    if (!memory)
        abort();
    return memory;
}

void *g_malloc0_n(size_t count, size_t size)
{
    return count && size ? had(calloc(count, size)) : NULL;
}

void *g_realloc(void *memory, size_t size)
{
    return had(realloc(memory, MAX(size, 1)));
}

void *g_memdup2(const void *memory, size_t size)
{
    return size ? memcpy(had(malloc(size)), memory, size) : NULL;
}

GArray *g_array_new(bool terminated, bool cleared, guint row_size)
{
    (void)terminated, (void)cleared;
    return g_memdup2(&(GArray){.row_size = row_size, .references = 1}, sizeof(GArray));
}

GPtrArray *g_ptr_array_new_with_free_func(GDestroyNotify free_pointer)
{
    GPtrArray *array = g_array_new(false, false, sizeof(void *));
    array->free_pointer = free_pointer;
    return array;
}

GArray *g_array_set_size(GArray *array, guint length)
{
    for (guint i = length; array->clear_row && i < array->len; i++)
        array->clear_row(array->data + i * array->row_size);
    for (guint i = length; array->free_pointer && i < array->len; i++)
        array->free_pointer(array->pdata[i]);
    if (length > array->room) {
        array->room = MAX(length, array->room + array->room / 2 + 4);
        array->data = g_realloc(array->data, array->room * array->row_size);
    }
    if (length > array->len)
        memset(array->data + array->len * array->row_size, 0, (length - array->len) * array->row_size);
    array->len = length;
    return array;
}

GArray *g_array_append_vals(GArray *array, const void *rows, guint count)
{
    size_t used = array->len * array->row_size;
    memcpy(g_array_set_size(array, array->len + count)->data + used, rows, count * array->row_size);
    return array;
}

GArray *g_array_ref(GArray *array)
{
    array->references++;
    return array;
}

char *g_array_free(GArray *array, bool with_rows)
{
    if (with_rows)
        g_clear_pointer(&g_array_set_size(array, 0)->data, free);
    char *rows = array->data;
    free(array);
    return rows;
}

void g_array_unref(GArray *array)
{
    if (--array->references == 0)
        g_array_free(array, true);
}

/* Equal rows keep their order, as in GLib. */
static void merge_sort(char *rows, size_t count, size_t size, GCompareFunc compare, char *spare)
{
    if (count < 2)
        return;
    char *right = rows + count / 2 * size, *end = rows + count * size;
    merge_sort(rows, count / 2, size, compare, spare);
    merge_sort(right, count - count / 2, size, compare, spare);
    const char *left = memcpy(spare, rows, right - rows), *left_end = spare + (right - rows);
    for (; left < left_end; rows += size) {
        bool from_right = right < end && compare(left, right) > 0;
        memcpy(rows, from_right ? right : left, size);
        right += from_right * size;
        left += !from_right * size;
    }
}

void g_array_sort(GArray *array, GCompareFunc compare)
{
    g_autofree char *spare = g_malloc0_n(array->len / 2, array->row_size);
    merge_sort(array->data, array->len, array->row_size, compare, spare);
}

/* Its lists are short. */
GList *g_list_sort(GList *list, GCompareFunc compare)
{
    GList *sorted = NULL;
    while (list) {
        GList *item = list, **place = &sorted;
        list = list->next;
        while (*place && compare((*place)->data, item->data) <= 0)
            place = &(*place)->next;
        item->next = *place;
        *place = item;
    }
    return sorted;
}

void g_list_free(GList *list)
{
    for (GList *next; list; list = next) {
        next = list->next;
        free(list);
    }
}

void g_queue_push_head(GQueue *queue, void *data)
{
    queue->head = g_memdup2(&(GList){data, queue->head}, sizeof(GList));
    if (!queue->length++)
        queue->tail = queue->head;
}

void g_queue_push_tail(GQueue *queue, void *data)
{
    GList *item = g_memdup2(&(GList){data, NULL}, sizeof(GList));
    *(queue->length++ ? &queue->tail->next : &queue->head) = item;
    queue->tail = item;
}

void *g_queue_pop_head(GQueue *queue)
{
    g_autofree GList *item = queue->head;
    if (!item)
        return NULL;
    queue->head = item->next;
    queue->length--;
    return item->data;
}

void g_queue_clear(GQueue *queue)
{
    g_list_free(queue->head);
    *queue = (GQueue){0};
}

struct entry {
    void *key, *value;
    struct entry *next;
};

struct table {
    struct entry **buckets;
    guint bits, count;
    guint (*hash)(const void *);
    gboolean (*equal)(const void *, const void *);
    GDestroyNotify free_key, free_value;
};

GHashTable *g_hash_table_new_full(guint (*hash)(const void *), gboolean (*equal)(const void *, const void *),
                                  GDestroyNotify free_key, GDestroyNotify free_value)
{
    return g_memdup2(&(GHashTable){g_new0(struct entry *, 2), 1, 0, hash, equal, free_key, free_value},
                     sizeof(GHashTable));
}

/* Where the key's entry is, or would go. */
static struct entry **place_of(const GHashTable *table, const void *key)
{
    guint hash = table->hash ? table->hash(key) : GPOINTER_TO_UINT(key);
    struct entry **place = &table->buckets[hash * 2654435769U >> (32 - table->bits)];
    while (*place && !(table->equal ? table->equal((*place)->key, key) : (*place)->key == key))
        place = &(*place)->next;
    return place;
}

static void grow(GHashTable *table)
{
    g_autofree struct entry **old = table->buckets;
    table->buckets = g_new0(struct entry *, 1U << ++table->bits);
    for (guint i = 0; i < 1U << (table->bits - 1); i++) {
        for (struct entry *entry; (entry = old[i]); *place_of(table, entry->key) = entry) {
            old[i] = entry->next;
            entry->next = NULL;
        }
    }
}

static void drop(const GHashTable *table, void *key, void *value)
{
    if (table->free_key)
        table->free_key(key);
    if (table->free_value)
        table->free_value(value);
}

bool g_hash_table_insert(GHashTable *table, void *key, void *value)
{
    struct entry **place = place_of(table, key);
    if (*place) {
        drop(table, key, (*place)->value);
        (*place)->value = value;
        return false;
    }
    *place = g_memdup2(&(struct entry){key, value, NULL}, sizeof(struct entry));
    if (++table->count > 1U << table->bits)
        grow(table);
    return true;
}

bool g_hash_table_add(GHashTable *table, void *key)
{
    return g_hash_table_insert(table, key, key);
}

void *g_hash_table_lookup(const GHashTable *table, const void *key)
{
    const struct entry *entry = *place_of(table, key);
    return entry ? entry->value : NULL;
}

bool g_hash_table_contains(const GHashTable *table, const void *key)
{
    return *place_of(table, key);
}

bool g_hash_table_steal_extended(GHashTable *table, const void *key, void **stolen_key, void **value)
{
    struct entry **place = place_of(table, key);
    g_autofree struct entry *entry = *place;
    if (stolen_key)
        *stolen_key = entry ? entry->key : NULL;
    if (value)
        *value = entry ? entry->value : NULL;
    if (entry)
        *place = entry->next;
    table->count -= entry != NULL;
    return entry;
}

bool g_hash_table_remove(GHashTable *table, const void *key)
{
    void *own_key, *value;
    bool found = g_hash_table_steal_extended(table, key, &own_key, &value);
    if (found)
        drop(table, own_key, value);
    return found;
}

void g_hash_table_remove_all(GHashTable *table)
{
    for (struct entry **bucket = table->buckets; table->count; bucket++) {
        for (; *bucket; table->count--) {
            g_autofree struct entry *entry = *bucket;
            *bucket = entry->next;
            drop(table, entry->key, entry->value);
        }
    }
}

void g_hash_table_unref(GHashTable *table)
{
    g_hash_table_remove_all(table);
    free(table->buckets);
    free(table);
}

bool g_hash_table_iter_next(GHashTableIter *iterator, void **key, void **value)
{
    while (!iterator->next && iterator->bucket < 1U << iterator->table->bits)
        iterator->next = iterator->table->buckets[iterator->bucket++];
    const struct entry *entry = iterator->next;
    if (!entry)
        return false;
    if (key)
        *key = entry->key;
    if (value)
        *value = entry->value;
    iterator->next = entry->next;
    return true;
}

GList *g_hash_table_get_values(const GHashTable *table)
{
    GQueue values = {0};
    GHashTableIter iterator = {.table = table};
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);)
        g_queue_push_tail(&values, value);
    return values.head;
}

static guint wide_hash(const void *key)
{
    const guint *halves = key;
    return halves[0] + 31 * halves[1];
}

static gboolean wide_equal(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(uint64_t)) == 0;
}

void *GSIZE_TO_POINTER(uint64_t key)
{
    static GHashTable *known;
    known = known ?: g_hash_table_new(wide_hash, wide_equal);
    void *kept = g_hash_table_lookup(known, &key);
    if (!kept)
        g_hash_table_add(known, kept = g_memdup2(&key, sizeof(key)));
    return kept;
}

/* MT19937, by Matsumoto and Nishimura. */
struct twister {
    uint32_t words[TWISTER_WORDS], next;
};

GRand *g_rand_new_with_seed(uint32_t seed)
{
    GRand *random = g_new0(GRand, 1);
    for (uint32_t i = 0; i < TWISTER_WORDS; seed = 1812433253U * (seed ^ seed >> 30) + ++i)
        random->words[i] = seed;
    return random;
}

uint32_t g_rand_int(GRand *random)
{
    uint32_t *words = random->words, at = random->next;
    random->next = (at + 1) % TWISTER_WORDS;
    uint32_t mixed = (words[at] & 0x80000000U) | (words[random->next] & 0x7fffffffU);
    uint32_t word = words[at] =
        words[(at + 397) % TWISTER_WORDS] ^ mixed >> 1 ^ (mixed & 1 ? 0x9908b0dfU : 0);
    word ^= word >> 11;
    word ^= word << 7 & 0x9d2c5680U;
    word ^= word << 15 & 0xefc60000U;
    return word ^ word >> 18;
}
