#include "analysis/wrappers.h"

#include "analysis/handovers.h"
#include "analysis/nameless.h"

#define NEARLY_ALL 0.85

static const struct profile_path *path_at(const struct forecaster *forecaster, uint32_t index)
{
    return forecaster->paths->pdata[index];
}

static bool wraps(const struct forecaster *forecaster, const struct subject *tree,
                  const struct subject *inner)
{
    if (inner == tree || inner->samples > tree->samples || inner->samples < NEARLY_ALL * tree->samples)
        return false;
    double shared = 0;
    const uint32_t *own = (const void *)tree->paths->data, *end = own + tree->paths->len;
    array_foreach(const uint32_t, path, inner->paths) {
        while (own < end && *own < *path)
            own++;
        shared += own < end && *own == *path ? path_at(forecaster, *path)->samples : 0;
    }
    return shared >= NEARLY_ALL * tree->samples;
}

/* Of two that are nearly the same, the inner one is shown, unless only the outer has a name. */
static bool yields_to_any(const struct forecaster *forecaster, const struct subject *tree,
                          const GPtrArray *others)
{
    bool nameless = nameless_is(tree->location);
    ptr_array_foreach(const struct subject, other, others) {
        bool other_nameless = nameless_is(other->location);
        if (((nameless || !other_nameless) && wraps(forecaster, tree, other)) ||
            (nameless && !other_nameless && wraps(forecaster, other, tree)))
            return true;
    }
    return false;
}

/* The binary of its outermost frame in scope. */
static const char *program_of(const struct profile_path *path)
{
    for (guint i = path->frames->len; i-- > 0;)
        if (((const struct profile_frame *)path->frames->pdata[i])->in_scope)
            return ((const struct profile_frame *)path->frames->pdata[i])->module;
    return NULL;
}

static bool is_whole_program(const struct forecaster *forecaster, const struct subject *tree,
                             GHashTable *by_program)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    double all = 0;
    array_foreach(const uint32_t, index, tree->paths) {
        const char *program = program_of(path_at(forecaster, *index));
        if (g_hash_table_add(seen, (char *)program))
            all += *(double *)g_hash_table_lookup(by_program, program);
    }
    return tree->samples >= NEARLY_ALL * all;
}

static bool is_start(const struct subject *tree)
{
    return g_strv_contains(
        (const char *[]){"main", "_start", "main.main", "runtime.main", "runtime.goexit", NULL},
        tree->location->function);
}

void wrappers_mark(const struct forecaster *forecaster, const GPtrArray *trees)
{
    g_autoptr(GHashTable) by_program = sums_new();
    ptr_array_foreach(const struct profile_path, path, forecaster->paths)
        sums_add(by_program, program_of(path), path->samples);
    ptr_array_foreach(struct subject, tree, trees)
        tree->wraps = is_start(tree) || is_whole_program(forecaster, tree, by_program) ||
                      yields_to_any(forecaster, tree, trees) ||
                      yields_to_any(forecaster, tree, forecaster->subjects);
}
