#include "analysis/nameless.h"

#include "profile/labels.h"

bool nameless_is(const struct profile_location *location)
{
    return location->function && !g_str_equal(location->kind, "gpu") && strstr(location->function, "+0x");
}

/* Where in the stack the location is, or its depth. A function has the samples of its innermost frame in
 * scope, and a tree those at any depth. */
static size_t place_in(const struct profile_stack *stack, const struct profile_location *location)
{
    for (size_t i = 0; i < stack->depth; i++) {
        if (g_str_equal(stack->frames[i]->function, location->function))
            return i;
        if (stack->frames[i]->in_scope && !g_str_equal(location->kind, "tree"))
            break;
    }
    return stack->depth;
}

static void tally(GHashTable *counts, const char *function, double count)
{
    double *sum = g_hash_table_lookup(counts, function);
    if (!sum)
        g_hash_table_insert(counts, (char *)function, sum = g_new0(double, 1));
    *sum += count;
}

static const char *commonest(GHashTable *counts, double more_than)
{
    const char *best = NULL;
    HASH_FOR_EACH(counts, function, value) {
        double count = *(const double *)value;
        if (count > more_than || (best && count == more_than && strcmp(function, best) < 0)) {
            best = function;
            more_than = count;
        }
    }
    return best;
}

struct neighbours nameless_neighbours(const struct profile *profile, const struct profile_location *location)
{
    if (!nameless_is(location))
        return (struct neighbours){0};
    g_autoptr(GHashTable) callers = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GHashTable) callees = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    double samples = 0;
    ptr_array_foreach(const struct profile_stack, stack, profile->stacks.rows) {
        size_t above = place_in(stack, location), below = above;
        if (above == stack->depth)
            continue;
        samples += stack->count;
        while (above < stack->depth && labels_is_nameless(stack->frames[above]->function))
            above++;
        while (below > 0 && labels_is_nameless(stack->frames[below]->function))
            below--;
        if (above < stack->depth)
            tally(callers, stack->frames[above]->function, stack->count);
        if (!labels_is_nameless(stack->frames[below]->function))
            tally(callees, stack->frames[below]->function, stack->count);
    }
    return (struct neighbours){commonest(callers, 0), commonest(callees, samples / 2)};
}
