#include "model/replay/slopes.h"

#include "model/replay/tunables.h"

#define NO_FAMILY UINT32_MAX

struct family {
    double run_ns;
    double *outcome; /* with all of it SLOPE_SAVING shorter; NULL until that is needed */
    uint32_t index;
};

struct slopes {
    const struct stage *stage;
    const double *baseline;
    uint32_t *of_sort;
    struct family *families; /* SLOPES_MOST */
};

static struct family *family_at(GHashTable *families, uint32_t kind, uint32_t from)
{
    void *key = pair_key(kind, from);
    struct family *family = g_hash_table_lookup(families, key);
    if (!family)
        g_hash_table_insert(families, key, family = g_new0(struct family, 1));
    return family;
}

static int longest_first(gconstpointer left, gconstpointer right)
{
    const struct family *a = left, *b = right;
    return (a->run_ns < b->run_ns) - (a->run_ns > b->run_ns);
}

/* A family is a kind of thread, or those of its steps that begin at one place if they are many. */
static void find_families(struct slopes *slopes)
{
    const struct shares *shares = &slopes->stage->cast.shares;
    const struct sort *sorts = (const struct sort *)(void *)shares->sorts->data;
    g_autoptr(GHashTable) places = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) families = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct family **chosen = g_new0(struct family *, shares->sorts->len);
    double total_ns = 0;
    for (guint i = 0; i < shares->sorts->len; i++) {
        if (sorts[i].run_ns <= 0 || !g_array_index(shares->pools, struct pool, sorts[i].pool).samples)
            continue;
        chosen[i] = family_at(places, sorts[i].key.kind, sorts[i].key.from);
        chosen[i]->run_ns += sorts[i].run_ns;
        total_ns += sorts[i].run_ns;
    }
    for (guint i = 0; i < shares->sorts->len; i++) {
        if (!chosen[i])
            continue;
        bool own = chosen[i]->run_ns >= SLOPE_OWN_SHARE * total_ns;
        chosen[i] = family_at(families, sorts[i].key.kind, own ? sorts[i].key.from : UINT32_MAX);
        chosen[i]->run_ns += sorts[i].run_ns;
    }
    g_autoptr(GList) ranked = g_list_sort(g_hash_table_get_values(families), longest_first);
    uint32_t index = 0;
    for (const GList *item = ranked; item; item = item->next, index += index + 1 < SLOPES_MOST) {
        struct family *family = item->data;
        family->index = index;
        slopes->families[index].run_ns += family->run_ns;
    }
    for (guint i = 0; i < shares->sorts->len; i++)
        slopes->of_sort[i] = chosen[i] ? chosen[i]->index : NO_FAMILY;
    g_free(chosen);
}

struct slopes *slopes_new(const struct stage *stage, const double *baseline)
{
    struct slopes *slopes = g_new(struct slopes, 1);
    *slopes = (struct slopes){stage, baseline, g_new(uint32_t, stage->cast.shares.sorts->len),
                              g_new0(struct family, SLOPES_MOST)};
    find_families(slopes);
    return slopes;
}

void slopes_free(struct slopes *slopes)
{
    if (!slopes)
        return;
    for (size_t i = 0; i < SLOPES_MOST; i++)
        g_free(slopes->families[i].outcome);
    g_free(slopes->families);
    g_free(slopes->of_sort);
    g_free(slopes);
}

static const double *family_outcome(const struct slopes *slopes, uint32_t index)
{
    struct family *family = &slopes->families[index];
    if (g_once_init_enter(&family->outcome)) {
        guint count = slopes->stage->cast.shares.sorts->len;
        g_autofree float *saved = g_new(float, count);
        for (guint i = 0; i < count; i++)
            saved[i] = slopes->of_sort[i] == index ? SLOPE_SAVING : 0;
        g_once_init_leave(&family->outcome, outcome_new(slopes->stage, &(struct change){.code = saved}));
    }
    return family->outcome;
}

double *slopes_outcome(const struct slopes *slopes, const float *saved)
{
    const GArray *sorts = slopes->stage->cast.shares.sorts;
    double parts[SLOPES_MOST] = {0}, all = 0, run_ns = 0, steep_ns = 0;
    for (guint i = 0; i < sorts->len; i++) {
        uint32_t family = slopes->of_sort[i];
        double own_ns = g_array_index(sorts, struct sort, i).run_ns;
        run_ns += family != NO_FAMILY ? own_ns : 0;
        steep_ns += saved[i] > SLOPE_SAVING ? saved[i] * own_ns : 0;
        if (family != NO_FAMILY)
            parts[family] += saved[i] * own_ns / (SLOPE_SAVING * slopes->families[family].run_ns);
    }
    for (size_t i = 0; i < SLOPES_MOST; i++)
        all = MAX(all, parts[i]);
    if (all > 1 || steep_ns > SLOPE_STEEP_SHARE * run_ns)
        return NULL;
    size_t size = outcome_size(slopes->stage);
    double *outcome = g_memdup2(slopes->baseline, size * sizeof(double));
    for (uint32_t i = 0; i < SLOPES_MOST; i++) {
        const double *faster = parts[i] > 0 ? family_outcome(slopes, i) : NULL;
        for (size_t j = 0; faster && j < size; j++)
            outcome[j] += parts[i] * (faster[j] - slopes->baseline[j]);
    }
    return outcome;
}
