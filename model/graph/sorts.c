#include "model/replay/shares.h"

#include "model/replay/tunables.h"

#include <math.h>
#include <string.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define OWN_SORT 0x80000000 /* in a key's length */

static guint key_hash(gconstpointer pointer)
{
    const struct sort_key *key = pointer;
    return ((key->kind * 31 + key->from) * 2654435761U + key->to) * 31 + key->length;
}

static gboolean key_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(struct sort_key)) == 0;
}

/* The key's row in `rows`, which is added if it is new. */
static uint32_t row_of(GHashTable *by_key, GArray *rows, struct sort_key key)
{
    uint32_t row = GPOINTER_TO_UINT(g_hash_table_lookup(by_key, &key));
    if (!row) {
        row = g_array_set_size(rows, rows->len + 1)->len;
        g_hash_table_insert(by_key, g_memdup2(&key, sizeof(key)), GUINT_TO_POINTER(row));
    }
    return row - 1;
}

void shares_init(struct shares *shares)
{
    *shares = (struct shares){.sorts = g_array_new(false, true, sizeof(struct sort)),
                              .pools = g_array_new(false, true, sizeof(struct pool)),
                              .samples = g_array_new(false, false, sizeof(struct share_sample)),
                              .by_key = g_hash_table_new_full(key_hash, key_equal, g_free, NULL)};
}

void shares_clear(struct shares *shares)
{
    g_array_unref(shares->sorts);
    g_array_unref(shares->pools);
    g_array_unref(shares->samples);
    g_hash_table_unref(shares->by_key);
    g_free(shares->of_stack);
}

uint32_t shares_sort(struct shares *shares, struct sort_key key, double length_ns, unsigned samples)
{
    key.length = length_ns < SORT_BY_LENGTH_NS ? 0 : g_bit_storage((gulong)(length_ns / SORT_BY_LENGTH_NS));
    if (samples >= SORT_OWN_SAMPLES)
        key.length = OWN_SORT | shares->sorts->len;
    uint32_t sort = row_of(shares->by_key, shares->sorts, key);
    g_array_index(shares->sorts, struct sort, sort).key = key;
    return sort;
}

/* Each level forgets one more part of the key. */
static struct sort_key key_at(struct sort_key key, unsigned level)
{
    return (struct sort_key){key.kind, level < 3 ? key.from : UINT32_MAX, level < 2 ? key.to : UINT32_MAX,
                             level < 1 ? key.length : UINT32_MAX};
}

/* It goes by the samples that a pool can expect, since going by those that it got would favour the lucky. */
static void pool_sorts(struct shares *shares, double period_ns)
{
    struct sort *sorts = (struct sort *)(void *)shares->sorts->data;
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(key_hash, key_equal, g_free, NULL);
    g_autofree bool *settled = g_new0(bool, shares->sorts->len);
    for (unsigned level = 0; level <= 3; level++) {
        for (guint i = 0; i < shares->sorts->len; i++) {
            if (settled[i])
                continue;
            sorts[i].pool = row_of(by_key, shares->pools, key_at(sorts[i].key, level));
            g_array_index(shares->pools, struct pool, sorts[i].pool).sampled_ns += sorts[i].sampled_ns;
        }
        for (guint i = 0; i < shares->sorts->len; i++)
            settled[i] = g_array_index(shares->pools, struct pool, sorts[i].pool).sampled_ns >=
                         SORT_MIN_SAMPLES * period_ns;
    }
}

static int by_code(const void *left, const void *right)
{
    const struct share_sample *a = left, *b = right;
    return ORDER(a->kind, b->kind) ?: ORDER(a->function, b->function) ?: ORDER(a->stack, b->stack);
}

static int by_stack(const void *left, const void *right)
{
    return ORDER(((const struct share_sample *)left)->stack, ((const struct share_sample *)right)->stack);
}

static bool alike(const struct share_sample *a, const struct share_sample *b, unsigned level)
{
    return a->kind == b->kind && (level > 1 || a->function == b->function) &&
           (level > 0 || a->stack == b->stack);
}

/* A sample from between the slices is in no step. It goes where those in slices went that had the same stack,
 * or failing that the same function, or the same kind of thread. */
static void place_strays(GArray *array)
{
    g_array_sort(array, by_code);
    struct share_sample *samples = (struct share_sample *)(void *)array->data;
    g_autofree struct share_sample *before = g_memdup2(samples, array->len * sizeof(*samples));
    g_autofree uint32_t *known = g_new(uint32_t, array->len);
    for (unsigned level = 0; level <= 2; level++) {
        for (guint first = 0, end = 0; first < array->len; first = end) {
            guint count = 0;
            for (; end < array->len && alike(&samples[first], &samples[end], level); end++)
                if (before[end].sort != NO_SORT)
                    known[count++] = before[end].sort;
            /* The golden ratio spreads any number of them evenly. */
            for (guint i = first; count && i < end; i++)
                if (samples[i].sort == NO_SORT)
                    samples[i].sort = known[(uint64_t)(i * 2654435769U) * count >> 32];
        }
    }
}

void shares_finish(struct shares *shares, unsigned stack_count)
{
    GArray *samples = shares->samples;
    double sampled_ns = 0, placed = 0;
    g_autoptr(GHashTable) sampled_kinds = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < samples->len; i++) {
        const struct share_sample *sample = &g_array_index(samples, struct share_sample, i);
        placed += sample->sort != NO_SORT;
        g_hash_table_add(sampled_kinds, GUINT_TO_POINTER(sample->kind));
    }
    for (guint i = 0; i < shares->sorts->len; i++) {
        const struct sort *sort = &g_array_index(shares->sorts, struct sort, i);
        sampled_ns +=
            g_hash_table_contains(sampled_kinds, GUINT_TO_POINTER(sort->key.kind)) ? sort->sampled_ns : 0;
    }
    pool_sorts(shares, sampled_ns / MAX(placed, 1));
    place_strays(samples);

    g_array_sort(samples, by_stack);
    shares->of_stack = g_new0(uint32_t, stack_count + 1);
    guint kept = 0;
    for (guint i = 0; i < samples->len; i++) {
        struct share_sample sample = g_array_index(samples, struct share_sample, i);
        if (sample.sort == NO_SORT)
            continue;
        sample.sort = g_array_index(shares->sorts, struct sort, sample.sort).pool;
        g_array_index(shares->pools, struct pool, sample.sort).samples++;
        g_array_index(samples, struct share_sample, kept++) = sample;
        shares->of_stack[sample.stack + 1]++;
    }
    for (unsigned i = 0; i < stack_count; i++)
        shares->of_stack[i + 1] += shares->of_stack[i];
}

struct saving shares_saved(const struct shares *shares, const struct faster_stack *stacks, size_t count,
                           float *saved)
{
    struct moments {
        double sum, squares;
    };
    struct moments *moments = g_new0(struct moments, shares->pools->len);
    for (size_t i = 0; i < count; i++) {
        for (uint32_t j = shares->of_stack[stacks[i].stack]; j < shares->of_stack[stacks[i].stack + 1]; j++) {
            struct moments *pool = &moments[g_array_index(shares->samples, struct share_sample, j).sort];
            pool->sum += stacks[i].saved;
            pool->squares += stacks[i].saved * stacks[i].saved;
        }
    }
    double total_ns = 0, variance = 0;
    for (guint i = 0; i < shares->pools->len; i++) {
        const struct pool *pool = &g_array_index(shares->pools, struct pool, i);
        if (!moments[i].sum)
            continue;
        double mean = moments[i].sum /= pool->samples;
        total_ns += mean * pool->sampled_ns;
        /* One more sample, which missed, is counted too: a few that all hit are no certainty. */
        double n = pool->samples + 1, lower = mean * pool->samples / n;
        variance +=
            pool->sampled_ns * pool->sampled_ns * (moments[i].squares / n - lower * lower) / pool->samples;
    }
    for (guint i = 0; i < shares->sorts->len; i++) {
        const struct sort *sort = &g_array_index(shares->sorts, struct sort, i);
        saved[i] =
            sort->run_ns > 0 ? (float)fmin(moments[sort->pool].sum * sort->sampled_ns / sort->run_ns, 1) : 0;
    }
    g_free(moments);
    return (struct saving){total_ns, sqrt(fmax(variance, 0))};
}
